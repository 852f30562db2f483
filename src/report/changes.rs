//! What a maintainer should look at: differences from a baseline, and skip lists that are no longer true.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::suggestions::{Suggestion, suggestions};
use super::{CellResult, Outcome, Run, Test, Verdict};

use crate::text_type::join;

/// How many earlier nights a test's history keeps.
const NIGHTS: usize = 14;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub new_failures: Vec<Change>,
    pub fixed: Vec<Change>,
    pub flaky: Vec<Change>,
    pub vanished: Vec<Change>,
    pub newly_skipped: Vec<Change>,
    /// Skips that match no test.
    pub stale_skips: Vec<Change>,
    /// Skipped tests that passed when they were tried.
    pub needless_skips: Vec<Change>,
    pub suggested_skips: Vec<Suggestion>,
}

/// A test or, with no suite, a whole cell.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub cell: String,
    pub suite: Option<String>,
    pub test: Option<String>,
}

impl Changes {
    /// The lists that have something in them, each with its title.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[Change])> {
        let all = [
            ("New failures", &self.new_failures),
            ("Fixed", &self.fixed),
            ("Flaky", &self.flaky),
            ("Vanished", &self.vanished),
            ("Newly skipped", &self.newly_skipped),
            ("Skips that match no test", &self.stale_skips),
            ("Skipped tests that pass", &self.needless_skips),
        ];
        all.into_iter()
            .filter(|(_, changes)| !changes.is_empty())
            .map(|(title, changes)| (title, changes.as_slice()))
    }
}

impl Change {
    fn new(cell: &CellResult, test: Option<(&str, &str)>) -> Self {
        let (suite, test) = test
            .map(|(suite, test)| (suite.to_owned(), test.to_owned()))
            .unzip();
        Self {
            cell: cell.cell.to_string(),
            suite,
            test,
        }
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&join(
            [Some(&self.cell), self.suite.as_ref(), self.test.as_ref()]
                .into_iter()
                .flatten(),
            ": ",
        ))
    }
}

impl Run {
    /// Fills in `changes` and, with a baseline, each test's history.
    pub fn analyse(&mut self, baseline: Option<&Self>) {
        if let Some(baseline) = baseline {
            self.changes = Changes::default();
            self.compare(baseline);
        }
        let (mut flaky, mut stale, mut needless) = (Vec::new(), Vec::new(), Vec::new());
        for cell in self.cells.iter().filter(|cell| cell.verdict.is_judged()) {
            for suite in &cell.suites {
                let change = |name: &str| Change::new(cell, Some((&suite.name, name)));
                let those = |holds: fn(&Test) -> bool| {
                    suite
                        .tests
                        .iter()
                        .filter(move |test| holds(test))
                        .map(|test| change(&test.name))
                };
                flaky.extend(those(|test| test.outcome == Outcome::Flaky));
                needless.extend(those(|test| test.unskipped == Some(Outcome::Passed)));
                stale.extend(suite.stale_skips.iter().map(|name| change(name)));
            }
        }
        let changes = &mut self.changes;
        (changes.flaky, changes.stale_skips, changes.needless_skips) = (flaky, stale, needless);
        changes.suggested_skips = suggestions(&self.cells);
    }

    fn compare(&mut self, baseline: &Self) {
        let forgotten = (baseline.nights.len() + 1).saturating_sub(NIGHTS);
        self.nights = baseline
            .nights
            .iter()
            .chain([&baseline.started])
            .skip(forgotten)
            .cloned()
            .collect();
        let line = |result: &CellResult| {
            let cell = &result.cell;
            (
                cell.package.clone(),
                cell.cuda.clone(),
                cell.flags.clone(),
                cell.gpu,
            )
        };
        let mut earlier = BTreeMap::<_, Vec<_>>::new();
        baseline
            .cells
            .iter()
            .for_each(|cell| earlier.entry(line(cell)).or_default().push(cell));

        for cell in &mut self.cells {
            // A version that is new tonight is held against the one before it.
            let candidates = earlier
                .get(&line(cell))
                .into_iter()
                .flatten()
                .filter(|old| old.cell.version <= cell.cell.version);
            let old = candidates
                .max_by_key(|old| (&old.cell.version, old.verdict.is_judged()))
                .copied();
            let mut old_tests: HashMap<_, _> = old
                .iter()
                .flat_map(|old| old.tests())
                .map(|(suite, test)| ((&*suite.name, &*test.name), test))
                .collect();
            let old_judged = old.is_some_and(|old| old.verdict.is_judged());
            let (label, judged) = (Change::new(cell, None), cell.verdict.is_judged());

            for suite in &mut cell.suites {
                for test in &mut suite.tests {
                    let old = old_tests.get(&(&*suite.name, &*test.name));
                    let mut history = old.map(|old| old.history.clone()).unwrap_or_default();
                    history.resize(baseline.nights.len(), None);
                    history.push(old.filter(|_| old_judged).map(|old| old.outcome));
                    test.history = history.split_off(forgotten);

                    let list = match (
                        test.history.iter().rev().find_map(|outcome| *outcome),
                        test.outcome,
                    ) {
                        _ if !judged => continue,
                        (before, now)
                            if now.is_failure() && !before.is_some_and(Outcome::is_failure) =>
                        {
                            &mut self.changes.new_failures
                        }
                        (Some(before), now) if before.is_failure() && now == Outcome::Passed => {
                            &mut self.changes.fixed
                        }
                        (Some(before), now) if !before.is_skip() && now.is_skip() => {
                            &mut self.changes.newly_skipped
                        }
                        _ => continue,
                    };
                    list.push(Change {
                        suite: Some(suite.name.clone()),
                        test: Some(test.name.clone()),
                        ..label.clone()
                    });
                }
            }

            match (
                old.is_some_and(fails_outside_tests),
                fails_outside_tests(cell),
            ) {
                (false, true) => self.changes.new_failures.push(label),
                (true, false) if judged => self.changes.fixed.push(label),
                _ => {}
            }
            if judged && !fails_outside_tests(cell) && cell.provenance.filters.is_empty() {
                let present: BTreeSet<_> = cell
                    .tests()
                    .map(|(suite, test)| (&*suite.name, &*test.name))
                    .collect();
                old_tests.retain(|key, _| !present.contains(key));
                let gone: BTreeSet<_> = old_tests.into_keys().collect();
                self.changes
                    .vanished
                    .extend(gone.into_iter().map(|key| Change::new(cell, Some(key))));
            }
        }

        let tonight: BTreeSet<_> = self.cells.iter().map(line).collect();
        let gone = baseline
            .cells
            .iter()
            .filter(|old| !tonight.contains(&line(old)));
        self.changes
            .vanished
            .extend(gone.map(|old| Change::new(old, None)));
    }
}

fn fails_outside_tests(cell: &CellResult) -> bool {
    cell.verdict == Verdict::Failed && !cell.tests().any(|(_, test)| test.outcome.is_failure())
}
