//! Finds the causes of a run's failures, and names them.

use std::collections::BTreeSet;

use itertools::join;

use super::grouping::{groups, names_a_release};
use super::history::{Earlier, Memory};
use super::seen::{CellGroup, package_at_fault};
use super::separation::fits;
use crate::results::{Cause, CellResult, Fact, Facts, Run, RunStart, Verdict, listing};

/// Returns the causes. The cause with the most cells comes first.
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
            since: run.start(),
            command: first.narrowest_command(),
        };
        cause.title = cause.name(run);
        if let Some(since) = cause.earlier_start(run, earlier) {
            cause.since = since.clone();
        }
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

    /// Returns the earlier run in which the cause began, unless the cause is new.
    fn earlier_start<'a>(&self, run: &'a Run, earlier: &Earlier<'a>) -> Option<&'a RunStart> {
        let first = &run.cells[self.cells[0]];
        let failed_alike = |cause: &Self| {
            let its_first = earlier.cells.get(cause.cells[0]);
            its_first.is_none_or(|it| it.failed_outside_tests() == first.failed_outside_tests())
        };
        let mut causes = earlier.causes.iter();
        if let Some(same) = causes.find(|it| it.is_same_as(self) && failed_alike(it)) {
            return Some(&same.since);
        }
        // The cause shows the error of its first cell. If that error is new, the other cells failed for another reason.
        let mut new_failures = run.changes.new_failures.iter();
        if new_failures.any(|it| it.index == Some(self.cells[0])) {
            return None;
        }
        let results = self.cells.iter().map(|index| &run.cells[*index]);
        let old = results.filter(|result| self.could_explain_the_past_of(result, earlier.memory));
        old.filter_map(|result| result.failing_since.as_ref()).min()
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.verdict == other.verdict
            && self.shared == other.shared
            && !self.packages.is_disjoint(&other.packages)
    }

    /// Checks whether the cell already had the blamed dependencies when it failed earlier. If it had other versions of
    /// them, it failed for another reason.
    fn could_explain_the_past_of(&self, result: &CellResult, memory: &Memory) -> bool {
        let is_dependency = |fact: &&Fact| {
            fact.release()
                .is_some_and(|release| release.package != result.cell.package)
        };
        let dependencies = self.shared.iter().filter(is_dependency).cloned().collect();
        let past = memory.own_past(result);
        past.is_none_or(|past| fits(&Fact::of(&past.cell), &dependencies))
    }
}

/// Returns a text such as `CUDA 12.6 or CUDA 12.8 and sm_90`.
fn in_words(facts: &Facts) -> String {
    let facts = Vec::from_iter(facts);
    let questions = facts.chunk_by(|one, next| one.is_alternative_to(next));
    join(questions.map(|answers| join(answers, " or ")), " and ")
}
