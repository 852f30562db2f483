//! The result of one cell: the verdict, the tests, and the machine and settings that produced them.

use std::fmt;
use std::path::Path;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::fact::ReleaseId;
use super::failure::{Failure, Phase};
use super::start::{RunStart, as_failing_since};
use super::suite::{History, Outcome, Round, Suite, Test, is_blank};
use super::words::{in_words, tally};
use crate::cuda::Sm;
use crate::gentoo::{Atom, Digest, Version};
use crate::inventory::Stored;
use crate::plan::{Catalog, Cell, Links, Listed};
use crate::spec::Filter;
use crate::sys::child::shell_line;

/// A cause shows only this many lines of an error. The cell keeps the whole error.
const MAX_ERROR_LINES: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CellResult {
    pub cell: Cell,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    /// The new release that the cell ran with, if that release is not published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<ReleaseId>,
    /// The releases that the night published although the cell failed, because the cell also failed without them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleared: Vec<ReleaseId>,
    /// The cell's verdict on each of the run's `nights`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: History<Verdict>,
    /// A new version continues the history of the version before it. This list names that earlier version for each
    /// night on which it ran in place of the cell's own.
    #[serde(default, skip_serializing_if = "is_blank")]
    pub history_versions: History<Version>,
    /// The suites and names of the tests that failed when the cell last ran without its `candidate`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_failures: Vec<(String, String)>,
    /// The run in which the cell began to fail, if that was an earlier run.
    #[serde(flatten, with = "as_failing_since")]
    pub failing_since: Option<RunStart>,
    /// The time that the build and the tests took together.
    pub seconds: f64,
    /// The time for which the cell occupied a GPU, if it used one.
    #[serde(default)]
    pub gpu_seconds: Option<f64>,
    /// The result was taken from an earlier run that had the same build inputs.
    pub reused: bool,
    /// The time at which the cell ended, in RFC 3339. Results of release 0.1.0 do not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<String>,
    pub provenance: Provenance,
    pub notes: Vec<String>,
    /// The paths of the logs are relative to the folder of `results.json`.
    pub logs: Vec<String>,
    /// The record of installed files is stored in a file of its own, beside the logs.
    #[serde(skip)]
    pub inventory: Stored,
    pub suites: Vec<Suite>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The package, or one of its dependencies in the overlay, is at fault.
    Failed,
    /// The machine is at fault, so nothing is known of the package.
    Environment,
    Interrupted,
    /// The package was installed, and no test ran.
    Built,
    Passed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    pub overlay_commit: Option<String>,
    /// The digest of all the overlay's generated files.
    pub overlay_digest: Digest,
    /// The ebuild's version, with its revision. Older results have neither this field nor `inputs`.
    #[serde(default)]
    pub ebuild: Option<Version>,
    /// The digest of the ebuild's own build inputs.
    #[serde(default)]
    pub inputs: Option<Digest>,
    /// The atoms with which packages of other repositories brought the overlay's packages into the build.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indirect: Vec<Atom>,
    /// The digest of the build inputs of every ebuild that matches an atom in `indirect`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indirect_inputs: Option<Digest>,
    /// The cell's time limit ran out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    pub engine: String,
    pub image: String,
    pub image_id: Option<String>,
    pub host: String,
    pub gpu_name: Option<String>,
    pub driver: Option<Version>,
    /// The GPU architecture that the skip rules used, if the user overrode it.
    pub rules_sm: Option<Sm>,
    /// If there are filters, only the tests that match one of them ran.
    pub filters: Vec<String>,
    pub seed: u32,
    /// The command that runs this cell again.
    pub command: String,
    /// The digest of everything that can change the result.
    pub fingerprint: Option<Digest>,
}

impl Verdict {
    /// Checks whether the verdict says something about the package.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::Failed | Self::Built | Self::Passed)
    }

    /// Returns the words that headlines and the page use for a cell with this verdict.
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Environment => "stopped by a machine fault",
            Self::Interrupted => "cut off",
            Self::Built => "built but not tested",
            Self::Passed => "passed",
        }
    }
}

impl Provenance {
    pub fn leaves_tests_out(&self) -> bool {
        !self.filters.is_empty() || self.rules_sm.is_some()
    }
}

impl CellResult {
    /// Locates the record of installed files. The paths of the logs are relative to the folder `results`.
    pub fn find_inventory(&mut self, results: &Path) {
        if let Some(folder) = self.logs.first().and_then(|log| Path::new(log).parent()) {
            self.inventory = Stored::in_folder(&results.join(folder));
        }
    }

    pub fn tests(&self) -> impl Iterator<Item = (&Suite, &Test)> {
        self.suites
            .iter()
            .flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)))
    }

    /// Returns the cell's name. If the cell ran with a dependency that is not published, the name says so.
    pub fn label(&self) -> String {
        match &self.candidate {
            Some(release) if release.package != self.cell.package => {
                format!("{} with {release}", self.cell)
            }
            _ => self.cell.to_string(),
        }
    }

    /// Checks whether the result says if the package works. A failed download does not, because the server may have
    /// the file again tomorrow.
    pub fn is_conclusive(&self) -> bool {
        self.verdict.is_judged() && !self.stopped_in(&Phase::Fetch)
    }

    /// Checks whether the cell got as far as installing its package, whatever its tests then did.
    pub fn has_installed(&self) -> bool {
        self.verdict.is_judged() && (self.verdict != Verdict::Failed || self.failed_in_test_phase())
    }

    pub fn stopped_in(&self, phase: &Phase) -> bool {
        self.failure.as_ref().is_some_and(|it| it.phase == *phase)
    }

    /// Checks whether the machine could not have run any cell.
    pub fn shows_a_broken_machine(&self) -> bool {
        self.verdict == Verdict::Environment
            && (self.stopped_in(&Phase::Preflight) || self.stopped_in(&Phase::Queue))
    }

    /// Checks whether the cell ran with this ebuild and all its possible dependencies, exactly as the catalog has them.
    pub fn ran_on(&self, listed: &Listed, catalog: &Catalog) -> bool {
        let from = &self.provenance;
        self.cell.is_of(listed)
            && from.inputs == Some(catalog.inputs(listed))
            && from.indirect_inputs == catalog.inputs_behind(&from.indirect)
    }

    /// Checks whether the cell ran on one of the ebuilds that the catalog has now.
    pub fn is_current_in(&self, catalog: &Catalog) -> bool {
        let mut versions = catalog
            .versions_of(&self.cell.package)
            .chain(catalog.foreign());
        versions.any(|listed| self.ran_on(listed, catalog))
    }

    pub fn add_links_to(&self, links: &mut Links) {
        links.add(&self.cell, &self.provenance.indirect);
    }

    pub fn has_a_passing_test(&self) -> bool {
        self.tests().any(|(_, test)| test.outcome.is_pass())
    }

    pub fn failed_in_test_phase(&self) -> bool {
        let is_in_tests = |failure: &Failure| failure.phase == Phase::Test;
        self.verdict == Verdict::Failed && self.failure.as_ref().is_none_or(is_in_tests)
    }

    /// Checks whether the cell failed although no test did, as when the package does not compile.
    pub fn failed_outside_tests(&self) -> bool {
        self.verdict == Verdict::Failed && !self.tests().any(|(_, test)| test.outcome.is_failure())
    }

    pub fn ran_all_its_tests(&self) -> bool {
        self.verdict.is_judged()
            && !self.failed_outside_tests()
            && self.provenance.filters.is_empty()
    }

    /// Says how the cell's tests were chosen, if some were left out.
    pub fn narrowing(&self) -> Option<String> {
        let from = &self.provenance;
        let mut ways = Vec::new();
        if !from.filters.is_empty() {
            ways.push(format!(
                "only tests that match {}",
                from.filters.join(" or ")
            ));
        }
        ways.extend(from.rules_sm.map(|sm| format!("the skip rules of {sm}")));
        (!ways.is_empty()).then(|| ways.join(", and "))
    }

    /// Returns the failed test that says the most. A test that has just begun to fail is preferred to an old failure.
    fn telling_test(&self) -> Option<(&str, &Test)> {
        let failed = self.tests().filter(|(_, test)| {
            self.verdict == Verdict::Failed
                && test.outcome.is_failure()
                && test.outcome != Outcome::NotRun
        });
        let is_old = |(suite, test): &(&Suite, &Test)| match self.candidate {
            Some(_) => self.is_a_known_failure(suite, test),
            None => test.last_outcome().is_some_and(Outcome::is_failure),
        };
        let (suite, test) = failed.min_by_key(is_old)?;
        Some((&suite.name, test))
    }

    /// Checks whether the test also failed when the cell last ran without its candidate.
    pub fn is_a_known_failure(&self, suite: &Suite, test: &Test) -> bool {
        let mut known = self.known_failures.iter();
        known.any(|(its_suite, name)| *its_suite == suite.name && *name == test.name)
    }

    /// Returns the first few lines of the first error.
    pub fn first_error(&self) -> String {
        join(self.whole_first_error().lines().take(MAX_ERROR_LINES), "\n")
    }

    pub fn whole_first_error(&self) -> String {
        let error = match (self.telling_test(), &self.failure) {
            (Some((suite, test)), _) => {
                format!("{suite}: {}: {}\n{}", test.name, test.outcome, test.message)
            }
            (None, Some(failure)) => failure.to_string(),
            (None, None) => self.verdict.to_string(),
        };
        error.trim_end().to_owned()
    }

    /// Returns the command that repeats one failing test. If that test passes when it runs alone, the command repeats
    /// the whole cell.
    pub fn narrowest_command(&self) -> String {
        let command = &self.provenance.command;
        let passed_alone = |test: &Test| {
            let mut attempts = test.attempts.iter();
            attempts.any(|it| it.round == Round::Alone && it.outcome == Outcome::Passed)
        };
        let is_narrow = !self.provenance.filters.is_empty();
        let test = self
            .telling_test()
            .filter(|(_, test)| !is_narrow && !passed_alone(test) && !test.is_a_whole_phase());
        match test.and_then(|(_, test)| test.name.parse::<Filter>().ok()) {
            Some(filter) => format!("{command} {}", shell_line([format!("--filter={filter}")])),
            None => command.clone(),
        }
    }

    /// Returns a text such as `15 passed, 3 skipped by rule`.
    pub fn tally(&self) -> String {
        let outcomes = self.tests().map(|(_, test)| test.outcome);
        tally(outcomes, |outcome| outcome, "no test ran")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, f)
    }
}
