//! What is concluded of one cell.

use crate::results::{Blame, Failure, Phase, Suite, Verdict};

#[derive(Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub failure: Option<Failure>,
    pub notes: Vec<String>,
    pub suites: Vec<Suite>,
    /// The patterns that the runner chose tests by.
    pub filters: Vec<String>,
}

impl Judgement {
    /// For a cell that the machine kept from leaving any evidence.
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
