//! Test runs: the matrix, the containers that its cells run in, and the verdicts.

mod build_log;
mod cache;
mod cell;
mod doctor;
mod engine;
mod evidence;
mod gpu;
mod host;
mod job;
mod portage;
mod run;
mod scheduler;
mod work_dir;

pub use doctor::{Check, examine};
pub use engine::EngineKind;
pub use gpu::devices;
pub use job::{Job, Options, Setup};
pub use run::{Event, Night, RunError};
pub use scheduler::{Scheduler, SlurmGpu, run_assigned};

use crate::sys::FsError;
use crate::sys::child::ChildError;

/// Something about this machine that keeps tests from running.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{problem}{}", remedy.as_ref().map(|remedy| format!("\n{remedy}")).unwrap_or_default())]
pub struct HostError {
    pub problem: String,
    pub remedy: Option<String>,
}

impl HostError {
    fn new(problem: impl ToString, remedy: impl ToString) -> Self {
        Self {
            problem: problem.to_string(),
            remedy: Some(remedy.to_string()),
        }
    }
}

impl From<FsError> for HostError {
    fn from(error: FsError) -> Self {
        Self {
            problem: error.to_string(),
            remedy: None,
        }
    }
}

impl From<ChildError> for HostError {
    fn from(error: ChildError) -> Self {
        Self {
            problem: error.to_string(),
            remedy: None,
        }
    }
}
