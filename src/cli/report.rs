//! `nvoverlay report`, and the summary that `test` shares with it.

use std::path::{Path, PathBuf};

use anstyle::Style;

use super::console::{BAD, GOOD, NOTABLE, paint};
use super::{Context, Exit, Outcome};
use crate::report::{self, CellResult, Run, Verdict, visible};
use crate::sys::fs;

/// The page has the rest.
const MAX_LISTED: usize = 20;

/// Merge runs, compare them with a baseline, and write JSON, JUnit, Markdown and HTML
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  nvoverlay report host-a/results host-b/results --baseline last-night --out tonight"
)]
pub struct Args {
    /// Results folders
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// The night before: a results folder, or an earlier report, whose history then carries on
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Where to write [default: the one results folder, or `report` for several]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let only = self
            .runs
            .first()
            .filter(|run| self.runs.len() == 1 && run.is_dir());
        let out = self.out.or(only.cloned()).unwrap_or("report".into());
        let baseline = self.baseline.as_deref().map(Run::load).transpose()?;
        fs::create_dir(&out)?;
        let mut run = Run::merge(&self.runs, &out)?.expect("clap requires one run");
        run.analyse(baseline.as_ref());
        drop(baseline);
        run.write_all(&out)?;
        context.console.result(&run, || summary(&run, &out))?;
        Ok(Exit::from(&run))
    }
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Passed => GOOD,
        Verdict::Failed => BAD,
        Verdict::Built | Verdict::Environment | Verdict::Interrupted => NOTABLE,
    }
}

pub fn cell_line(result: &CellResult) -> String {
    let how = if result.reused {
        "reused".to_owned()
    } else {
        format!("{:.0} s", result.seconds)
    };
    format!(
        "{} {}: {} ({how})",
        paint(style(result.verdict), result.verdict),
        result.cell,
        result.tally()
    )
}

pub fn summary(run: &Run, folder: &Path) -> String {
    let mut lines = Vec::new();
    let indented = |text: &str| {
        visible(text)
            .lines()
            .map(|line| format!("    {line}"))
            .collect::<Vec<_>>()
    };
    for result in &run.cells {
        lines.push(cell_line(result));
        let notable = result.tests().filter(|(_, test)| {
            test.outcome.is_failure() || test.outcome == report::Outcome::SkippedByRule
        });
        for (suite, test) in notable
            .filter(|_| result.verdict.is_judged())
            .take(MAX_LISTED)
        {
            let why = test
                .message
                .lines()
                .next()
                .map(|line| format!(" ({line})"))
                .unwrap_or_default();
            lines.extend(indented(&format!(
                "{}: {}: {}{why}",
                test.outcome, suite.name, test.name
            )));
        }
        for suite in &result.suites {
            let problem = suite
                .problem
                .iter()
                .flat_map(|problem| indented(&format!("{}: {problem}", suite.name)));
            lines.extend(problem.take(MAX_LISTED));
        }
        lines.extend(
            result
                .notes
                .iter()
                .flat_map(|note| indented(&format!("note: {note}"))),
        );
        if let Some(failure) = &result.failure {
            lines.extend(indented(&failure.to_string()));
            lines.extend(
                result
                    .logs
                    .last()
                    .map(|log| format!("    log: {}", folder.join(log).display())),
            );
        }
    }
    for (title, changes) in run.changes.sections() {
        lines.push(format!("\n{title} ({})", changes.len()));
        lines.extend(
            changes
                .iter()
                .take(MAX_LISTED)
                .flat_map(|change| indented(&change.to_string())),
        );
    }
    let untested = run.untested();
    if !untested.is_empty() {
        lines.push(format!("\nNot tested ({})", untested.len()));
        lines.extend(
            untested
                .iter()
                .take(MAX_LISTED)
                .flat_map(|version| indented(version)),
        );
    }
    for suggestion in run.changes.suggested_skips.iter().take(MAX_LISTED) {
        lines.push(format!(
            "\nA skip to consider for specs/{}/package.yaml:",
            suggestion.package
        ));
        lines.extend(indented(&suggestion.yaml));
    }
    lines.push(format!(
        "\n{}\n{}",
        paint(style(run.verdict()), run.headline()),
        folder.join("index.html").display()
    ));
    lines.join("\n")
}
