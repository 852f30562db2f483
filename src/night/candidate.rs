//! A candidate is a release that is not published yet. `intake.rs` collects the candidates, and `search.rs` tests them.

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
    /// A person has committed the release to the lock, for example with `bump --to`.
    Commit,
    /// The release is already in the lock, and its feed now has more files for it, such as those of another platform.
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
