//! The things that went wrong in a cell, in a form that can be compared between runs and between versions.
//!
//! A [`Fault`] leaves out details that change from run to run, such as times and the package's version. `excuse.rs`
//! lists the faults of each run, and `case.rs` counts how often each fault appears in a cell and in its control.

use std::collections::BTreeSet;

use crate::gentoo::split_version;
use crate::results::{CellResult, Failure, Outcome, Phase, Verdict};

/// One thing that went wrong in a cell. The variants that are most useful to a reader come first.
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
    /// A test suite failed, and no single test is to blame. For example, the suite's process aborted at exit.
    Suite { suite: String, problem: String },
    /// The test phase failed with this message, and no test suite says why.
    Phase(String),
    /// A test skipped itself. This is a fault only in a consumer whose control passes the test.
    Skipped { suite: String, name: String },
}

/// A count of how often a fault appeared in the runs of one cell.
#[derive(Clone, Copy)]
pub struct Count {
    pub runs: usize,
    pub seen: usize,
    /// True if the fault appeared in every run, and never went away when the test runner retried the test.
    pub is_steady: bool,
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Checks whether the cell failed in a phase other than the test phase.
pub fn failed_to_build(result: &CellResult) -> bool {
    result.verdict == Verdict::Failed && !result.failed_in_test_phase()
}

/// A single run of a cell, with its faults.
pub struct Seen<'a> {
    pub result: &'a CellResult,
    /// The faults that did not go away when the test runner retried the test.
    pub lasting: BTreeSet<Fault>,
    pub flaky: BTreeSet<Fault>,
    /// The suite and the name of each test that passed.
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
        // A plain src_test is not listed as a test, because only the phase's error tells its failures apart.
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

    /// Counts the runs that have this fault. A run that failed to build says nothing about tests, so such a run is
    /// counted only for a fault of the build.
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

    /// Describes the fault in one line. `result` is a run that has the fault.
    pub fn describe(&self, result: &CellResult) -> String {
        match self {
            Self::Test {
                outcome,
                suite,
                name,
            } => format!("{suite}: {name}: {outcome}"),
            Self::Suite { suite, problem } => format!("{suite}: {problem}"),
            Self::Skipped { suite, name } => format!("{suite}: {name}: the test now skips itself"),
            Self::Build { .. } | Self::Phase(_) => {
                let failure = result.failure.as_ref().map(Failure::in_one_line);
                failure.unwrap_or_default()
            }
        }
    }
}

/// Returns the first line of the cell's error, without the package's name and version. Paths in an error contain the
/// version, which would make the same error look different in two versions.
pub fn message(result: &CellResult) -> String {
    let message = result.failure.as_ref().map_or("", |it| &it.message);
    let [with_revision, without] = [&result.cell.full_version(), &result.cell.version]
        .map(|version| format!("{}-{version}", result.cell.package.name()));
    first_line(message)
        .replace(&with_revision, "")
        .replace(&without, "")
}
