//! The one result that a report shows for a cell that ran several times.

use crate::results::{CellResult, Outcome, Verdict};

/// Picks the best of the runs, and returns that run with its index. A test that passed in that run and failed in
/// another is marked as flaky.
pub fn shown(runs: &[&CellResult]) -> Option<(usize, CellResult)> {
    let rank = |it: &CellResult| {
        (
            !it.reused,
            it.is_conclusive(),
            it.verdict != Verdict::Failed,
        )
    };
    let (place, best) = runs.iter().enumerate().max_by_key(|(_, it)| rank(it))?;
    let mut result = (*best).clone();

    let failed = runs
        .iter()
        .filter(|it| !it.reused && it.verdict == Verdict::Failed);
    for suite in &mut result.suites {
        for test in suite.tests.iter_mut().filter(|it| it.outcome.is_pass()) {
            let mut others = failed.clone().flat_map(|run| run.tests());
            let failure = others.find(|(other_suite, other)| {
                (&other_suite.name, &other.name) == (&suite.name, &test.name)
                    && other.outcome.is_failure()
            });
            if let Some((_, failure)) = failure {
                test.outcome = Outcome::Flaky;
                test.message = failure.message.clone();
            }
        }
    }
    if let Some(first) = failed
        .clone()
        .next()
        .filter(|_| result.verdict != Verdict::Failed)
    {
        let (count, all, error) = (failed.count(), runs.len(), first.first_error());
        result
            .notes
            .push(format!("the cell failed in {count} of {all} runs: {error}"));
    }
    Some((place, result))
}
