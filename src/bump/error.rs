//! The errors that keep `bump` from making a lock from a feed.

use crate::fetch::FetchError;
use crate::spec::{Problem, Problems};
use crate::upstream::FeedError;

#[derive(Debug, thiserror::Error)]
pub enum BumpError {
    #[error(transparent)]
    Spec(#[from] Problems),
    #[error(transparent)]
    Feed(#[from] FeedError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(
        "{name} has changed since it was locked: {conflict}\nIf you trust the new contents, run `nvoverlay bump` for its package with --accept {name}"
    )]
    Changed { name: String, conflict: String },
    #[error("the feed and --digests disagree about {name}: {conflict}")]
    Disputed { name: String, conflict: String },
}

impl From<Problem> for BumpError {
    fn from(problem: Problem) -> Self {
        Self::Spec(problem.into())
    }
}
