//! The finding that a suite has fewer passing tests than it had. Only counts matter, so a test may be renamed.

use std::collections::BTreeSet;

use crate::results::{CellResult, Finding, FindingKind, Outcome};

/// A suite may lose one passing test in this many.
const TOLERATED: usize = 5;

/// A rule is a person's word, so a test that a new rule skips is not lost. The gate judges failures by themselves.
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
            // Only a change to the spec takes a whole suite away.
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
