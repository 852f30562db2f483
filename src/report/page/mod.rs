//! Self-contained pages. They have no script, so nothing that a test prints can become one.

mod cells;
mod filters;
mod matrix;
mod signs;

use std::io::{self, Write};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use self::cells::{cards, excluded};
use self::filters::Filters;
use self::matrix::MatrixTable;
use self::signs::Sign;
use crate::results::{Cause, Night, Run, Verdict, day, visible};

const TEMPLATES: [(&str, &str); 5] = [
    ("frame.html", include_str!("frame.html")),
    ("style.css", include_str!("style.css")),
    ("run.html", include_str!("run.html")),
    ("cell.html", include_str!("cell.html")),
    ("nights.html", include_str!("nights.html")),
];

/// The names of the nights on each side of one.
#[derive(Default, Serialize)]
pub struct Neighbours<'a> {
    /// It is in a folder of nights.
    pub has_index: bool,
    pub earlier: Option<&'a str>,
    pub later: Option<&'a str>,
}

/// A night, as the index of nights has it.
#[derive(Serialize, Deserialize)]
pub struct NightSummary {
    name: String,
    verdict: Verdict,
    headline: String,
    causes: Vec<String>,
    published: Vec<String>,
    held: Vec<String>,
    troubles: Vec<String>,
}

impl NightSummary {
    pub fn new(name: &str, run: &Run) -> Self {
        let night = run.night.iter();
        let held = night.clone().flat_map(|night| &night.held);
        let troubles = night.clone().flat_map(|night| &night.troubles);
        Self {
            troubles: troubles.map(|it| it.first_line().to_owned()).collect(),
            name: name.to_owned(),
            verdict: tone(run),
            headline: run.headline(),
            causes: run.causes.iter().map(|it| it.title.clone()).collect(),
            published: night.flat_map(|night| night.published.clone()).collect(),
            held: held.map(|held| held.release.to_string()).collect(),
        }
    }
}

/// A night that needs attention does not look green, even if each of its cells passed.
fn tone(run: &Run) -> Verdict {
    let needs_attention = run.night.as_ref().is_some_and(Night::needs_attention);
    match run.verdict() {
        Verdict::Passed if needs_attention || run.held_by_findings() > 0 => Verdict::Built,
        verdict => verdict,
    }
}

pub fn write_run(run: &Run, neighbours: &Neighbours<'_>, out: &mut dyn Write) -> io::Result<()> {
    let filters = Filters::new(run);
    let page = context! {
        started => &run.started,
        nights => Serde(&run.nights),
        night => Serde(&run.night),
        neighbours => Serde(neighbours),
        verdict => tone(run).to_string(),
        headline => run.headline(),
        causes => Serde(&run.causes),
        extents => Serde(Vec::from_iter(run.causes.iter().map(Cause::extent))),
        labels => Serde(Vec::from_iter(run.cells.iter().map(|it| it.cell.to_string()))),
        findings => Serde(Vec::from_iter(run.findings.iter().map(|it| (it.title(), &it.findings, it.advice())))),
        sections => Serde(run.changes.sections()),
        suggestions => Serde(&run.changes.suggested_skips),
        filters => Serde(&filters.menus),
        matrix => Serde(MatrixTable::new(run, &filters)),
        legend => Serde(Sign::LEGEND),
        cards => Serde(cards(run, &filters)),
        postponed => Serde(run.postponed_list()),
        excluded => Serde(excluded(run, &filters)),
    };
    render("run.html", page, out).map_err(io::Error::other)
}

/// `entries` are newest first.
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
    environment.add_filter("day", |time: &str| day(time).to_owned());
    for (name, text) in TEMPLATES {
        environment.add_template(name, text)?;
    }
    let template = environment.get_template(name)?;
    template.render_captured_to(page, out).map(drop)
}

/// A relative URL, whatever the path looks like.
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
