//! Compares a run with its baseline, and with its own skip rules.

use std::collections::BTreeSet;

use super::history::Memory;
use super::suggestions::suggestions;
use crate::plan::Cell;
use crate::results::{CellResult, Change, Changes, Lineage, Outcome, Past, Run, Test, Verdict};

impl Changes {
    /// Fills in the lists that need a baseline. The run's histories must come from the same baseline.
    pub(super) fn since(memory: &Memory, run: &Run) -> Self {
        let mut changes = Self::default();
        let cells = run.cells.iter().enumerate();
        for (index, result) in cells.filter(|(_, result)| result.candidate.is_none()) {
            let cell = Change::of(&result.cell, Some(index));
            let past = memory.past_of(&result.cell);
            if result.verdict.is_judged() {
                changes.compare_tests(result, past, &cell);
                changes.compare_verdicts(result, past, cell);
            } else if result.verdict == Verdict::Interrupted {
                changes.not_reached.push(cell);
            }
        }

        let absent = run.absent(memory).into_iter();
        let postponed = run.postponed_lineages();
        let absent = absent
            .filter(|past| past.ran_last_night() && !postponed.contains(&Lineage::of(&past.cell)));
        let list = if run.complete {
            &mut changes.vanished
        } else {
            &mut changes.not_reached
        };
        list.extend(absent.map(|past| Change::of(&past.cell, None)));
        changes
    }

    fn compare_verdicts(&mut self, result: &CellResult, past: Option<&Past>, cell: Change) {
        if result.verdict != Verdict::Failed {
            if past.is_some_and(Past::failed_outside_tests) {
                self.fixed.push(cell);
            }
            return;
        }
        match result.failing_since.clone() {
            None if result.failed_outside_tests() => self.new_failures.push(cell),
            None => {}
            since => self.still_failing.push(Change { since, ..cell }),
        }
    }

    fn compare_tests(&mut self, result: &CellResult, past: Option<&Past>, cell: &Change) {
        // If no test could run last time, a failure is new only if the test is known to have passed before that.
        let was_broken = past.is_some_and(Past::failed_outside_tests);
        for (suite, test) in result.tests() {
            let before = test.last_outcome();
            let was_failing = before.is_some_and(Outcome::is_failure);
            let change = || cell.in_test(&suite.name, &test.name);
            if test.has_stopped_passing()
                || test.outcome.is_failure() && !was_failing && !was_broken
            {
                self.new_failures.push(change());
            } else if test.outcome == Outcome::Passed && was_failing {
                self.fixed.push(change());
            } else if test.outcome.is_skip() && before.is_some_and(|it| !it.is_skip()) {
                self.newly_skipped.push(change());
            }
        }
        if let Some(past) = past
            && !result.failed_outside_tests()
            && result.provenance.filters.is_empty()
        {
            self.find_vanished_tests(result, past, cell);
        }
    }

    fn find_vanished_tests(&mut self, result: &CellResult, past: &Past, cell: &Change) {
        let present = result
            .tests()
            .map(|(suite, test)| (&suite.name, &test.name));
        let present = BTreeSet::from_iter(present);
        for (suite, tests) in &past.tests {
            let gone = tests
                .keys()
                .filter(|name| !present.contains(&(suite, name)));
            self.vanished
                .extend(gone.map(|name| cell.in_test(suite, name)));
        }
    }

    /// Fills in the lists that need no baseline.
    pub(super) fn add_remarks(&mut self, cells: &[CellResult]) {
        self.flaky = tests_that(cells, |test| test.outcome == Outcome::Flaky);
        self.needless_skips = tests_that(cells, |test| test.unskipped == Some(Outcome::Passed));
        self.stale_skips.clear();
        for (index, result) in judged(cells) {
            for suite in &result.suites {
                let change =
                    |name| Change::of(&result.cell, Some(index)).in_test(&suite.name, name);
                let names = suite.stale_skips.iter().map(String::as_str);
                self.stale_skips.extend(names.map(change));
            }
        }
        self.suggested_skips = suggestions(cells);
    }
}

fn judged(cells: &[CellResult]) -> impl Iterator<Item = (usize, &CellResult)> {
    let all = cells.iter().enumerate();
    all.filter(|(_, result)| result.verdict.is_judged())
}

fn tests_that(cells: &[CellResult], holds: fn(&Test) -> bool) -> Vec<Change> {
    let mut found = Vec::new();
    for (index, result) in judged(cells) {
        for (suite, test) in result.tests().filter(|(_, test)| holds(test)) {
            found.push(Change::of(&result.cell, Some(index)).in_test(&suite.name, &test.name));
        }
    }
    found
}

impl Change {
    fn of(cell: &Cell, index: Option<usize>) -> Self {
        Self {
            cell: cell.to_string(),
            index,
            suite: None,
            test: None,
            since: None,
        }
    }

    fn in_test(&self, suite: &str, test: &str) -> Self {
        Self {
            suite: Some(suite.to_owned()),
            test: Some(test.to_owned()),
            ..self.clone()
        }
    }
}
