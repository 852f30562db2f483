//! A bot's whole job: take new releases, find those that are sound, publish them, and hold the rest.

mod assessment;
mod bench;
mod candidate;
mod coverage;
mod folder;
mod holds;
mod intake;
mod judging;
mod publishing;
mod record;
mod search;
mod second_run;
mod standing;
#[cfg(test)]
mod tests;
mod tonight;
mod variant;
mod work;

pub use bench::Bench;
pub use coverage::Coverage;
pub use folder::Nights;
pub use record::catch_up;
pub use tonight::{Mishap, Tonight};
pub use variant::Variant;
pub use work::Work;

use std::path::PathBuf;

use crate::execute::{HostError, RunError};
use crate::git::GitError;
use crate::project::ProjectError;
use crate::results::LoadError;
use crate::spec::Problems;
use crate::sys::FsError;

#[derive(Debug, thiserror::Error)]
pub enum NightError {
    #[error("another night is at work in {}", .0.display())]
    Busy(PathBuf),
    #[error("the night was interrupted; run it again, and it goes on")]
    Interrupted,
    /// With what each version lacks.
    #[error("{0}")]
    Unproven(String),
    #[error(transparent)]
    Bump(#[from] ProjectError),
    #[error(transparent)]
    Spec(#[from] Problems),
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
