//! What earlier nights knew of each cell. It outlasts a night on which the cell said nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::plan::Cell;
use crate::results::{Cause, CellResult, History, Lineage, Outcome, Past, Run, Verdict};

/// How many earlier nights a history keeps.
const NIGHTS: usize = 14;

/// A baseline, as the next night sees it.
#[derive(Default)]
pub struct Memory {
    pub nights: Vec<String>,
    pub lineages: BTreeMap<Lineage, Vec<Past>>,
}

/// The nights before a run, which may be none.
pub struct Earlier<'a> {
    pub causes: &'a [Cause],
    pub cells: &'a [CellResult],
    pub memory: &'a Memory,
}

impl Memory {
    pub fn of(baseline: &Run) -> Self {
        let mut nights = baseline.nights.clone();
        nights.push(baseline.started.clone());
        nights.drain(..nights.len().saturating_sub(NIGHTS));
        let mut memory = Self {
            nights,
            lineages: BTreeMap::new(),
        };

        for past in &baseline.remembered {
            let past = past.a_night_later(baseline);
            if past.history.iter().any(Option::is_some) {
                memory.lineage(&past.cell).push(past);
            }
        }
        // What was tried and not published is no part of the overlay's history.
        for result in baseline.cells.iter().filter(|it| it.candidate.is_none()) {
            let lineage = memory.lineage(&result.cell);
            let remembered = lineage.iter().position(|past| past.awaits(result));
            let mut past = match remembered {
                Some(place) => lineage.swap_remove(place),
                None => Past::blank(&result.cell),
            };
            past.add(result, baseline);
            lineage.push(past);
        }
        memory
    }

    fn lineage(&mut self, cell: &Cell) -> &mut Vec<Past> {
        self.lineages.entry(Lineage::of(cell)).or_default()
    }

    /// A version that is new tonight goes on from the one before it.
    pub fn past_of(&self, cell: &Cell) -> Option<&Past> {
        let lineage = self.lineages.get(&Lineage::of(cell))?;
        let earlier = lineage
            .iter()
            .filter(|past| past.cell.full_version() <= cell.full_version());
        earlier.max_by_key(|past| {
            let has_same_dependencies = past.cell.dependencies == cell.dependencies;
            (
                past.cell.full_version(),
                has_same_dependencies,
                past.last_judged(),
            )
        })
    }
}

impl Past {
    fn blank(cell: &Cell) -> Self {
        Self {
            cell: cell.clone(),
            history: History::new(),
            failing_since: None,
            tests: BTreeMap::new(),
        }
    }

    fn a_night_later(&self, baseline: &Run) -> Self {
        let mut past = self.clone();
        past.history = extended(&self.history, None, baseline);
        for history in past.tests.values_mut().flat_map(BTreeMap::values_mut) {
            *history = extended(history, None, baseline);
        }
        past
    }

    /// Whether the baseline remembered it for this cell.
    fn awaits(&self, result: &CellResult) -> bool {
        self.cell == result.cell && !self.ran_last_night()
    }

    fn add(&mut self, result: &CellResult, baseline: &Run) {
        let is_judged = result.verdict.is_judged();
        self.history = extended(&result.history, Some(result.verdict), baseline);
        if result.verdict == Verdict::Failed {
            let since = result.failing_since.as_ref().unwrap_or(&baseline.started);
            self.failing_since = Some(since.clone());
        } else if is_judged {
            self.failing_since = None;
        }
        for (suite, test) in result.tests() {
            let outcome = is_judged.then_some(test.outcome);
            let history = extended(&test.history, outcome, baseline);
            let tests = self.tests.entry(suite.name.clone()).or_default();
            tests.insert(test.name.clone(), history);
        }
    }

    pub fn ran_last_night(&self) -> bool {
        self.history.last().is_some_and(Option::is_some)
    }

    pub fn test(&self, suite: &str, name: &str) -> Option<&History<Outcome>> {
        self.tests.get(suite)?.get(name)
    }

    /// The place in its history of the last verdict that says something of the package.
    fn last_judged(&self) -> Option<usize> {
        let is_judged = |verdict: &Option<Verdict>| verdict.is_some_and(Verdict::is_judged);
        self.history.iter().rposition(is_judged)
    }

    /// It was failing, and no test was to blame, as when it does not compile.
    pub fn failed_outside_tests(&self) -> bool {
        let Some(night) = self.last_judged() else {
            return false;
        };
        let mut histories = self.tests.values().flat_map(BTreeMap::values);
        let failed_then = |history: &History<Outcome>| {
            let outcome = history.get(night).copied().flatten();
            outcome.is_some_and(Outcome::is_failure)
        };
        self.failing_since.is_some() && !histories.any(failed_then)
    }
}

/// A history from the baseline, with the baseline's own night at its end.
fn extended<T: Copy>(history: &History<T>, last: Option<T>, baseline: &Run) -> History<T> {
    let mut history = history.clone();
    history.resize(baseline.nights.len(), None);
    history.push(last);
    history.drain(..history.len().saturating_sub(NIGHTS));
    history
}

impl Run {
    /// Gives each cell and test its history, and remembers what tonight's cells do not carry on.
    pub(super) fn inherit(&mut self, memory: &Memory) {
        let blank = memory.nights.len();
        self.nights = memory.nights.clone();
        self.remembered.clear();
        for result in &mut self.cells {
            let past = memory.past_of(&result.cell);
            result.history = past.map_or(vec![None; blank], |past| past.history.clone());
            result.failing_since = past
                .and_then(|past| past.failing_since.clone())
                .filter(|_| result.verdict == Verdict::Failed);
            for suite in &mut result.suites {
                for test in &mut suite.tests {
                    let history = past.and_then(|past| past.test(&suite.name, &test.name));
                    test.history = history.cloned().unwrap_or(vec![None; blank]);
                }
            }
            if result.candidate.is_none() && !result.ran_all_its_tests() {
                self.remembered.extend(past.map(|past| Past {
                    cell: result.cell.clone(),
                    ..past.clone()
                }));
            }
        }
        let absent = self.absent(memory).into_iter().cloned();
        self.remembered.extend(absent);
    }

    /// Lists the lineages in which some cells wait for a budget.
    pub(super) fn postponed_lineages(&self) -> BTreeSet<Lineage> {
        let postponed = self.postponed.iter().map(|it| &it.cell);
        postponed.chain(&self.optional).map(Lineage::of).collect()
    }

    /// Lists the pasts that have no cell tonight. Where all of a lineage has run, any version stands for the others.
    pub(super) fn absent<'a>(&self, memory: &'a Memory) -> Vec<&'a Past> {
        let mut tonight = BTreeMap::<_, Vec<_>>::new();
        for CellResult { cell, .. } in &self.cells {
            tonight
                .entry(Lineage::of(cell))
                .or_default()
                .push(&cell.version);
        }
        let postponed = self.postponed_lineages();
        let mut absent = Vec::new();
        for (lineage, pasts) in &memory.lineages {
            let is_whole = self.complete && !postponed.contains(lineage);
            let is_present = |past: &Past| {
                let versions = tonight.get(lineage);
                versions.is_some_and(|it| is_whole || it.contains(&&past.cell.version))
            };
            absent.extend(pasts.iter().filter(|past| !is_present(past)));
        }
        absent
    }
}
