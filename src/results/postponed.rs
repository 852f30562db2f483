//! The cells that a night's budget did not reach.

use serde::{Deserialize, Serialize};

use super::cell_result::Verdict;
use crate::plan::Cell;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Postponed {
    pub cell: Cell,
    /// A cell that no night has tested has no last result.
    pub last: Option<LastResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastResult {
    pub verdict: Verdict,
    pub finished: String,
}

impl Postponed {
    pub(super) fn has_failed(&self) -> bool {
        self.last
            .as_ref()
            .is_some_and(|it| it.verdict == Verdict::Failed)
    }
}
