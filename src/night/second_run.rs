//! One result from two runs of a cell. Pure.

use std::collections::BTreeSet;

use crate::report::{CellResult, Outcome, Verdict};

/// The second result counts. A test that passed in only one of the two is flaky, unless no other explains a failure.
pub fn after_two_runs(first: &CellResult, mut second: CellResult) -> CellResult {
    let names = |result: &CellResult, holds: fn(Outcome) -> bool| {
        let tests = result.tests().filter(|(_, test)| holds(test.outcome));
        BTreeSet::from_iter(tests.map(|(suite, test)| (suite.name.clone(), test.name.clone())))
    };
    let failed_now = names(&second, Outcome::is_failure);
    let mut flaky = &names(first, Outcome::is_failure) & &names(&second, Outcome::is_pass);
    let passed_before = &failed_now & &names(first, Outcome::is_pass);
    if passed_before != failed_now {
        flaky.extend(passed_before);
    }
    if first.reused || !matches!(second.verdict, Verdict::Passed | Verdict::Failed) {
        return second;
    }
    for suite in &mut second.suites {
        for test in &mut suite.tests {
            if flaky.contains(&(suite.name.clone(), test.name.clone())) {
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
