//! The exit codes, and the code that each kind of error gets.

use std::fmt::Display;

use itertools::join;
use serde::Serialize;

use crate::bump::BumpError;
use crate::execute::{HostError, RunError};
use crate::fetch::FetchError;
use crate::git::GitError;
use crate::night::NightError;
use crate::overlay::ScanError;
use crate::overlay::StateError;
use crate::plan::SelectionError;
use crate::project::ProjectError;
use crate::results::{LoadError, Run, Trouble, TroubleKind, Verdict};
use crate::spec::{Problem, Problems};
use crate::sys::FsError;
use crate::sys::child::ChildError;
use crate::text_type::count;
use crate::upstream::FeedError;

/// The program's exit code. When several things go wrong in one run, the highest code is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    Fine = 0,
    Finding = 1,
    Input = 2,
    Environment = 3,
}

#[derive(Debug, Clone, Serialize)]
pub struct CommandError {
    #[serde(rename = "kind")]
    pub exit: Exit,
    pub message: String,
    /// The places in the project's files that caused the error.
    pub problems: Vec<Problem>,
}

impl Exit {
    pub fn because(self, message: impl Display) -> CommandError {
        CommandError {
            exit: self,
            message: message.to_string(),
            problems: Vec::new(),
        }
    }
}

impl From<&Run> for Exit {
    fn from(run: &Run) -> Self {
        let of_cells = match run.verdict() {
            Verdict::Passed => Self::Fine,
            Verdict::Built if run.is_built_as_asked() => Self::Fine,
            Verdict::Failed | Verdict::Built => Self::Finding,
            Verdict::Environment | Verdict::Interrupted => Self::Environment,
        };
        let of_cells = match run.held_by_findings() {
            0 => of_cells,
            _ => of_cells.max(Self::Finding),
        };
        let Some(night) = run.night.as_ref().filter(|night| night.needs_attention()) else {
            return of_cells;
        };
        let of_troubles = night.troubles.iter().map(|it| Self::from(it.kind)).max();
        match of_troubles {
            // An error stopped the night early, so that error decides the exit code, and the unfinished cells do not.
            Some(exit) if !run.complete => exit,
            _ => of_cells.max(of_troubles.unwrap_or(Self::Finding)),
        }
    }
}

impl From<TroubleKind> for Exit {
    fn from(kind: TroubleKind) -> Self {
        match kind {
            TroubleKind::Finding => Self::Finding,
            TroubleKind::Input => Self::Input,
            TroubleKind::Environment => Self::Environment,
        }
    }
}

impl From<CommandError> for Trouble {
    fn from(error: CommandError) -> Self {
        let kind = match error.exit {
            Exit::Fine | Exit::Finding => TroubleKind::Finding,
            Exit::Input => TroubleKind::Input,
            Exit::Environment => TroubleKind::Environment,
        };
        let message = match error.problems.as_slice() {
            [] => error.message,
            problems => anstream::adapter::strip_str(&join(problems, "\n")).to_string(),
        };
        Self { kind, message }
    }
}

impl From<NightError> for CommandError {
    fn from(error: NightError) -> Self {
        match error {
            NightError::Busy(_) | NightError::Interrupted | NightError::Notify(_) => {
                Exit::Environment.because(error)
            }
            NightError::LeavesTestsOut | NightError::UnknownConsumer(_) => {
                Exit::Input.because(error)
            }
            NightError::Refused(_) | NightError::RefusedAtFirst(_) => Exit::Finding.because(error),
            NightError::Selection(error) => error.into(),
            NightError::Project(error) => error.into(),
            NightError::Spec(error) => error.into(),
            NightError::Git(error) => error.into(),
            NightError::Host(error) => error.into(),
            NightError::Run(error) => error.into(),
            NightError::Load(error) => error.into(),
            NightError::Fs(error) => error.into(),
        }
    }
}

impl From<Problems> for CommandError {
    fn from(Problems(problems): Problems) -> Self {
        let message = format!("{} in the input", count(problems.len(), "problem"));
        Self {
            exit: Exit::Input,
            message,
            problems,
        }
    }
}

impl From<Problem> for CommandError {
    fn from(problem: Problem) -> Self {
        Problems::from(problem).into()
    }
}

impl From<StateError> for CommandError {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Busy(_) => Exit::Environment.because(error),
            StateError::Fs(error) => error.into(),
        }
    }
}

impl From<LoadError> for CommandError {
    fn from(error: LoadError) -> Self {
        Exit::Input.because(error)
    }
}

impl From<HostError> for CommandError {
    fn from(error: HostError) -> Self {
        Exit::Environment.because(error)
    }
}

impl From<ChildError> for CommandError {
    fn from(error: ChildError) -> Self {
        Exit::Environment.because(error)
    }
}

impl From<SelectionError> for CommandError {
    fn from(error: SelectionError) -> Self {
        match error {
            SelectionError::NoPackage(problem) => problem.into(),
            error => Exit::Input.because(error),
        }
    }
}

impl From<RunError> for CommandError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Foreign(_) => Exit::Input.because(error),
            RunError::Busy(_) | RunError::Fs(_) => Exit::Environment.because(error),
        }
    }
}

impl From<FsError> for CommandError {
    fn from(error: FsError) -> Self {
        of_fs(&error).because(error)
    }
}

impl From<FetchError> for CommandError {
    fn from(error: FetchError) -> Self {
        of_fetch(&error).because(error)
    }
}

impl From<GitError> for CommandError {
    fn from(error: GitError) -> Self {
        of_git(&error).because(error)
    }
}

impl From<BumpError> for CommandError {
    fn from(error: BumpError) -> Self {
        ProjectError::from(error).into()
    }
}

impl From<ProjectError> for CommandError {
    fn from(error: ProjectError) -> Self {
        Self::from(&error)
    }
}

impl From<&ProjectError> for CommandError {
    fn from(error: &ProjectError) -> Self {
        let exit = match error {
            ProjectError::Shared(error) => return Self::from(error.as_ref()),
            ProjectError::Spec(Problems(problems))
            | ProjectError::Bump(BumpError::Spec(Problems(problems))) => {
                return Problems(problems.clone()).into();
            }
            ProjectError::Bump(BumpError::Fetch(error)) => of_fetch(error),
            ProjectError::Bump(BumpError::Feed(error)) => of_feed(error),
            ProjectError::Git(error) => of_git(error),
            ProjectError::Fs(error) => of_fs(error),
            ProjectError::Host(_) => Exit::Environment,
            ProjectError::BadArgument(_) => Exit::Input,
            ProjectError::Bump(BumpError::Changed { .. } | BumpError::Disputed { .. })
            | ProjectError::HandEdited(_)
            | ProjectError::Dangling(_)
            | ProjectError::Stranded(_)
            | ProjectError::NotReady(_)
            | ProjectError::NeedsRevision(_) => Exit::Finding,
        };
        exit.because(error)
    }
}

fn of_fs(error: &FsError) -> Exit {
    if error.is_bad_input() {
        Exit::Input
    } else {
        Exit::Environment
    }
}

fn of_fetch(error: &FetchError) -> Exit {
    match error {
        FetchError::Mismatch { .. } => Exit::Finding,
        _ => Exit::Environment,
    }
}

fn of_feed(error: &FeedError) -> Exit {
    match error {
        FeedError::Fetch(error) => of_fetch(error),
        FeedError::Unusable { .. }
        | FeedError::Empty { .. }
        | FeedError::NoReleases(_)
        | FeedError::Refused { .. }
        | FeedError::NoIndex
        | FeedError::Unlisted(_)
        | FeedError::NoArchive(_) => Exit::Environment,
        FeedError::NoSuchRelease(_) | FeedError::Misfit { .. } => Exit::Input,
    }
}

fn of_git(error: &GitError) -> Exit {
    match error {
        GitError::NoRepository(_) | GitError::Refused(_) => Exit::Input,
        GitError::Signing(_) | GitError::Library(_) | GitError::Program(_) | GitError::Fs(_) => {
            Exit::Environment
        }
    }
}

impl From<ScanError> for CommandError {
    fn from(error: ScanError) -> Self {
        Exit::Environment.because(error)
    }
}
