//! A summary for a CI job's page or an issue.

use std::fmt::Display;

use itertools::join;

use super::labels::labels;
use crate::results::{Cause, List, Night, Run, Section, Suite, visible};

/// A list with more items is cut short, because CI pages and issues have size limits.
const MAX_ITEMS: usize = 50;

/// Escapes the characters that could become markup. CommonMark allows any ASCII punctuation to be escaped.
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

/// Makes a bullet of each item's first line. The other lines become code, because they have commands and errors.
fn list(items: &[impl Display]) -> Vec<String> {
    let mut lines = Vec::new();
    for item in items.iter().take(MAX_ITEMS).map(ToString::to_string) {
        let (first, rest) = item.split_once('\n').unwrap_or((&item, ""));
        lines.push(format!("- {}", escape(first)));
        if !rest.is_empty() {
            lines.push(code(rest).replace('\n', "\n  "));
        }
    }
    if items.len() > MAX_ITEMS {
        lines.push(format!("- and {} more", items.len() - MAX_ITEMS));
    }
    lines
}

fn section(title: &str, items: &[impl Display]) -> Vec<String> {
    if items.is_empty() {
        return Vec::new();
    }
    [vec![format!("\n## {title}\n")], list(items)].concat()
}

/// Makes an indented code block. Unlike a fenced block, no text inside it can end it.
fn code(text: &str) -> String {
    let text = visible(text);
    let lines = text.lines().map(|line| format!("\n    {line}"));
    lines.collect()
}

fn causes(causes: &[Cause]) -> Vec<String> {
    let mut lines = Vec::new();
    if !causes.is_empty() {
        lines.push("\n## Causes".to_owned());
    }
    for (number, cause) in (1..).zip(causes).take(MAX_ITEMS) {
        lines.push(format!("\n### {number}. {}\n", escape(&cause.title)));
        lines.push(format!("{}.", escape(cause.extent())));
        lines.push(code(&cause.first_error));
        lines.push("\nTo repeat the failure:".to_owned());
        lines.push(code(&cause.command));
    }
    if causes.len() > MAX_ITEMS {
        lines.push(format!("\nAnd {} more.", causes.len() - MAX_ITEMS));
    }
    lines
}

/// Returns the table of cells, which has the failures first.
fn cells(run: &Run) -> Vec<String> {
    let head = "\n## Cells\n\n| Cell | Verdict | Tests | Failure |\n| --- | --- | --- | --- |";
    let mut lines = vec![head.to_owned()];
    let mut results = Vec::from_iter(run.cells.iter().zip(labels(run)));
    results.sort_by_key(|(result, _)| result.verdict);
    for (result, label) in results {
        let failure = result.failure.as_ref().map(escape).unwrap_or_default();
        let problems = result.suites.iter().filter_map(Suite::problem_in_words);
        let tests = [result.tally()].into_iter().chain(problems);
        let tests = escape(join(tests.chain(result.narrowing()), "; "));
        let cell = escape(label);
        let verdict = join(
            [result.verdict.meaning().to_owned()]
                .into_iter()
                .chain(run.age_of(result).map(escape)),
            ", ",
        );
        lines.push(format!("| {cell} | {verdict} | {tests} | {failure} |"));
    }
    for cell in &run.excluded {
        let reason = escape(cell.reason.as_deref().unwrap_or_default());
        lines.push(format!("| {} | excluded | | {reason} |", escape(cell)));
    }
    lines
}

pub fn markdown(run: &Run) -> String {
    let mut lines = vec![format!("# {}", escape(run.headline()))];
    lines.extend(
        run.night
            .iter()
            .flat_map(|it| section("New tonight", &it.news)),
    );
    lines.extend(causes(&run.causes));
    for List { title, items } in run.night.iter().flat_map(Night::lists) {
        lines.extend(section(title, &items));
    }
    for release in run.findings.iter().take(MAX_ITEMS) {
        lines.extend(section(&escape(release.title()), &release.findings));
        lines.extend(release.advice().map(|advice| format!("\n{advice}")));
    }
    for Section { title, changes } in run.changes.sections() {
        lines.extend(section(title, changes));
    }
    lines.extend(section("Not tested", &run.untested()));
    let List { title, items } = run.postponed_list();
    lines.extend(section(title, &items));
    for suggestion in run.changes.suggested_skips.iter().take(MAX_ITEMS) {
        lines.push(format!(
            "\n## A skip rule to consider for {}",
            escape(&suggestion.package)
        ));
        lines.push(code(&suggestion.yaml));
    }
    lines.extend(cells(run));
    lines.join("\n") + "\n"
}
