//! The finding that a test suite has fewer passing tests than before. Only counts are compared, so tests may be
//! renamed.

use std::collections::BTreeSet;

use crate::results::{CellResult, Finding, FindingKind, Outcome};

/// A test suite may lose one in this many of its passing tests without holding the release.
const TOLERATED: usize = 5;

/// Finds the test suites that have lost passing tests. A test that a new skip rule leaves out is not lost, because a
/// person wrote that rule. A failing test is not lost either, because the gate checks failures separately.
pub fn lost_tests(old: &CellResult, new: &CellResult) -> Vec<Finding> {
    let count = |result: &CellResult, suite: &str, counts: fn(Outcome) -> bool| {
        let tests = result.tests().filter(|it| it.0.name == suite);
        tests.filter(|it| counts(it.1.outcome)).count()
    };
    let is_explained = |it: Outcome| it == Outcome::SkippedByRule || it.is_failure();
    let mut findings = Vec::new();
    for suite in BTreeSet::from_iter(old.suites.iter().map(|it| it.name.as_str())) {
        let [before, after] = [old, new].map(|it| count(it, suite, Outcome::is_pass));
        let explained =
            count(new, suite, is_explained).saturating_sub(count(old, suite, is_explained));
        if let lost @ 1.. = before.saturating_sub(after + explained) {
            // A whole suite disappears only when a person changes the spec, so that does not hold the release.
            let is_there = new.suites.iter().any(|it| it.name == suite);
            let text = format!("the passing tests of {suite} go from {before} to {after}");
            findings.push(Finding::new(
                FindingKind::Tests,
                is_there && lost * TOLERATED > before,
                text,
            ));
        }
    }
    findings
}
