//! What `results.json` holds.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Changes;
use crate::cuda::Sm;
use crate::gentoo::{Digest, Version};
use crate::plan::{Cell, CellId};
use crate::text_type::join;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// In RFC 3339.
    pub started: String,
    /// False while it runs, and if it was cut off.
    pub complete: bool,
    /// When each earlier night in the tests' histories started, oldest first.
    pub nights: Vec<String>,
    pub changes: Changes,
    pub cells: Vec<CellResult>,
    /// The cells that could not run, each with its reason.
    pub excluded: Vec<Cell>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CellResult {
    pub cell: Cell,
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub seconds: f64,
    /// It was taken from an earlier run with the same inputs.
    pub reused: bool,
    pub provenance: Provenance,
    pub notes: Vec<String>,
    /// Relative to the folder of `results.json`.
    pub logs: Vec<String>,
    pub suites: Vec<Suite>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The package is at fault.
    Failed,
    /// The machine is at fault, so nothing is known of the package.
    Environment,
    Interrupted,
    /// It installed, and has no tests.
    Built,
    Passed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    /// `preflight`, `resolve`, `fetch`, or an ebuild phase such as `compile`.
    pub phase: String,
    /// The package that failed, which may be a dependency.
    pub package: Option<String>,
    /// The first real error.
    pub message: String,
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

/// A Catch2 binary, or the package's commands.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Suite {
    pub name: String,
    /// A failure that is no single test's.
    pub problem: Option<String>,
    /// Skips that match no test.
    pub stale_skips: Vec<String>,
    pub tests: Vec<Test>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    /// The failure's text, or the reason for a skip.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// How a test that a rule skips did when it was tried all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unskipped: Option<Outcome>,
    /// Its outcome on each of the run's `nights`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Option<Outcome>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    /// It failed, and then passed in a process of its own.
    Flaky,
    Failed,
    Crashed,
    TimedOut,
    SkippedByRule,
    SkippedItself,
    NotRun,
}

impl Outcome {
    pub fn is_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky)
    }

    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Failed | Self::Crashed | Self::TimedOut | Self::NotRun
        )
    }

    pub fn is_skip(self) -> bool {
        matches!(self, Self::SkippedByRule | Self::SkippedItself)
    }
}

impl Verdict {
    /// Whether it says something of the package.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::Failed | Self::Built | Self::Passed)
    }
}

impl Run {
    pub const FORMAT: u32 = 1;

    pub fn new(started: String, excluded: Vec<Cell>) -> Self {
        let (nights, changes, cells) = Default::default();
        Self {
            format: Self::FORMAT,
            started,
            complete: false,
            nights,
            changes,
            cells,
            excluded,
        }
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.cells
            .iter()
            .filter(|cell| cell.verdict == verdict)
            .count()
    }

    /// `Built` means that nothing failed and nothing really passed, which is not green.
    pub fn verdict(&self) -> Verdict {
        use Verdict::*;
        let worst = [Interrupted, Environment, Failed, Passed]
            .into_iter()
            .find(|verdict| self.count(*verdict) > 0);
        if self.complete {
            worst.unwrap_or(Built)
        } else {
            Interrupted
        }
    }

    pub fn headline(&self) -> String {
        let meaning = match self.verdict() {
            Verdict::Passed => "Passed",
            Verdict::Built => "Not green: no test passed",
            Verdict::Failed => "Failed: a package is at fault",
            Verdict::Environment if self.count(Verdict::Failed) > 0 => {
                "Failed: a package and a machine are at fault"
            }
            Verdict::Environment => "Not tested: a machine is at fault",
            Verdict::Interrupted => "Cut off before the end",
        };
        format!(
            "{meaning} ({})",
            tally(self.cells.iter().map(|cell| cell.verdict), "no cell ran")
        )
    }
}

impl Suite {
    /// The name under which a package's commands are gathered.
    pub const COMMANDS: &str = "commands";
}

impl Provenance {
    pub fn leaves_tests_out(&self) -> bool {
        // Older results show these two variables in their command alone.
        let by_variable = ["--env=GPU_TEST_FILTER=", "--env=GPU_TEST_SM="]
            .iter()
            .any(|option| self.command.contains(option));
        !self.filters.is_empty() || self.rules_sm.is_some() || self.inputs.is_none() && by_variable
    }
}

impl CellResult {
    pub fn id(&self) -> CellId {
        let version = self
            .provenance
            .ebuild
            .as_ref()
            .unwrap_or(&self.cell.version);
        CellId::new(&self.cell, version, self.provenance.driver.as_ref())
    }

    pub fn tests(&self) -> impl Iterator<Item = (&Suite, &Test)> {
        self.suites
            .iter()
            .flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)))
    }

    /// Such as `15 passed, 3 skipped by rule`.
    pub fn tally(&self) -> String {
        tally(self.tests().map(|(_, test)| test.outcome), "no tests")
    }
}

fn tally<T: Ord + fmt::Display>(items: impl Iterator<Item = T>, none: &str) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    if counts.is_empty() {
        none.to_owned()
    } else {
        join(
            counts.iter().map(|(item, count)| format!("{count} {item}")),
            ", ",
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = self
            .package
            .as_ref()
            .map(|package| format!(" of {package}"))
            .unwrap_or_default();
        write!(f, "{} phase{of}: {}", self.phase, self.message)
    }
}

fn in_words(value: &impl Serialize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.pad(
        &serde_json::to_string(value)
            .map_err(|_| fmt::Error)?
            .trim_matches('"')
            .replace('-', " "),
    )
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, f)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, f)
    }
}
