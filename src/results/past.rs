//! The history that a run remembers for a cell when the run has no complete result for that cell.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cell_result::Verdict;
use super::fact::ReleaseId;
use super::start::{RunStart, as_failing_since};
use super::suite::{History, Outcome, is_blank};
use crate::gentoo::Version;
use crate::plan::Cell;

/// The results of one cell on the nights before a run. The fields mean what they mean in a `CellResult`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Past {
    pub cell: Cell,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<ReleaseId>,
    pub history: History<Verdict>,
    #[serde(default, skip_serializing_if = "is_blank")]
    pub history_versions: History<Version>,
    #[serde(flatten, with = "as_failing_since")]
    pub failing_since: Option<RunStart>,
    /// The history of each test, by the name of its suite and then by its own name.
    pub tests: BTreeMap<String, BTreeMap<String, History<Outcome>>>,
}
