//! A cell's verdict, with the failure, the notes and the test outcomes that explain it.

use crate::results::{Blame, Failure, Phase, Suite, Verdict};

#[derive(Debug)]
pub struct CellVerdict {
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub notes: Vec<String>,
    pub suites: Vec<Suite>,
    /// The patterns by which the test runner selected tests.
    pub filters: Vec<String>,
}

impl CellVerdict {
    /// Returns the verdict for a cell that left no evidence because of a fault of the machine.
    pub fn machine_fault(phase: Phase, message: impl ToString) -> Self {
        Self::stopped(Failure {
            phase,
            package: None,
            blame: Some(Blame::Environment),
            message: message.to_string(),
        })
    }

    pub fn never_started() -> Self {
        Self::stopped(Failure {
            phase: Phase::Queue,
            package: None,
            blame: None,
            message: "the run was interrupted before this cell".to_owned(),
        })
    }

    pub(super) fn stopped(failure: Failure) -> Self {
        let verdict = match failure.blame {
            Some(Blame::Package | Blame::Dependency) => Verdict::Failed,
            Some(Blame::Environment) => Verdict::Environment,
            None => Verdict::Interrupted,
        };
        Self {
            failure: Some(failure),
            ..Self::plain(verdict)
        }
    }

    pub(super) fn plain(verdict: Verdict) -> Self {
        Self {
            verdict,
            failure: None,
            notes: Vec::new(),
            suites: Vec::new(),
            filters: Vec::new(),
        }
    }
}
