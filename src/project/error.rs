//! The reasons why a project cannot be changed as asked.

use std::sync::Arc;

use itertools::join;

use super::dangling::Dangling;
use crate::bump::BumpError;
use crate::execute::HostError;
use crate::follow::FollowError;
use crate::git::GitError;
use crate::plan::Stranded;
use crate::spec::{Problem, Problems};
use crate::sys::FsError;

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error(transparent)]
    Spec(#[from] Problems),
    #[error(transparent)]
    Bump(#[from] BumpError),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(
        "these files were not written by nvoverlay, or were edited after it wrote them:\n  {}\n\
         Move the change into the spec, or discard it with `nvoverlay generate --force`",
        join(.0, "\n  ")
    )]
    HandEdited(Vec<String>),
    #[error(
        "this command changes what committed ebuilds install, or depend on at run time:\n  {}\n\
         Run again with --revbump, so that users get the change as a new revision, or with --in-place to keep the revision",
        join(.0, "\n  ")
    )]
    NeedsRevision(Vec<String>),
    #[error(
        "this command removes a package that others need:\n  {}\n\
         If the package has moved, put its old name under `moved-from` in its new spec, and change these dependencies. \
         If another repository has the package, remove its spec and run `nvoverlay generate --force`",
        join(.0, "\n  ")
    )]
    Dangling(Vec<Dangling>),
    #[error(
        "these ebuilds could no longer be installed:\n  {}\nDrop them too, or change what they need",
        join(.0, "\n  ")
    )]
    Stranded(Vec<Stranded>),
    /// The project is not ready for the command. The message says what to do first.
    #[error("{0}")]
    NotReady(String),
    /// An argument is wrong. The message says what to type instead.
    #[error("{0}")]
    BadArgument(String),
    /// An error that stops several packages.
    #[error(transparent)]
    Shared(#[from] Arc<Self>),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Fs(#[from] FsError),
}

impl From<FollowError> for ProjectError {
    fn from(error: FollowError) -> Self {
        match error {
            FollowError::Bump(error) => error.into(),
            FollowError::Host(error) => error.into(),
            FollowError::NeedsPerson(why) => {
                Self::NotReady(format!("a copy of the ebuild would be wrong: {why}"))
            }
        }
    }
}

impl From<Problem> for ProjectError {
    fn from(problem: Problem) -> Self {
        Self::Spec(problem.into())
    }
}
