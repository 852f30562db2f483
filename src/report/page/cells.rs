//! The page's list of cells, failures first.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use super::filters::{Axis, Filters, Point};
use super::signs::{Sign, marks};
use crate::plan::Cell;
use crate::results::{
    CellResult, Failure, Outcome, Provenance, ReleaseId, Run, Suite, Test, Verdict,
};

#[derive(Serialize)]
pub struct Card<'a> {
    /// Its place in the run's cells.
    index: usize,
    classes: String,
    verdict: Verdict,
    sign: Sign,
    cause: Option<usize>,
    dependencies: String,
    candidate: Option<String>,
    tally: String,
    seconds: f64,
    /// Only a result that was reused has an age.
    age: Option<String>,
    history: String,
    failing_since: Option<&'a str>,
    failure: Option<&'a Failure>,
    notes: Vec<String>,
    suites: Vec<SuiteView<'a>>,
    logs: &'a [String],
    from: &'a Provenance,
}

#[derive(Serialize)]
struct SuiteView<'a> {
    name: &'a str,
    problem: Option<&'a str>,
    /// The failed and the flaky.
    notable: Vec<TestView<'a>>,
    others: Vec<TestView<'a>>,
}

#[derive(Serialize)]
struct TestView<'a> {
    name: &'a str,
    outcome: Outcome,
    seconds: Option<f64>,
    message: &'a str,
    history: String,
}

#[derive(Serialize)]
pub struct Excluded<'a> {
    label: String,
    classes: String,
    reason: Option<&'a str>,
}

pub fn sign(result: &CellResult) -> Sign {
    let is_flaky = result.tests().any(|(_, it)| it.outcome == Outcome::Flaky);
    match result.verdict {
        Verdict::Passed if is_flaky => Sign::FLAKY,
        verdict => verdict.into(),
    }
}

/// By a cell's place, the number of its cause. They count from 1.
pub fn cause_numbers(run: &Run) -> BTreeMap<usize, usize> {
    let mut numbers = BTreeMap::new();
    for (number, cause) in (1..).zip(&run.causes) {
        numbers.extend(cause.cells.iter().map(|index| (*index, number)));
    }
    numbers
}

pub fn cards<'a>(run: &'a Run, filters: &Filters) -> Vec<Card<'a>> {
    let causes = cause_numbers(run);
    let mut cards = Vec::new();
    for (index, result) in run.cells.iter().enumerate() {
        let point = Point::ran(result);
        let mut notes = result.notes.clone();
        notes.extend(result.cell.reason.clone());
        notes.extend(
            result
                .cleared
                .iter()
                .map(|it| format!("It fails without {it} too.")),
        );
        notes.extend(result.narrowing().map(|how| format!("It ran with {how}.")));
        cards.push(Card {
            index,
            classes: filters.classes(&Axis::ALL, &[point]),
            verdict: result.verdict,
            sign: sign(result),
            cause: causes.get(&index).copied(),
            dependencies: dependencies(&result.cell),
            candidate: result.candidate.as_ref().map(ReleaseId::to_string),
            tally: result.tally(),
            seconds: result.seconds,
            age: run.age_of(result),
            history: marks(&result.history, result.verdict),
            failing_since: result.failing_since.as_deref(),
            failure: result.failure.as_ref(),
            notes,
            suites: result.suites.iter().map(SuiteView::of).collect(),
            logs: &result.logs,
            from: &result.provenance,
        });
    }
    cards.sort_by_key(|card| (card.verdict, card.cause));
    cards
}

fn dependencies(cell: &Cell) -> String {
    let named = cell.dependencies.iter();
    join(
        named.map(|(name, version)| format!("{}-{version}", name.name())),
        ", ",
    )
}

impl<'a> SuiteView<'a> {
    fn of(suite: &'a Suite) -> Self {
        let is_notable =
            |test: &TestView<'_>| test.outcome.is_failure() || test.outcome == Outcome::Flaky;
        let (notable, others) = suite.tests.iter().map(TestView::of).partition(is_notable);
        Self {
            name: &suite.name,
            problem: suite.problem.as_deref(),
            notable,
            others,
        }
    }
}

impl<'a> TestView<'a> {
    fn of(test: &'a Test) -> Self {
        Self {
            name: &test.name,
            outcome: test.outcome,
            seconds: test.seconds,
            message: &test.message,
            history: marks(&test.history, test.outcome),
        }
    }
}

pub fn excluded<'a>(run: &'a Run, filters: &Filters) -> Vec<Excluded<'a>> {
    let line = |cell: &'a Cell| {
        let point = Point::excluded(cell);
        Excluded {
            label: cell.to_string(),
            classes: filters.classes(&Axis::ALL, &[point]),
            reason: cell.reason.as_deref(),
        }
    };
    run.excluded.iter().map(line).collect()
}
