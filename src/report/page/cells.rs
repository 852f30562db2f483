//! The page's list of cells, which has the failures first.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use super::filters::Values;
use super::histories::{Period, Timeline, joined};
use super::links::{Links, RunLink};
use super::signs::{Sign, sign};
use crate::plan::Cell;
use crate::results::{
    CellResult, Failure, Outcome, Provenance, ReleaseId, Run, Suite, Test, Verdict,
};

#[derive(Serialize)]
pub struct Card<'a> {
    /// The cell's index in the run's `cells`.
    index: usize,
    values: Values,
    verdict: Verdict,
    sign: Sign,
    cause: Option<usize>,
    dependencies: String,
    candidate: Option<String>,
    is_held: bool,
    tally: String,
    seconds: f64,
    /// Only a result that was reused has an age.
    age: Option<String>,
    nights: Vec<Period<'a>>,
    periods: Vec<Period<'a>>,
    failing_since: Option<RunLink>,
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
    /// The tests that failed or are flaky.
    notable: Vec<TestView<'a>>,
    others: Vec<TestView<'a>>,
}

#[derive(Serialize)]
struct TestView<'a> {
    name: &'a str,
    outcome: Outcome,
    seconds: Option<f64>,
    message: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_a_known_failure: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    periods: Vec<Period<'a>>,
}

#[derive(Serialize)]
pub struct Excluded<'a> {
    label: String,
    values: Values,
    reason: Option<&'a str>,
}

/// Maps the index of each failed cell to the number of its cause. The first cause has the number 1.
pub fn cause_numbers(run: &Run) -> BTreeMap<usize, usize> {
    let mut numbers = BTreeMap::new();
    for (number, cause) in (1..).zip(&run.causes) {
        numbers.extend(cause.cells.iter().map(|index| (*index, number)));
    }
    numbers
}

pub fn cards<'a>(links: &Links<'a>, timeline: &'a Timeline) -> Vec<Card<'a>> {
    let run = links.run;
    let causes = cause_numbers(run);
    let mut cards = Vec::new();
    for (index, result) in run.cells.iter().enumerate() {
        let nights = timeline.nights(&result.history, &result.history_versions, result.verdict);
        let suite = |suite| SuiteView::of(suite, result, timeline);
        cards.push(Card {
            index,
            values: Values::of(&result.cell, Some(result.verdict)),
            verdict: result.verdict,
            sign: sign(result),
            cause: causes.get(&index).copied(),
            dependencies: dependencies(&result.cell),
            candidate: result.candidate.as_ref().map(ReleaseId::to_string),
            is_held: run.hold_behind(result).is_some(),
            tally: result.tally(),
            seconds: result.seconds,
            age: run.age_of(result),
            periods: joined(&nights),
            nights,
            failing_since: result.failing_since.as_ref().map(|it| links.to(it)),
            failure: result.failure.as_ref(),
            notes: notes(result),
            suites: result.suites.iter().map(suite).collect(),
            logs: &result.logs,
            from: &result.provenance,
        });
    }
    cards.sort_by_key(|card| (card.verdict, card.cause));
    cards
}

fn notes(result: &CellResult) -> Vec<String> {
    let mut notes = result.notes.clone();
    notes.extend(result.cell.reason.clone());
    notes.extend(
        result
            .cleared
            .iter()
            .map(|it| format!("This cell also fails without {it}.")),
    );
    notes.extend(
        result
            .narrowing()
            .map(|how| format!("This cell ran with {how}.")),
    );
    notes
}

fn dependencies(cell: &Cell) -> String {
    let named = cell.dependencies.iter();
    join(
        named.map(|(name, version)| format!("{}-{version}", name.name())),
        ", ",
    )
}

impl<'a> SuiteView<'a> {
    fn of(suite: &'a Suite, result: &'a CellResult, timeline: &'a Timeline) -> Self {
        let view = |test: &'a Test| TestView {
            name: &test.name,
            outcome: test.outcome,
            seconds: test.seconds,
            message: &test.message,
            is_a_known_failure: test.outcome.is_failure() && result.is_a_known_failure(suite, test),
            periods: match has_a_history_to_show(test) {
                true => {
                    joined(&timeline.nights(&test.history, &result.history_versions, test.outcome))
                }
                false => Vec::new(),
            },
        };
        let (notable, others) = suite
            .tests
            .iter()
            .map(view)
            .partition(|it| is_notable(it.outcome));
        Self {
            name: &suite.name,
            problem: suite.problem.as_deref(),
            notable,
            others,
        }
    }
}

fn is_notable(outcome: Outcome) -> bool {
    outcome.is_failure() || outcome == Outcome::Flaky
}

/// Most tests pass every night. Their histories would make the page several times as large, and would say nothing.
fn has_a_history_to_show(test: &Test) -> bool {
    is_notable(test.outcome) || test.history.iter().flatten().any(|it| *it != test.outcome)
}

pub fn excluded(run: &Run) -> Vec<Excluded<'_>> {
    let lines = run.excluded.iter().map(|cell| Excluded {
        label: cell.to_string(),
        values: Values::of(cell, None),
        reason: cell.reason.as_deref(),
    });
    lines.collect()
}
