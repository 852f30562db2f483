//! The contents of `results.json`.

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::cell_result::{CellResult, Verdict};
use super::changes::Changes;
use super::finding::Findings;
use super::held::Held;
use super::night::Night;
use super::past::Past;
use super::postponed::Postponed;
use super::start::RunStart;
use super::suite::{History, is_blank};
use super::time::now;
use crate::plan::{Cell, Links};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Only a run of `nvoverlay nightly` has a night.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub night: Option<Night>,
    pub format: u32,
    /// The time at which the run started, in RFC 3339.
    pub started: String,
    /// A run is not complete while it is running, or if it was cut off.
    pub complete: bool,
    /// The user asked to test the versions that had changed, and no version had.
    #[serde(default)]
    pub nothing_changed: bool,
    /// The user asked for builds only, so no test was meant to run.
    #[serde(default)]
    pub build_only: bool,
    /// The time at which each earlier night in the histories started. The oldest night comes first.
    pub nights: Vec<String>,
    /// The name of each of those nights. A run of `nvoverlay test` has no name.
    #[serde(default, skip_serializing_if = "is_blank")]
    pub night_names: History<String>,
    pub changes: Changes,
    pub cells: Vec<CellResult>,
    /// The ways in which each new release differs from the version that it follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Findings>,
    /// The other results that the gate asked for: update tests, repeats of failing cells, and controls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<CellResult>,
    /// The cells that could not run, each with its reason.
    pub excluded: Vec<Cell>,
    /// The cells that the night's budget did not reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub postponed: Vec<Postponed>,
    /// The cells between the oldest and the newest CUDA release. If such a cell did not run, it has not vanished.
    #[serde(skip)]
    pub optional: Vec<Cell>,
    /// The histories that no entry of `cells` continues, such as the histories of a broken host or a held release.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remembered: Vec<Past>,
}

impl Run {
    pub const FORMAT: u32 = 1;

    pub fn starting_now(excluded: Vec<Cell>) -> Self {
        Self {
            causes: Vec::new(),
            night: None,
            format: Self::FORMAT,
            started: now(),
            complete: false,
            nothing_changed: false,
            build_only: false,
            nights: Vec::new(),
            night_names: Vec::new(),
            changes: Changes::default(),
            cells: Vec::new(),
            findings: Vec::new(),
            controls: Vec::new(),
            excluded,
            postponed: Vec::new(),
            optional: Vec::new(),
            remembered: Vec::new(),
        }
    }

    pub fn start(&self) -> RunStart {
        RunStart {
            time: self.started.clone(),
            night: self.night.as_ref().map(|night| night.name.clone()),
        }
    }

    /// Checks whether `start` is the start of this run. Two nights can start in one second, so a name decides.
    pub fn began_with(&self, start: &RunStart) -> bool {
        match (&start.night, &self.night) {
            (Some(name), Some(night)) => *name == night.name,
            _ => start.time == self.started,
        }
    }

    /// Lists the runs that the histories cover, oldest first. The last one is this run.
    pub fn timeline(&self) -> Vec<RunStart> {
        let earlier = self
            .nights
            .iter()
            .enumerate()
            .map(|(index, time)| RunStart {
                time: time.clone(),
                night: self.night_names.get(index).cloned().flatten(),
            });
        earlier.chain([self.start()]).collect()
    }

    /// Returns the hold of the candidate that the cell ran with, if that candidate is held.
    pub fn hold_behind(&self, result: &CellResult) -> Option<&Held> {
        self.night.as_ref()?.hold_of(result.candidate.as_ref()?)
    }

    pub fn cells_and_controls(&self) -> impl Iterator<Item = &CellResult> + Clone {
        self.cells.iter().chain(&self.controls)
    }

    /// Collects what these runs have found out about dependencies through other repositories.
    pub fn links<'a>(runs: impl IntoIterator<Item = &'a Self>) -> Links {
        let mut links = Links::default();
        for result in runs.into_iter().flat_map(Self::cells_and_controls) {
            result.add_links_to(&mut links);
        }
        links
    }

    /// Counts the releases that are held because of their findings.
    pub fn held_by_findings(&self) -> usize {
        self.findings.iter().filter(|it| it.hold()).count()
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.cells
            .iter()
            .filter(|cell| cell.verdict == verdict)
            .count()
    }

    /// Returns the verdict of the whole run. `Built` means that nothing failed and no test passed, which is not green.
    pub fn verdict(&self) -> Verdict {
        use Verdict::*;
        let worst = [Interrupted, Environment, Failed, Passed]
            .into_iter()
            .find(|verdict| self.count(*verdict) > 0);
        match worst {
            _ if !self.complete => Interrupted,
            Some(worst) => worst,
            None if self.nothing_changed => Passed,
            None => Built,
        }
    }

    pub fn is_built_as_asked(&self) -> bool {
        self.build_only && self.verdict() == Verdict::Built && !self.cells.is_empty()
    }
}
