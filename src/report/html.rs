//! One self-contained page. It has no script, so nothing that a test prints can become one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use super::{Run, visible};
use crate::plan::Cell;
use crate::text_type::join;

/// A link in the matrix.
#[derive(Serialize)]
struct Chip<'a> {
    /// Its place in the run's cells. An excluded cell has none.
    index: Option<usize>,
    verdict: String,
    hint: String,
    cell: &'a Cell,
}

pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut environment = Environment::new();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()
            .map_err(io::Error::other)?,
    );
    environment.set_formatter(|out, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => minijinja::escape_formatter(out, state, &Value::from(visible(text))),
            None => minijinja::escape_formatter(out, state, value),
        }
    });
    environment.add_filter("href", href);
    environment.add_filter("duration", duration);

    let ran = run.cells.iter().enumerate().map(|(index, result)| Chip {
        index: Some(index),
        verdict: result.verdict.to_string(),
        hint: result.tally(),
        cell: &result.cell,
    });
    let excluded = run.excluded.iter().map(|cell| Chip {
        index: None,
        verdict: "excluded".to_owned(),
        hint: cell.reason.clone().unwrap_or_default(),
        cell,
    });
    let (mut rows, mut columns) = (BTreeMap::<_, BTreeMap<_, Vec<_>>>::new(), BTreeSet::new());
    for chip in ran.chain(excluded) {
        let Cell {
            package,
            version,
            flags,
            cuda,
            gpu,
            ..
        } = chip.cell;
        columns.insert((gpu, cuda));
        // The column already says which CUDA major a cell is for.
        let own = flags.iter().filter(|flag| {
            cuda.as_ref()
                .is_none_or(|cuda| ***flag != *format!("cuda{}", cuda.cut(1)))
        });
        rows.entry((package, version, join(own, " ")))
            .or_default()
            .entry((gpu, cuda))
            .or_default()
            .push(chip);
    }
    let matrix = rows.into_iter().map(|(row, mut chips)| {
        (
            row,
            columns
                .iter()
                .map(|column| chips.remove(column).unwrap_or_default())
                .collect::<Vec<_>>(),
        )
    });

    let labels: Vec<_> = run
        .cells
        .iter()
        .map(|result| result.cell.to_string())
        .collect();
    let page = context! {
        run => Serde(run),
        verdict => run.verdict().to_string(),
        headline => run.headline(),
        sections => Serde(run.changes.sections().collect::<Vec<_>>()),
        matrix => Serde(matrix.collect::<Vec<_>>()),
        columns => Serde(&columns),
        anchors => Serde(labels.iter().enumerate().map(|(index, label)| (label, index)).collect::<BTreeMap<_, _>>()),
        labels => Serde(&labels),
        tallies => Serde(run.cells.iter().map(super::CellResult::tally).collect::<Vec<_>>()),
    };
    let template = environment.template_from_named_str("page.html", include_str!("page.html"));
    template
        .and_then(|template| template.render_captured_to(page, out).map(drop))
        .map_err(io::Error::other)
}

/// A relative URL, whatever the path looks like.
fn href(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("./{}", path.bytes().map(encode).collect::<String>())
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
