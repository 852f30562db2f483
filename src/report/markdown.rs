//! A summary for a CI job's page or an issue.

use std::fmt::Display;

use super::{Run, visible};

/// Longer lists are cut, since such pages have limits on size.
const MAX_ITEMS: usize = 50;

/// Any ASCII punctuation may be escaped in CommonMark. This escapes what could become markup.
fn escape(text: impl ToString) -> String {
    let mut escaped = String::new();
    for c in visible(&text.to_string()).replace('\n', " ").chars() {
        if "\\`*_[]<>|&~#!@$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn list(items: &[impl Display]) -> Vec<String> {
    let shown = items.iter().take(MAX_ITEMS);
    let mut lines: Vec<_> = shown.map(|item| format!("- {}", escape(item))).collect();
    if items.len() > MAX_ITEMS {
        lines.push(format!("- and {} more", items.len() - MAX_ITEMS));
    }
    lines
}

pub fn markdown(run: &Run) -> String {
    let mut lines = vec![format!("# {}", run.headline())];
    for (title, changes) in run.changes.sections() {
        lines.push(format!("\n## {title}\n"));
        lines.extend(list(changes));
    }
    let untested = run.untested();
    if !untested.is_empty() {
        lines.push("\n## Not tested\n".to_owned());
        lines.extend(list(&untested));
    }
    for suggestion in run.changes.suggested_skips.iter().take(MAX_ITEMS) {
        lines.push(format!("\n## A skip for {}\n", escape(&suggestion.package)));
        lines.extend(
            visible(&suggestion.yaml)
                .lines()
                .map(|line| format!("    {line}")),
        );
    }
    lines.push(
        "\n## Cells\n\n| Cell | Verdict | Tests | Failure |\n| --- | --- | --- | --- |".to_owned(),
    );
    for cell in &run.cells {
        let failure = cell.failure.as_ref().map(escape).unwrap_or_default();
        lines.push(format!(
            "| {} | {} | {} | {failure} |",
            escape(&cell.cell),
            cell.verdict,
            cell.tally()
        ));
    }
    lines.join("\n") + "\n"
}
