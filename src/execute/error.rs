//! The error type for a machine that cannot run tests.

use serde::{Deserialize, Serialize};

use crate::sys::FsError;
use crate::sys::child::ChildError;

/// A problem of this machine that stops tests from running, with a remedy if one is known.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[error("{problem}{}", remedy.as_ref().map(|remedy| format!("\n{remedy}")).unwrap_or_default())]
pub struct HostError {
    pub problem: String,
    pub remedy: Option<String>,
}

impl HostError {
    pub fn plain(problem: impl ToString) -> Self {
        Self {
            problem: problem.to_string(),
            remedy: None,
        }
    }

    pub fn new(problem: impl ToString, remedy: impl ToString) -> Self {
        Self {
            problem: problem.to_string(),
            remedy: Some(remedy.to_string()),
        }
    }
}

impl From<FsError> for HostError {
    fn from(error: FsError) -> Self {
        Self::plain(error)
    }
}

impl From<ChildError> for HostError {
    fn from(error: ChildError) -> Self {
        Self::plain(error)
    }
}
