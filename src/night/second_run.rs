//! One result from two runs of a cell. Pure.

use std::collections::BTreeSet;

use crate::results::{CellResult, Outcome, Verdict};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct TestId {
    suite: String,
    test: String,
}

/// The second result counts. A test that passed in only one of the two is flaky, unless no other explains a failure.
pub fn after_two_runs(first: &CellResult, mut second: CellResult) -> CellResult {
    if first.reused || !matches!(second.verdict, Verdict::Passed | Verdict::Failed) {
        return second;
    }
    let flaky = flaky_tests(first, &second);
    for suite in &mut second.suites {
        for test in &mut suite.tests {
            let id = TestId {
                suite: suite.name.clone(),
                test: test.name.clone(),
            };
            if flaky.contains(&id) {
                test.outcome = Outcome::Flaky;
            }
        }
    }
    if second.verdict == Verdict::Passed {
        let error = first.first_error();
        second.notes.push(format!(
            "it passed when it was run again. At first: {error}"
        ));
    }
    second
}

fn flaky_tests(first: &CellResult, second: &CellResult) -> BTreeSet<TestId> {
    let mut flaky = &tests_that(first, Outcome::is_failure) & &tests_that(second, Outcome::is_pass);
    let failed_now = tests_that(second, Outcome::is_failure);
    let passed_before = &failed_now & &tests_that(first, Outcome::is_pass);
    if passed_before != failed_now {
        flaky.extend(passed_before);
    }
    flaky
}

fn tests_that(result: &CellResult, ended_so: fn(Outcome) -> bool) -> BTreeSet<TestId> {
    let tests = result.tests().filter(|(_, test)| ended_so(test.outcome));
    tests
        .map(|(suite, test)| TestId {
            suite: suite.name.clone(),
            test: test.name.clone(),
        })
        .collect()
}
