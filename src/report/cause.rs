//! One reason for which cells failed, as a report tells it.

use std::collections::BTreeSet;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::fact::{Fact, Facts, fits};
use super::grouping::{CellGroup, groups, names_a_release};
use super::history::Memory;
use super::seen::package_at_fault;
use super::words::{day, listing};
use super::{CellResult, Outcome, Round, Run, Test, Verdict};
use crate::gentoo::PackageName;
use crate::spec::Filter;
use crate::sys::child::shell_line;
use crate::text_type::count;

/// The cell has the rest of an error.
const MAX_ERROR_LINES: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cause {
    pub title: String,
    /// That of its cells: `failed` or `environment`.
    pub verdict: Verdict,
    /// What its cells share, and the passing ones lack. Two facts of one kind and name are alternatives.
    pub shared: Facts,
    /// Other facts that tell the same cells apart just as well.
    pub also_shared: Facts,
    /// Those that its cells test.
    pub packages: BTreeSet<PackageName>,
    /// Places in the run's `cells`. The error and the command are those of the first.
    pub cells: Vec<usize>,
    pub first_error: String,
    /// When the first night with it started.
    pub since: String,
    pub command: String,
}

/// The nights before a run, which may be none.
pub struct Earlier<'a> {
    pub causes: &'a [Cause],
    pub cells: &'a [CellResult],
    pub memory: &'a Memory,
}

/// Those with the most cells first.
pub fn causes(run: &Run, earlier: &Earlier<'_>) -> Vec<Cause> {
    let groups = groups(&run.cells, earlier).into_iter();
    let mut causes = Vec::from_iter(groups.map(|group| Cause::new(group, run, earlier)));
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.cells.len()));
    causes
}

impl Cause {
    fn new(mut group: CellGroup, run: &Run, earlier: &Earlier<'_>) -> Self {
        // The cell with the fewest dependencies is the nearest to the fault, and the quickest to repeat.
        let distance = |index: &usize| (run.cells[*index].cell.dependencies.len(), *index);
        group.cells.sort_by_key(distance);
        let first = &run.cells[group.cells[0]];
        let packages = group.cells.iter().map(|at| &run.cells[*at].cell.package);
        let mut cause = Self {
            title: String::new(),
            verdict: first.verdict,
            packages: packages.cloned().collect(),
            shared: group.shared,
            also_shared: group.also_shared,
            cells: group.cells,
            first_error: first.first_error(),
            since: String::new(),
            command: first.narrowest_command(),
        };
        cause.title = cause.name(run);
        cause.since = cause.first_night(run, earlier).clone();
        cause
    }

    fn name(&self, run: &Run) -> String {
        let facts = in_words(&self.shared);

        if names_a_release(&self.shared) || self.verdict == Verdict::Environment {
            return facts;
        }
        let at_fault = self
            .cells
            .iter()
            .map(|index| package_at_fault(&run.cells[*index]));
        match listing(BTreeSet::from_iter(at_fault)) {
            packages if facts.is_empty() => packages,
            packages => format!("{packages} with {facts}"),
        }
    }

    fn first_night<'a>(&self, run: &'a Run, earlier: &Earlier<'a>) -> &'a String {
        if let Some(same) = earlier.causes.iter().find(|cause| cause.is_same_as(self)) {
            return &same.since;
        }
        let results = self.cells.iter().map(|index| &run.cells[*index]);
        let old = results.filter(|result| self.was_at_work_on(result, earlier.memory));
        let since = old.filter_map(|result| result.failing_since.as_ref()).min();
        since.unwrap_or(&run.started)
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.verdict == other.verdict
            && self.shared == other.shared
            && !self.packages.is_disjoint(&other.packages)
    }

    /// A cell that failed before it had this version of a dependency failed for some other reason.
    fn was_at_work_on(&self, result: &CellResult, memory: &Memory) -> bool {
        let is_dependency = |fact: &&Fact| {
            fact.release()
                .is_some_and(|release| release.package != result.cell.package)
        };
        let dependencies = self.shared.iter().filter(is_dependency).cloned().collect();
        let past = memory.past_of(&result.cell);
        past.is_none_or(|past| fits(&Fact::of(&past.cell), &dependencies))
    }

    /// Such as `72 cells of a/b and a/c fail, since 2026-01-01`.
    pub fn extent(&self) -> String {
        let is_one = self.cells.len() == 1;
        let verb = match self.verdict {
            Verdict::Failed if is_one => "fails",
            Verdict::Failed => "fail",
            _ => "could not be tested",
        };
        let cells = count(self.cells.len(), "cell");
        let packages = listing(&self.packages);
        let extent = format!("{cells} of {packages} {verb}, since {}", day(&self.since));
        if self.also_shared.is_empty() {
            return extent;
        }
        format!(
            "{extent}. It could also be {}",
            join(&self.also_shared, " or ")
        )
    }
}

/// Such as `CUDA 12.6 or CUDA 12.8, and sm_90`.
fn in_words(facts: &Facts) -> String {
    let facts = Vec::from_iter(facts);
    let questions = facts.chunk_by(|one, next| one.is_alternative_to(next));
    join(questions.map(|answers| join(answers, " or ")), " and ")
}

impl CellResult {
    /// A test that is new to failing says the most.
    fn telling_test(&self) -> Option<(&str, &Test)> {
        let failed = self.tests().filter(|(_, test)| {
            self.verdict == Verdict::Failed
                && test.outcome.is_failure()
                && test.outcome != Outcome::NotRun
        });
        let was_failing = |test: &Test| test.last_outcome().is_some_and(Outcome::is_failure);
        let (suite, test) = failed.min_by_key(|(_, test)| was_failing(test))?;
        Some((&suite.name, test))
    }

    pub fn first_error(&self) -> String {
        let error = match (self.telling_test(), &self.failure) {
            (Some((suite, test)), _) => {
                format!("{suite}: {}: {}\n{}", test.name, test.outcome, test.message)
            }
            (None, Some(failure)) => failure.to_string(),
            (None, None) => self.verdict.to_string(),
        };
        join(error.trim_end().lines().take(MAX_ERROR_LINES), "\n")
    }

    /// For one failing test, unless that fails only in company.
    pub fn narrowest_command(&self) -> String {
        let command = &self.provenance.command;
        let passed_alone = |test: &Test| {
            let mut attempts = test.attempts.iter();
            attempts.any(|it| it.round == Round::Alone && it.outcome == Outcome::Passed)
        };
        let is_narrow = !self.provenance.filters.is_empty();
        let test = self
            .telling_test()
            .filter(|(_, test)| !is_narrow && !passed_alone(test));
        match test.and_then(|(_, test)| test.name.parse::<Filter>().ok()) {
            Some(filter) => format!("{command} {}", shell_line([format!("--filter={filter}")])),
            None => command.clone(),
        }
    }
}
