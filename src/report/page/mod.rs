//! The HTML pages, each of which is one file.
//!
//! A page's policy allows only the script in `filters.js`, by its digest. Text from a test can therefore never run.

mod cells;
mod filters;
mod histories;
mod index;
mod links;
mod matrix;
mod overview;
mod signs;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use self::histories::Timeline;
pub use self::index::NightSummary;
use self::links::Links;
pub use self::links::Neighbours;
use self::matrix::MatrixTable;
use self::signs::{Sign, tone};
use super::labels::labels;
use crate::results::{Run, visible};

const TEMPLATES: [(&str, &str); 8] = [
    ("frame.html", include_str!("frame.html")),
    ("style.css", include_str!("style.css")),
    ("parts.html", include_str!("parts.html")),
    ("run.html", include_str!("run.html")),
    ("releases.html", include_str!("releases.html")),
    ("matrix.html", include_str!("matrix.html")),
    ("cell.html", include_str!("cell.html")),
    ("nights.html", include_str!("nights.html")),
];
const SCRIPT: &str = include_str!("filters.js");

pub fn write_run(run: &Run, neighbours: &Neighbours<'_>, out: &mut dyn Write) -> io::Result<()> {
    let links = Links { run, neighbours };
    let (timeline, labels) = (Timeline::of(run), labels(run));
    let findings = run
        .findings
        .iter()
        .map(|it| (it.title(), &it.findings, it.advice()));
    let page = context! {
        script => Value::from_safe_string(SCRIPT.to_owned()),
        script_digest => Value::from_safe_string(BASE64_STANDARD.encode(Sha256::digest(SCRIPT))),
        this_run => Serde(links.to(&run.start())),
        started => &run.started,
        baseline => Serde(run.timeline().iter().nth_back(1).map(links::name_of)),
        night => Serde(&run.night),
        complete => run.complete,
        neighbours => Serde(neighbours),
        verdict => tone(run).to_string(),
        headline => run.headline(),
        causes => Serde(overview::causes(&links)),
        holds => Serde(overview::holds(&links)),
        branch_dates => Serde(overview::branch_dates(&links)),
        findings => Serde(Vec::from_iter(findings)),
        sections => Serde(overview::changes(&links)),
        suggestions => Serde(&run.changes.suggested_skips),
        menus => Serde(filters::menus(run)),
        reuse => run.reuse_in_words(),
        matrix => Serde(MatrixTable::new(run, &labels)),
        labels => Serde(&labels),
        legend => Serde(Sign::LEGEND),
        cards => Serde(cells::cards(&links, &timeline)),
        postponed => Serde(run.postponed_list()),
        excluded => Serde(cells::excluded(run)),
    };
    render("run.html", page, out).map_err(io::Error::other)
}

/// Writes the index of nights. `entries` has the newest night first.
pub fn write_index(entries: &[NightSummary], out: &mut dyn Write) -> io::Result<()> {
    let page = context! { headline => "Nights", entries => Serde(entries) };
    render("nights.html", page, out).map_err(io::Error::other)
}

fn render(name: &str, page: Value, out: &mut dyn Write) -> Result<(), minijinja::Error> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build()?;
    environment.set_syntax(syntax);
    environment.set_formatter(|out, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => minijinja::escape_formatter(out, state, &Value::from(visible(text))),
            None => minijinja::escape_formatter(out, state, value),
        }
    });
    environment.add_filter("href", href);
    environment.add_filter("duration", duration);
    for (name, text) in TEMPLATES {
        environment.add_template(name, text)?;
    }
    let template = environment.get_template(name)?;
    template.render_captured_to(page, out).map(drop)
}

/// Returns a relative URL for the path, even if the path looks like a URL with a scheme.
fn href(path: &str) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'_')
        .remove(b'-');
    format!("./{}", utf8_percent_encode(path, ENCODED))
}

fn duration(seconds: Option<f64>) -> String {
    match seconds {
        Some(seconds) if seconds >= 60.0 => {
            format!("{} min {} s", seconds as u64 / 60, seconds as u64 % 60)
        }
        Some(seconds) if seconds >= 1.0 => format!("{seconds:.1} s"),
        Some(seconds) => format!("{:.0} ms", seconds * 1000.0),
        None => String::new(),
    }
}
