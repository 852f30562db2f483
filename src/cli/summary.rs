//! The summary of a report, as the terminal shows it.

use std::fmt::Display;
use std::path::Path;

use anstyle::Style;

use super::console::{BAD, FAINT, GOOD, NOTABLE, paint};
use crate::results::{
    Cause, CellResult, List, Night, Outcome, Run, Section, Suite, Verdict, day, visible,
};

/// A list shows at most this many items. The HTML page has the rest.
const MAX_LISTED: usize = 20;
/// The limit in a run with more than `MAX_LISTED` cells. There, long lists would push the causes off the screen.
const MAX_LISTED_OF_MANY: usize = 3;

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Passed => GOOD,
        Verdict::Failed => BAD,
        Verdict::Built | Verdict::Environment | Verdict::Interrupted => NOTABLE,
    }
}

pub fn cell_line(result: &CellResult) -> String {
    let how = match (result.reused, &result.finished) {
        (true, Some(time)) => format!("reused from {}", day(time)),
        (true, None) => "reused".to_owned(),
        (false, _) => format!("{:.0} s", result.seconds),
    };
    format!(
        "{} {}: {} ({how})",
        paint(style(result.verdict), result.verdict),
        result.label(),
        result.tally()
    )
}

pub fn summary(run: &Run, folder: &Path) -> String {
    let has_many_cells = run.cells.len() > MAX_LISTED;
    let mut text = Text {
        lines: Vec::new(),
        limit: if has_many_cells {
            MAX_LISTED_OF_MANY
        } else {
            MAX_LISTED
        },
        folder,
    };
    text.causes(run);
    for List { title, items } in run.night.iter().flat_map(Night::lists) {
        text.list_up_to(MAX_LISTED, title, &items);
    }
    for release in &run.findings {
        text.list_up_to(MAX_LISTED, &release.title(), &release.findings);
        release
            .advice()
            .into_iter()
            .for_each(|it| text.indented(it));
    }
    if !has_many_cells && !run.cells.is_empty() {
        text.heading("Cells");
        run.cells.iter().for_each(|result| text.cell(result));
    }
    for Section { title, changes } in run.changes.sections() {
        text.list(title, changes);
    }
    text.list("Not tested", &run.untested());
    let List { title, items } = run.postponed_list();
    text.list(title, &items);
    for suggestion in run.changes.suggested_skips.iter().take(text.limit) {
        let spec = format!("specs/{}/package.yaml", suggestion.package);
        text.heading(format!("A skip rule to consider for {spec}:"));
        text.indented(&suggestion.yaml);
    }
    text.heading(paint(style(run.verdict()), visible(&run.headline())));
    text.lines
        .push(folder.join("index.html").display().to_string());
    text.lines.join("\n")
}

struct Text<'a> {
    lines: Vec<String>,
    /// The most items that a list shows.
    limit: usize,
    /// The results folder.
    folder: &'a Path,
}

impl Text<'_> {
    fn heading(&mut self, title: impl Display) {
        if !self.lines.is_empty() {
            self.lines.push(String::new());
        }
        self.lines.push(title.to_string());
    }

    fn indented(&mut self, text: impl ToString) {
        for line in visible(&text.to_string()).lines() {
            self.lines.push(format!("    {line}"));
        }
    }

    fn list(&mut self, title: &str, items: &[impl Display]) {
        self.list_up_to(self.limit, title, items);
    }

    fn list_up_to(&mut self, limit: usize, title: &str, items: &[impl Display]) {
        if items.is_empty() {
            return;
        }
        self.heading(format!("{title} ({})", items.len()));
        for item in items.iter().take(limit) {
            self.indented(item);
        }
        if items.len() > limit {
            self.indented(format!("and {} more", items.len() - limit));
        }
    }

    fn causes(&mut self, run: &Run) {
        for (number, cause) in (1..).zip(&run.causes).take(MAX_LISTED) {
            let title = paint(style(cause.verdict), visible(&cause.title));
            self.heading(format!("Cause {number} of {}: {title}", run.causes.len()));
            self.cause(cause, run);
        }
    }

    fn cause(&mut self, cause: &Cause, run: &Run) {
        self.indented(format!("{}.", cause.extent()));
        for line in cause.first_error.lines() {
            self.lines
                .push(format!("    {} {}", paint(FAINT, "|"), visible(line)));
        }
        self.log(&run.cells[cause.cells[0]]);
        self.indented(format!("repeat: {}", cause.command));
    }

    fn cell(&mut self, result: &CellResult) {
        self.lines.push(cell_line(result));
        let notable = result.tests().filter(|(_, test)| {
            result.verdict.is_judged()
                && (test.outcome.is_failure() || test.outcome == Outcome::SkippedByRule)
        });
        for (suite, test) in notable.take(MAX_LISTED) {
            let why = test.message.lines().next().map(|line| format!(" ({line})"));
            let why = why.unwrap_or_default();
            self.indented(format!(
                "{}: {}: {}{why}",
                test.outcome, suite.name, test.name
            ));
        }
        for problem in result.suites.iter().filter_map(Suite::problem_in_words) {
            let lines = problem.lines().take(MAX_LISTED);
            lines.for_each(|line| self.indented(line));
        }
        for note in &result.notes {
            self.indented(format!("note: {note}"));
        }
        if let Some(failure) = &result.failure {
            self.indented(failure);
            self.log(result);
        }
    }

    fn log(&mut self, result: &CellResult) {
        if let Some(log) = result.logs.last() {
            self.indented(format!("log: {}", self.folder.join(log).display()));
        }
    }
}
