//! A run in one line. The line also mentions flaky tests and versions that were not tested.

use std::collections::BTreeSet;

use super::cell_result::{CellResult, Verdict};
use super::night::Night;
use super::run::Run;
use super::suite::Outcome;
use super::words::tally;
use crate::plan::Cell;
use crate::text_type::count;

impl Run {
    pub fn headline(&self) -> String {
        if self.nothing_changed {
            return "Nothing to test: no version has changed".to_owned();
        }
        if let Some(night) = self.night.as_ref().filter(|_| !self.complete) {
            return night.why_unfinished();
        }
        let verdicts = tally(
            self.cells.iter().map(|cell| cell.verdict),
            Verdict::meaning,
            "no cell ran",
        );
        let mut parts = vec![format!("{} ({verdicts})", self.meaning())];

        parts.extend(self.night.iter().flat_map(Night::counts));
        if let (None, held @ 1..) = (&self.night, self.held_by_findings()) {
            parts.push(format!("findings hold {}", count(held, "release")));
        }

        let tests = self.cells.iter().flat_map(CellResult::tests);
        let flaky = tests.filter(|(_, test)| test.outcome == Outcome::Flaky);
        match flaky.count() {
            0 => {}
            flaky => parts.push(count(flaky, "flaky test")),
        }
        match self.untested().len() {
            0 => {}
            untested => parts.push(format!("{} not tested", count(untested, "version"))),
        }
        parts.extend(self.postponed_in_words());
        let is_filtered = |cell: &CellResult| !cell.provenance.filters.is_empty();
        if self.cells.iter().any(is_filtered) {
            parts.push("only the tests that match a filter ran".to_owned());
        }
        parts.join("; ")
    }

    /// Lists the planned versions that neither passed nor failed in any cell, as `category/name-version`.
    pub fn untested(&self) -> Vec<String> {
        let version = |cell: &Cell| (cell.package.clone(), cell.full_version());
        let ran = self.cells.iter().map(|result| &result.cell);
        let mut untested: BTreeSet<_> = ran.chain(&self.excluded).map(version).collect();
        for result in &self.cells {
            if matches!(result.verdict, Verdict::Passed | Verdict::Failed) {
                untested.remove(&version(&result.cell));
            }
        }
        untested
            .iter()
            .map(|(package, version)| format!("{package}-{version}"))
            .collect()
    }

    fn meaning(&self) -> &'static str {
        let has_stopped = self.night.as_ref().is_some_and(|night| night.stopped);
        match self.verdict() {
            Verdict::Passed | Verdict::Built if has_stopped => "Not published",
            Verdict::Passed => "Passed",
            Verdict::Built if self.is_built_as_asked() => "Built, as asked",
            Verdict::Built => "Not green: no test passed",
            Verdict::Failed => "Failed: a package is at fault",
            Verdict::Environment if self.count(Verdict::Failed) > 0 => {
                "Failed: a package and a machine are at fault"
            }
            Verdict::Environment => "Not tested: a machine is at fault",
            Verdict::Interrupted => "Cut off before the end",
        }
    }
}
