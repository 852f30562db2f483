//! A night is a bot's whole job: take new releases, find those that pass the gate, publish them, and hold the rest.
//!
//! | Module | Job |
//! | --- | --- |
//! | `steps` | Runs the night from top to bottom. Start reading here |
//! | `intake`, `candidate` | Collect the candidates |
//! | `search`, `relations` | Find the candidates that pass the gate together |
//! | `bench`, `wants`, `updates` | Make the runs that the gate needs, and keep the results |
//! | `coverage`, `lab` | Plan the cells, and run them |
//! | `choice`, `holds`, `record` | Turn the search's answer into locks and holds, and commit them |
//! | `review` | Puts releases on branches, for a person to merge |
//! | `budget` | Spends the remaining time on optional cells |
//! | `tonight`, `folder`, `news`, `shown`, `notice` | Store and report what happened |

mod bench;
mod budget;
#[cfg(test)]
mod budget_tests;
mod candidate;
mod choice;
mod coverage;
mod folder;
mod held;
mod holds;
mod intake;
mod lab;
mod news;
mod notice;
mod record;
mod relations;
mod review;
mod search;
mod shown;
mod steps;
mod tonight;
mod updates;
mod wants;
#[cfg(test)]
mod worlds;

pub use bench::Bench;
pub use coverage::{Coverage, Wishes};
pub use folder::Tries;
pub use lab::Machines;
pub use notice::Notifier;
pub use steps::{Ended, Orders, run};

use std::path::PathBuf;

use crate::execute::{HostError, RunError};
use crate::gate::Decision;
use crate::git::GitError;
use crate::plan::SelectionError;
use crate::project::ProjectError;
use crate::results::LoadError;
use crate::spec::Problems;
use crate::sys::FsError;
use crate::sys::child::ChildError;

#[derive(Debug, thiserror::Error)]
pub enum NightError {
    #[error("another night is already running in {}", .0.display())]
    Busy(PathBuf),
    #[error("the night was interrupted; run `nightly` again to continue it")]
    Interrupted,
    #[error(
        "GPU_TEST_FILTER and GPU_TEST_SM leave tests out, so the gate would accept none of the night's results; unset them"
    )]
    LeavesTestsOut,
    #[error("{0}\nFix `test.consumers` in specs/overlay.yaml.")]
    UnknownConsumer(String),
    #[error(transparent)]
    Notify(ChildError),
    #[error("{0}")]
    Refused(Decision),
    #[error(
        "{0}\nThe branch is new, so every version needs a passing result. To start from the overlay as it is, \
         run `nvoverlay publish` once."
    )]
    RefusedAtFirst(Decision),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error(transparent)]
    Spec(#[from] Problems),
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Fs(#[from] FsError),
}
