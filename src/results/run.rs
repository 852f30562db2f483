//! What `results.json` holds.

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::cell_result::{CellResult, Verdict};
use super::changes::Changes;
use super::finding::Findings;
use super::night::Night;
use super::past::Past;
use super::postponed::Postponed;
use super::time::now;
use crate::plan::{Cell, Links};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Only `nightly` has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub night: Option<Night>,
    pub format: u32,
    /// In RFC 3339.
    pub started: String,
    /// False while it runs, and if it was cut off.
    pub complete: bool,
    /// It was for the versions that had changed, and there were none.
    #[serde(default)]
    pub nothing_changed: bool,
    /// No test was meant to run.
    #[serde(default)]
    pub build_only: bool,
    /// When each earlier night in the histories started, oldest first.
    pub nights: Vec<String>,
    pub changes: Changes,
    pub cells: Vec<CellResult>,
    /// How each new release differs from the version that it follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Findings>,
    /// Other runs that the gate asked for: updates, a failing cell once more, and cells of the published versions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<CellResult>,
    /// The cells that could not run, each with its reason.
    pub excluded: Vec<Cell>,
    /// The cells that the night's budget did not reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub postponed: Vec<Postponed>,
    /// The cells between the edges of the matrix. One that is missing has not vanished.
    #[serde(skip)]
    pub optional: Vec<Cell>,
    /// The histories that `cells` do not carry on, as those of a host that is broken.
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

    /// Counts the releases that their findings hold.
    pub fn held_by_findings(&self) -> usize {
        self.findings.iter().filter(|it| it.hold()).count()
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
