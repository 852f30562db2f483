//! The results that earlier nights had for each cell. A history survives a night on which its cell has no result.

use std::collections::{BTreeMap, BTreeSet};

use crate::gentoo::Version;
use crate::plan::Cell;
use crate::results::{
    Cause, CellResult, History, Lineage, Outcome, Past, ReleaseId, Run, RunStart, Verdict,
};

/// A history keeps this many earlier nights.
const NIGHTS: usize = 14;

/// All that a baseline knows about earlier results, arranged for the next night.
#[derive(Default)]
pub struct Memory {
    nights: Vec<RunStart>,
    /// The cells of the overlay itself.
    lineages: BTreeMap<Lineage, Vec<Past>>,
    /// The cells that ran with a candidate. They are kept apart, because the overlay never had that candidate.
    candidates: BTreeMap<CandidateKey, Vec<Past>>,
}

/// The candidate, with the lineage and the version of the cell that ran with it.
type CandidateKey = (ReleaseId, Lineage, Version);

fn candidate_key(candidate: &ReleaseId, cell: &Cell) -> CandidateKey {
    (candidate.clone(), Lineage::of(cell), cell.full_version())
}

/// The nights before a run. A run with no baseline has none.
pub struct Earlier<'a> {
    pub causes: &'a [Cause],
    pub cells: &'a [CellResult],
    pub memory: &'a Memory,
}

impl Memory {
    pub fn of(baseline: &Run) -> Self {
        let mut nights = baseline.timeline();
        nights.drain(..nights.len().saturating_sub(NIGHTS));
        let mut memory = Self {
            nights,
            ..Self::default()
        };

        for past in &baseline.remembered {
            let past = past.a_night_later(baseline);
            if past.history.iter().any(Option::is_some) {
                memory.pasts(&past.cell, past.candidate.as_ref()).push(past);
            }
        }
        for result in &baseline.cells {
            let pasts = memory.pasts(&result.cell, result.candidate.as_ref());
            let remembered = pasts.iter().position(|past| past.awaits(result));
            let mut past = match remembered {
                Some(place) => pasts.swap_remove(place),
                None => Past::blank(result),
            };
            past.add(result, baseline);
            pasts.push(past);
        }
        memory
    }

    fn pasts(&mut self, cell: &Cell, candidate: Option<&ReleaseId>) -> &mut Vec<Past> {
        match candidate {
            Some(release) => self
                .candidates
                .entry(candidate_key(release, cell))
                .or_default(),
            None => self.lineages.entry(Lineage::of(cell)).or_default(),
        }
    }

    /// Returns the past that the result continues. A cell with a candidate continues only runs with that candidate.
    pub fn own_past(&self, result: &CellResult) -> Option<&Past> {
        let cell = &result.cell;
        let Some(release) = &result.candidate else {
            return self.past_of(cell);
        };
        let pasts = self.candidates.get(&candidate_key(release, cell))?.iter();
        pasts.max_by_key(|past| {
            (
                past.cell.dependencies == cell.dependencies,
                past.last_judged(),
            )
        })
    }

    /// Returns the past of a cell of the overlay. A version that is new tonight continues the version before it.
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
    fn blank(result: &CellResult) -> Self {
        Self {
            cell: result.cell.clone(),
            candidate: result.candidate.clone(),
            history: History::new(),
            history_versions: History::new(),
            failing_since: None,
            tests: BTreeMap::new(),
        }
    }

    fn a_night_later(&self, baseline: &Run) -> Self {
        let mut past = self.clone();
        past.history = extended(&self.history, None, baseline);
        past.history_versions = extended(&self.history_versions, None, baseline);
        for history in past.tests.values_mut().flat_map(BTreeMap::values_mut) {
            *history = extended(history, None, baseline);
        }
        past
    }

    /// Checks whether the baseline remembered this past for the result's cell.
    fn awaits(&self, result: &CellResult) -> bool {
        self.cell == result.cell && !self.ran_last_night()
    }

    fn add(&mut self, result: &CellResult, baseline: &Run) {
        let is_judged = result.verdict.is_judged();
        self.history = extended(&result.history, Some(result.verdict), baseline);
        self.history_versions = extended(&result.history_versions, None, baseline);
        if result.verdict == Verdict::Failed {
            self.failing_since = result.failing_since.clone().or(Some(baseline.start()));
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

    /// Lists, for each night, the version that ran on that night if that is not the version of `cell`.
    fn versions_other_than(&self, cell: &Cell) -> History<Version> {
        let on_night = |(night, verdict): (usize, &Option<Verdict>)| {
            let earlier = self.history_versions.get(night).cloned().flatten();
            let version = earlier.unwrap_or_else(|| self.cell.full_version());
            (verdict.is_some() && version != cell.full_version()).then_some(version)
        };
        self.history.iter().enumerate().map(on_night).collect()
    }

    /// Lists the suites and names of the tests whose latest outcome is a failure.
    fn failing_tests(&self) -> Vec<(String, String)> {
        let mut failing = Vec::new();
        for (suite, tests) in &self.tests {
            for (name, history) in tests {
                if history
                    .iter()
                    .flatten()
                    .last()
                    .is_some_and(|it| it.is_failure())
                {
                    failing.push((suite.clone(), name.clone()));
                }
            }
        }
        failing
    }

    pub fn ran_last_night(&self) -> bool {
        self.history.last().is_some_and(Option::is_some)
    }

    pub fn test(&self, suite: &str, name: &str) -> Option<&History<Outcome>> {
        self.tests.get(suite)?.get(name)
    }

    /// Returns the index of the last night whose verdict says something about the package.
    fn last_judged(&self) -> Option<usize> {
        let is_judged = |verdict: &Option<Verdict>| verdict.is_some_and(Verdict::is_judged);
        self.history.iter().rposition(is_judged)
    }

    /// Checks whether the cell was failing although no test was, as when the package does not compile.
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

    /// Checks whether the result fails in another way than this past did. Either the package has stopped building, or
    /// the package builds again and now fails a test that used to pass.
    fn is_unlike(&self, result: &CellResult) -> bool {
        if self.failed_outside_tests() {
            result.tests().any(|(_, test)| test.has_stopped_passing())
        } else {
            result.failed_outside_tests() && result.is_conclusive()
        }
    }
}

/// Returns a history from the baseline, with `last` added for the baseline's own night.
fn extended<T: Clone>(history: &History<T>, last: Option<T>, baseline: &Run) -> History<T> {
    let mut history = history.clone();
    history.resize(baseline.nights.len(), None);
    history.push(last);
    history.drain(..history.len().saturating_sub(NIGHTS));
    history
}

impl Run {
    /// Gives each cell and test its history, and remembers the histories that tonight's cells do not continue.
    pub(super) fn inherit(&mut self, memory: &Memory) {
        let blank = memory.nights.len();
        self.nights = memory.nights.iter().map(|it| it.time.clone()).collect();
        self.night_names = memory.nights.iter().map(|it| it.night.clone()).collect();
        self.remembered.clear();
        for result in &mut self.cells {
            if result.candidate.is_some() {
                let without_it = memory.past_of(&result.cell);
                result.known_failures = without_it.map(Past::failing_tests).unwrap_or_default();
            }
            let past = memory.own_past(result);
            result.history_versions = past
                .map(|past| past.versions_other_than(&result.cell))
                .unwrap_or_default();
            result.history = past.map_or(vec![None; blank], |past| past.history.clone());
            for suite in &mut result.suites {
                for test in &mut suite.tests {
                    let history = past.and_then(|past| past.test(&suite.name, &test.name));
                    test.history = history.cloned().unwrap_or(vec![None; blank]);
                }
            }
            result.failing_since = past
                .filter(|past| result.verdict == Verdict::Failed && !past.is_unlike(result))
                .and_then(|past| past.failing_since.clone());
            if !result.ran_all_its_tests() {
                self.remembered.extend(past.map(|past| Past {
                    cell: result.cell.clone(),
                    history_versions: result.history_versions.clone(),
                    ..past.clone()
                }));
            }
        }
        let absent = self.absent(memory).into_iter().cloned();
        self.remembered.extend(absent);

        let key = |it: &CellResult| Some(candidate_key(it.candidate.as_ref()?, &it.cell));
        let tonight = BTreeSet::from_iter(self.cells.iter().filter_map(key));
        let untested = memory
            .candidates
            .iter()
            .filter(|(key, _)| !tonight.contains(key));
        self.remembered
            .extend(untested.flat_map(|(_, pasts)| pasts.clone()));
    }

    /// Lists the lineages in which the budget may have left some cells untested.
    pub(super) fn postponed_lineages(&self) -> BTreeSet<Lineage> {
        let postponed = self.postponed.iter().map(|it| &it.cell);
        postponed.chain(&self.optional).map(Lineage::of).collect()
    }

    /// Lists the overlay's pasts that have no cell tonight. If all cells of a lineage have run, then any version
    /// replaces the lineage's other versions.
    pub(super) fn absent<'a>(&self, memory: &'a Memory) -> Vec<&'a Past> {
        let mut tonight = BTreeMap::<_, Vec<_>>::new();
        for CellResult { cell, .. } in self.cells.iter().filter(|it| it.candidate.is_none()) {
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
