//! What a run remembers of a cell that it has no result for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cell_result::Verdict;
use super::suite::{History, Outcome};
use crate::plan::Cell;

/// One cell on the nights before a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Past {
    pub cell: Cell,
    pub history: History<Verdict>,
    pub failing_since: Option<String>,
    /// By suite and name.
    pub tests: BTreeMap<String, BTreeMap<String, History<Outcome>>>,
}
