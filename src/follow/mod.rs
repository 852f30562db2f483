//! Bumps hand-written packages. A new release gets a copy of the newest ebuild, unless that copy would be wrong.
//!
//! This module changes nothing in the project.

mod archives;
mod copy;
mod copying;
mod edits;
mod feed;
mod patches;
mod pins;
mod portage;
mod requirements;
mod sources;
mod survey;

pub use copy::digest_of_copy;
pub use copying::propose;
pub use edits::edits;
pub use portage::Portage;
pub use survey::{Depth, survey};

use crate::bump::BumpError;
use crate::execute::HostError;
use crate::fetch::FetchError;
use crate::upstream::FeedError;

#[derive(Debug, thiserror::Error)]
pub enum FollowError {
    #[error(transparent)]
    Bump(#[from] BumpError),
    #[error(transparent)]
    Host(#[from] HostError),
    /// The message says why a copy would be wrong.
    #[error("{0}")]
    NeedsPerson(String),
}

impl From<FetchError> for FollowError {
    fn from(error: FetchError) -> Self {
        Self::Bump(error.into())
    }
}

impl From<FeedError> for FollowError {
    fn from(error: FeedError) -> Self {
        Self::Bump(error.into())
    }
}
