//! A release that is not published yet.

use crate::gentoo::PackageName;
use crate::lock::Release;
use crate::results::ReleaseId;

#[derive(Clone)]
pub struct Candidate {
    /// The package whose lock records this release.
    pub owner: PackageName,
    pub release: Release,
    pub arrival: Arrival,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Feed,
    /// An earlier night has held the release.
    Hold,
    /// Someone has locked the release, as with `bump --to`.
    Commit,
    /// The release is locked already, and its feed has more for it, such as another platform.
    Amendment,
}

impl Candidate {
    pub fn name(&self) -> ReleaseId {
        ReleaseId {
            package: self.owner.clone(),
            version: self.release.version.clone(),
        }
    }
}
