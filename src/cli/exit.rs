//! Exit codes, and which one each kind of error gets.

use std::fmt::Display;

use serde::Serialize;

use crate::bump::BumpError;
use crate::execute::{HostError, RunError};
use crate::fetch::FetchError;
use crate::git::GitError;
use crate::overlay::StateError;
use crate::report::{LoadError, Run, Verdict};
use crate::spec::{Problem, Problems};
use crate::sys::FsError;
use crate::sys::child::ChildError;
use crate::text_type::count;
use crate::upstream::FeedError;

/// When several things go wrong in one run, the highest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Fine = 0,
    Finding = 1,
    Input = 2,
    Environment = 3,
}

#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    #[serde(rename = "kind")]
    pub exit: Exit,
    pub message: String,
    /// The places in the project's files that are at fault.
    pub problems: Vec<Problem>,
}

impl Exit {
    pub fn because(self, message: impl Display) -> Failure {
        Failure {
            exit: self,
            message: message.to_string(),
            problems: Vec::new(),
        }
    }
}

impl From<&Run> for Exit {
    fn from(run: &Run) -> Self {
        match run.verdict() {
            Verdict::Passed => Self::Fine,
            Verdict::Built if run.is_built_as_asked() => Self::Fine,
            Verdict::Failed | Verdict::Built => Self::Finding,
            Verdict::Environment | Verdict::Interrupted => Self::Environment,
        }
    }
}

impl From<Problems> for Failure {
    fn from(Problems(problems): Problems) -> Self {
        let message = format!("{} in the input", count(problems.len(), "problem"));
        Self {
            exit: Exit::Input,
            message,
            problems,
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Problems::from(problem).into()
    }
}

impl From<FsError> for Failure {
    fn from(error: FsError) -> Self {
        if error.is_bad_input() {
            Exit::Input
        } else {
            Exit::Environment
        }
        .because(error)
    }
}

impl From<FetchError> for Failure {
    fn from(error: FetchError) -> Self {
        if matches!(error, FetchError::Mismatch { .. }) {
            Exit::Finding
        } else {
            Exit::Environment
        }
        .because(error)
    }
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        match error {
            GitError::NoRepository(_) | GitError::Refused(_) => Exit::Input.because(error),
            GitError::Signing(_) | GitError::Library(_) | GitError::Fs(_) => {
                Exit::Environment.because(error)
            }
        }
    }
}

impl From<BumpError> for Failure {
    fn from(error: BumpError) -> Self {
        match error {
            BumpError::Spec(problems) => problems.into(),
            BumpError::Fetch(error) | BumpError::Feed(FeedError::Fetch(error)) => error.into(),
            BumpError::Feed(FeedError::Unusable { .. } | FeedError::NoArchive(_)) => {
                Exit::Environment.because(error)
            }
            BumpError::Feed(FeedError::NoSuchRelease(_) | FeedError::Misfit { .. }) => {
                Exit::Input.because(error)
            }
            BumpError::Git(error) => error.into(),
            BumpError::Fs(error) => error.into(),
            BumpError::Changed { .. }
            | BumpError::Disputed { .. }
            | BumpError::HandEdited(_)
            | BumpError::Dangling(_)
            | BumpError::NeedsRevision(_) => Exit::Finding.because(error),
        }
    }
}

impl From<StateError> for Failure {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Busy(_) => Exit::Environment.because(error),
            StateError::Fs(error) => error.into(),
        }
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        if matches!(error, RunError::Foreign(_)) {
            Exit::Input
        } else {
            Exit::Environment
        }
        .because(error)
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        Exit::Input.because(error)
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Exit::Environment.because(error)
    }
}

impl From<ChildError> for Failure {
    fn from(error: ChildError) -> Self {
        Exit::Environment.because(error)
    }
}
