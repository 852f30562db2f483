//! The things that went wrong in a cell, in a form that can be compared between runs and between versions.

use std::collections::BTreeSet;

use crate::gentoo::split_version;
use crate::results::{CellResult, Failure, Outcome, Phase, Verdict};

/// Of several faults, the earlier kinds say more to a reader.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The cell stopped outside its tests. The package is a dependency's name, or `None` for the cell's own.
    Build {
        phase: Phase,
        package: Option<String>,
    },
    Test {
        outcome: Outcome,
        suite: String,
        name: String,
    },
    /// A suite failed in a way that is no single test's, as when its process aborts at exit.
    Suite { suite: String, problem: String },
    /// The test phase failed with this message, and no suite says why.
    Phase(String),
    /// A test skipped itself. This is a fault only in a consumer whose control passes the test.
    Skipped { suite: String, name: String },
}

/// How often a fault showed in the runs of one cell.
#[derive(Clone, Copy)]
pub struct Count {
    pub runs: usize,
    pub seen: usize,
    /// The fault showed in every run, and never went away on a second try.
    pub is_steady: bool,
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Checks whether the cell stopped in another phase than its tests.
pub fn failed_to_build(result: &CellResult) -> bool {
    result.verdict == Verdict::Failed && !result.failed_in_test_phase()
}

/// One run of a cell, with its faults.
pub struct Seen<'a> {
    pub result: &'a CellResult,
    /// These faults did not go away on the runner's second try.
    pub lasting: BTreeSet<Fault>,
    pub flaky: BTreeSet<Fault>,
    /// The suites and names of the tests that passed.
    pub passed: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Seen<'a> {
    pub fn new(result: &'a CellResult) -> Self {
        let passed = result.tests().filter(|(_, test)| test.outcome.is_pass());
        Self {
            result,
            lasting: Fault::lasting_in(result),
            flaky: Fault::flaky_in(result),
            passed: passed
                .map(|(suite, test)| (&*suite.name, &*test.name))
                .collect(),
        }
    }
}

impl Fault {
    fn flaky_in(result: &CellResult) -> BTreeSet<Self> {
        let mut faults = BTreeSet::new();
        for (suite, test) in result.tests().filter(|it| it.1.outcome == Outcome::Flaky) {
            let attempts = test.attempts.iter().map(|attempt| attempt.outcome);
            faults.extend(
                attempts
                    .filter(|it| it.is_failure())
                    .map(|outcome| Self::Test {
                        outcome,
                        suite: suite.name.clone(),
                        name: test.name.clone(),
                    }),
            );
        }
        faults
    }

    fn lasting_in(result: &CellResult) -> BTreeSet<Self> {
        if let Some(failure) = result.failure.as_ref().filter(|_| failed_to_build(result)) {
            let package = failure.package.as_deref().and_then(split_version);
            return BTreeSet::from([Self::Build {
                phase: failure.phase.clone(),
                package: package
                    .map(|(name, _)| name.to_owned())
                    .filter(|it| *it != *result.cell.package),
            }]);
        }
        // Only the phase's error tells one failure of a plain src_test from another.
        let failed = result
            .tests()
            .filter(|(_, test)| test.outcome.is_failure() && !test.is_a_whole_phase());
        let mut faults = BTreeSet::from_iter(failed.map(|(suite, test)| Self::Test {
            outcome: test.outcome,
            suite: suite.name.clone(),
            name: test.name.clone(),
        }));
        for suite in &result.suites {
            faults.extend(suite.problem.as_deref().map(|problem| Self::Suite {
                suite: suite.name.clone(),
                problem: first_line(problem).to_owned(),
            }));
        }
        if result.verdict == Verdict::Failed && (faults.is_empty() || result.provenance.timed_out) {
            faults.insert(Self::Phase(message(result)));
        }
        let skipped = result
            .tests()
            .filter(|it| it.1.outcome == Outcome::SkippedItself);
        faults.extend(skipped.map(|(suite, test)| Self::Skipped {
            suite: suite.name.clone(),
            name: test.name.clone(),
        }));
        faults
    }

    pub fn is_of_the_build(&self) -> bool {
        matches!(self, Self::Build { .. })
    }

    /// A run that failed to build says nothing about a test, so it is not counted for one.
    pub fn count_in(&self, runs: &[Seen<'_>]) -> Count {
        let runs = runs
            .iter()
            .filter(|it| self.is_of_the_build() || !failed_to_build(it.result));
        let lasting = runs.clone().filter(|it| it.lasting.contains(self)).count();
        let flaky = runs.clone().filter(|it| it.flaky.contains(self)).count();
        let total = runs.count();
        Count {
            runs: total,
            seen: lasting + flaky,
            is_steady: total > 0 && lasting == total,
        }
    }

    /// Describes the fault in one line. `result` is one that has it.
    pub fn describe(&self, result: &CellResult) -> String {
        match self {
            Self::Test {
                outcome,
                suite,
                name,
            } => format!("{suite}: {name}: {outcome}"),
            Self::Suite { suite, problem } => format!("{suite}: {problem}"),
            Self::Skipped { suite, name } => format!("{suite}: {name}: it now skips itself"),
            Self::Build { .. } | Self::Phase(_) => {
                let failure = result.failure.as_ref().map(Failure::in_one_line);
                failure.unwrap_or_default()
            }
        }
    }
}

/// Returns the first line of the cell's error. Paths in it have the cell's version, so that is left out.
pub fn message(result: &CellResult) -> String {
    let message = result.failure.as_ref().map_or("", |it| &it.message);
    let [with_revision, without] = [&result.cell.full_version(), &result.cell.version]
        .map(|version| format!("{}-{version}", result.cell.package.name()));
    first_line(message)
        .replace(&with_revision, "")
        .replace(&without, "")
}
