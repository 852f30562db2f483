//! Changes to a project: choose releases, lock them, render, commit.

mod adoption;
mod built_in;
mod choice;
mod commit;
mod commit_contents;
mod commit_message;
mod demands;
mod differences;
mod init;
mod locking;
mod naming;
mod passed_over;
pub mod policy;
mod proposal;
mod provisional;
mod readiness;
mod removal;
mod revisions;
mod scratch;
mod starter;
mod upgrade;
mod verify;
mod workspace;
mod writer;

pub use commit::{Committed, Committer};
pub use demands::Demands;
pub use init::{Start, start_project};
pub use passed_over::PassedOver;
pub use proposal::{PackageStatus, Proposal, Request, propose, status};
pub use readiness::committed_overlay;
pub use removal::Dangling;
pub use starter::{FeedChoice, Starter};
pub use upgrade::Upgrade;
pub use verify::verify;
pub use workspace::{Revisions, Workspace, WriteRules};
pub use writer::{Bumped, Writer};

use std::sync::Arc;

use itertools::join;

use crate::fetch::FetchError;
use crate::git::GitError;
use crate::spec::{Problem, Problems};
use crate::sys::FsError;
use crate::upstream::FeedError;

const LICENSE_GROUPS: &str = "specs/files/profiles/license_groups";

#[derive(Debug, thiserror::Error)]
pub enum BumpError {
    #[error(transparent)]
    Spec(#[from] Problems),
    #[error(transparent)]
    Feed(#[from] FeedError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(
        "{name} has changed since it was locked: {conflict}\nIf you trust the new one, run `nvoverlay bump` for its package with --accept {name}"
    )]
    Changed { name: String, conflict: String },
    #[error("the feed and --digests disagree about {name}: {conflict}")]
    Disputed { name: String, conflict: String },
    #[error(
        "these files were not written by nvoverlay, or were edited since:\n  {}\n\
         Move the change into the spec, or discard it with `nvoverlay generate --force`",
        join(.0, "\n  ")
    )]
    HandEdited(Vec<String>),
    #[error(
        "this changes what committed ebuilds install, or depend on at run time:\n  {}\n\
         Run again with --revbump, so that users get it as a new revision, or with --in-place",
        join(.0, "\n  ")
    )]
    NeedsRevision(Vec<String>),
    #[error(
        "this removes a package that others need:\n  {}\n\
         If it has moved, name it under `moved-from` in its new spec, and change these dependencies. \
         If another repository has it, remove its spec and run `nvoverlay generate --force`",
        join(.0, "\n  ")
    )]
    Dangling(Vec<Dangling>),
    /// The message says what to do first.
    #[error("{0}")]
    NotReady(String),
    /// The message says what to type in its place.
    #[error("{0}")]
    BadArgument(String),
    /// One that stops several packages.
    #[error(transparent)]
    Shared(#[from] Arc<Self>),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Fs(#[from] FsError),
}

impl From<Problem> for BumpError {
    fn from(problem: Problem) -> Self {
        Self::Spec(problem.into())
    }
}
