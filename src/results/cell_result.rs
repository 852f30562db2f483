//! The result of one cell: its verdict, its tests, and where it came from.

use std::fmt;
use std::path::Path;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::fact::ReleaseId;
use super::failure::{Failure, Phase};
use super::suite::{History, Outcome, Round, Suite, Test};
use super::words::{in_words, tally};
use crate::cuda::Sm;
use crate::gentoo::{Atom, Digest, Version};
use crate::inventory::Stored;
use crate::plan::{Catalog, Cell, Links, Listed};
use crate::spec::Filter;
use crate::sys::child::shell_line;

/// The cell has the rest of an error.
const MAX_ERROR_LINES: usize = 8;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CellResult {
    pub cell: Cell,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    /// It ran with this new release, which is not published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<ReleaseId>,
    /// Releases that the night published though it failed with them, since it failed without them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleared: Vec<ReleaseId>,
    /// Its verdict on each of the run's `nights`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: History<Verdict>,
    /// When the first of the nights started on which it has failed, if that was before this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<String>,
    /// Its build's and its tests'.
    pub seconds: f64,
    /// How long it held a GPU, if it did.
    #[serde(default)]
    pub gpu_seconds: Option<f64>,
    /// It was taken from an earlier run with the same inputs.
    pub reused: bool,
    /// The cell ended at this time, in RFC 3339. Results of release 0.1.0 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<String>,
    pub provenance: Provenance,
    pub notes: Vec<String>,
    /// Relative to the folder of `results.json`.
    pub logs: Vec<String>,
    /// The inventory is in a file of its own, beside the logs.
    #[serde(skip)]
    pub inventory: Stored,
    pub suites: Vec<Suite>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The package is at fault, or one of its dependencies in the overlay.
    Failed,
    /// The machine is at fault, so nothing is known of the package.
    Environment,
    Interrupted,
    /// It installed, and no test ran.
    Built,
    Passed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    pub overlay_commit: Option<String>,
    /// Of all the overlay's generated files.
    pub overlay_digest: Digest,
    /// The ebuild's version, with its revision. Older results have neither this nor `inputs`.
    #[serde(default)]
    pub ebuild: Option<Version>,
    /// Of the ebuild's own inputs.
    #[serde(default)]
    pub inputs: Option<Digest>,
    /// The atoms with which packages of other repositories brought the overlay's packages into the build.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indirect: Vec<Atom>,
    /// The digest of the inputs of every ebuild that matches one of those atoms.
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
    /// The architecture that skip rules saw, if it was overridden.
    pub rules_sm: Option<Sm>,
    /// Only tests that match one of these were run.
    pub filters: Vec<String>,
    pub seed: u32,
    /// Runs this cell again.
    pub command: String,
    /// Of all that can change the result.
    pub fingerprint: Option<Digest>,
}

impl Verdict {
    /// Whether it says something of the package.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::Failed | Self::Built | Self::Passed)
    }
}

impl Provenance {
    pub fn leaves_tests_out(&self) -> bool {
        !self.filters.is_empty() || self.rules_sm.is_some()
    }
}

impl CellResult {
    /// `results` is the folder that the paths of the logs start from.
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

    /// Its cell's name, with what tells it from the published overlay's.
    pub fn label(&self) -> String {
        match &self.candidate {
            Some(release) if release.package != self.cell.package => {
                format!("{} with {release}", self.cell)
            }
            _ => self.cell.to_string(),
        }
    }

    /// A conclusive result says whether the package works. A failed download is not one, since a server may have
    /// its file back tomorrow.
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

    /// Checks whether the cell ran with this ebuild, and with all that it may pull in, as the catalog has them.
    pub fn ran_on(&self, listed: &Listed, catalog: &Catalog) -> bool {
        let from = &self.provenance;
        self.cell.is_of(listed)
            && from.inputs == Some(catalog.inputs(listed))
            && from.indirect_inputs == catalog.inputs_behind(&from.indirect)
    }

    /// Checks whether the cell ran on any ebuild as the catalog has it.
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

    /// No test is to blame, as when it does not compile.
    pub fn failed_outside_tests(&self) -> bool {
        self.verdict == Verdict::Failed && !self.tests().any(|(_, test)| test.outcome.is_failure())
    }

    pub fn ran_all_its_tests(&self) -> bool {
        self.verdict.is_judged()
            && !self.failed_outside_tests()
            && self.provenance.filters.is_empty()
    }

    /// How its tests were chosen, if some were left out.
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
            .filter(|(_, test)| !is_narrow && !passed_alone(test) && !test.is_a_whole_phase());
        match test.and_then(|(_, test)| test.name.parse::<Filter>().ok()) {
            Some(filter) => format!("{command} {}", shell_line([format!("--filter={filter}")])),
            None => command.clone(),
        }
    }

    /// Such as `15 passed, 3 skipped by rule`.
    pub fn tally(&self) -> String {
        tally(self.tests().map(|(_, test)| test.outcome), "no test ran")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, f)
    }
}
