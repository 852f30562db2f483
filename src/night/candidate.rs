//! A release that is not published yet, and the locks that some of them would give.

use std::collections::BTreeSet;

use super::variant::Variant;
use crate::bump::{Demands, policy};
use crate::gentoo::PackageName;
use crate::lock::{self, Locks};
use crate::project::ProjectError;
use crate::results::ReleaseId;

pub struct Candidate {
    /// Of its lock.
    pub owner: PackageName,
    pub release: lock::Release,
    pub arrival: Arrival,
    /// The packages with an ebuild that it adds, or gives other inputs.
    pub touches: BTreeSet<PackageName>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Feed,
    /// Its inputs have changed since it was held.
    Hold,
    /// Someone has locked it, as with `bump --to`.
    Commit,
    /// It is locked already, and its feed has more for it, such as another platform.
    Amendment,
}

impl Candidate {
    /// Fails if a person must see to the release first.
    pub fn new(
        base: &Variant,
        owner: &PackageName,
        release: lock::Release,
        arrival: Arrival,
    ) -> Result<Self, ProjectError> {
        let mut candidate = Self {
            owner: owner.clone(),
            release,
            arrival,
            touches: BTreeSet::new(),
        };
        let variant = base.with_candidates([&candidate])?;
        let workspace = &variant.workspace;
        let revised = workspace.revised(&workspace.locks, &variant.update)?;
        if !revised.is_empty() {
            return Err(ProjectError::NeedsRevision(revised));
        }
        let changed = variant.catalog.changed_since(&base.catalog);
        candidate.touches = changed
            .iter()
            .map(|listed| listed.package.clone())
            .collect();
        Ok(candidate)
    }

    pub fn name(&self) -> ReleaseId {
        ReleaseId {
            package: self.owner.clone(),
            version: self.release.version.clone(),
        }
    }
}

impl Variant {
    pub(super) fn with_candidates<'a>(
        &self,
        candidates: impl IntoIterator<Item = &'a Candidate>,
    ) -> Result<Self, ProjectError> {
        self.with_locks(self.locks_with(self.workspace.locks.clone(), candidates)?)
    }

    /// The candidates come with their drops, so that what is tested is what would be published.
    pub(super) fn locks_with<'a>(
        &self,
        mut locks: Locks,
        candidates: impl IntoIterator<Item = &'a Candidate>,
    ) -> Result<Locks, ProjectError> {
        let mut owners = BTreeSet::new();
        for Candidate { owner, release, .. } in candidates {
            let policy = &self.workspace.project.packages[owner].base.releases;
            policy::add(
                policy,
                locks.entry(owner.clone()).or_default(),
                release.clone(),
            );
            owners.insert(owner);
        }

        let mut grown = self.workspace.with_locks(locks)?;
        let demands = Demands::new(&grown.project, &grown.locks);
        for (owner, lock) in grown.locks.iter_mut().filter(|it| owners.contains(it.0)) {
            policy::prune(
                &grown.project,
                &grown.project.packages[owner],
                &demands,
                lock,
            )?;
        }
        Ok(grown.locks)
    }
}
