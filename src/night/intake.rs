//! Where candidates come from: commits that are not published, the feeds, and holds whose inputs have changed.

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::{Arrival, Candidate};
use super::holds::Circumstances;
use super::tonight::Mishap;
use super::variant::Variant;
use crate::bump::{self, Demands, PassedOver, Proposal, Request};
use crate::fetch::Downloader;
use crate::gentoo::{PackageName, Version};
use crate::lock::{Hold, Lock, Release};
use crate::plan::Catalog;
use crate::project::{ProjectError, Workspace};
use crate::results::NotTaken;

pub struct Intake<'a> {
    /// The project less every candidate.
    pub base: Variant,
    /// A candidate keeps its place.
    pub candidates: Vec<Candidate>,
    /// One package's does not stop the others.
    pub mishaps: Vec<Mishap>,
    /// From every reading of a feed, the latest last.
    passed_over: BTreeMap<PackageName, Vec<PassedOver>>,
    downloader: &'a Downloader<'a>,
}

impl<'a> Intake<'a> {
    /// It starts with the releases of these locks that are committed and not published.
    pub fn new(
        head: &Variant,
        published: &Catalog,
        owners: &[PackageName],
        downloader: &'a Downloader<'a>,
    ) -> Result<Self, ProjectError> {
        let mut locks = head.workspace.locks.clone();
        let mut committed = Vec::new();
        for (owner, lock) in locks.iter_mut().filter(|it| owners.contains(it.0)) {
            let unpublished = take_unpublished(owner, lock, published);
            committed.extend(unpublished.into_iter().map(|it| (owner.clone(), it)));
        }
        let mut intake = Self {
            base: head.with_locks(locks)?,
            candidates: Vec::new(),
            mishaps: Vec::new(),
            passed_over: BTreeMap::new(),
            downloader,
        };
        for (owner, release) in committed {
            let candidate = Candidate::new(&intake.base, &owner, release, Arrival::Commit)?;
            intake.candidates.push(candidate);
        }
        Ok(intake)
    }

    /// Adds what `bump` would add to `lock`. Gives the holds that still stand, if the feed could be read.
    pub fn read_feed(&mut self, owner: &PackageName, lock: &Lock) -> Option<Vec<Hold>> {
        let proposal = self.propose(owner, lock, None);
        let proposal = self.note(owner, proposal)?;
        if let Some(question) = proposal.question {
            self.note::<()>(owner, Err(question.into()));
        }
        self.passed_over
            .entry(owner.clone())
            .or_default()
            .extend(proposal.passed_over);
        for release in proposal.lock.releases {
            let arrival = match lock.release(&release.version) {
                None => Arrival::Feed,
                Some(locked) if *locked != release => Arrival::Amendment,
                Some(_) => continue,
            };
            if !self.has(owner, &release.version) {
                let candidate = Candidate::new(&self.base, owner, release, arrival);
                let candidate = self.note(owner, candidate);
                self.candidates.extend(candidate);
            }
        }
        Some(proposal.standing_holds)
    }

    /// Less those that have become candidates after all.
    pub fn passed_over(&self) -> Vec<NotTaken> {
        let mut all = Vec::new();
        for (owner, passed_over) in &self.passed_over {
            let mut by_label = BTreeMap::from_iter(passed_over.iter().map(|it| (&*it.label, it)));
            for candidate in self.candidates.iter().filter(|it| it.owner == *owner) {
                by_label.remove(&*candidate.release.label);
            }
            all.extend(
                by_label
                    .into_values()
                    .filter(|it| it.is_news)
                    .map(|it| NotTaken {
                        package: owner.clone(),
                        label: it.label.clone(),
                        reason: it.reason.to_owned(),
                        why: it.why.clone(),
                    }),
            );
        }
        all
    }

    /// `variant` has tonight's other candidates, one of which may be a hold's cure, or may supersede it.
    pub fn reopen_holds(
        &mut self,
        variant: &Variant,
        owners: &[PackageName],
        circumstances: &Circumstances,
    ) -> Result<(), ProjectError> {
        for owner in owners {
            let lock = &variant.workspace.locks[owner];
            for hold in &lock.held {
                if self.has(owner, &hold.release.version) {
                    continue;
                }
                let candidate = self.candidate_of(owner, lock, hold);
                if let Some(candidate) = self.note(owner, candidate)
                    && circumstances.inputs(variant, &candidate, hold.reason)? != hold.inputs
                {
                    self.candidates.push(candidate);
                }
            }
        }
        Ok(())
    }

    /// The spec may have come to need a file that the hold lacks.
    fn candidate_of(
        &self,
        owner: &PackageName,
        lock: &Lock,
        hold: &Hold,
    ) -> Result<Candidate, ProjectError> {
        let candidate = |release| Candidate::new(&self.base, owner, release, Arrival::Hold);
        candidate(hold.release.clone()).or_else(|error| {
            let version = &hold.release.version;
            let proposal = self.propose(owner, lock, Some(version))?;
            candidate(proposal.lock.release(version).ok_or(error)?.clone())
        })
    }

    fn propose(
        &self,
        owner: &PackageName,
        lock: &Lock,
        to: Option<&Version>,
    ) -> Result<Proposal, ProjectError> {
        let Workspace { project, .. } = &self.base.workspace;
        let request = Request {
            to,
            digests: None,
            accept: &[],
            waits_for_archives: true,
            // Only what is added counts here. Drops are worked out for each variant.
            demands: &Demands::default(),
            downloader: self.downloader,
        };
        Ok(bump::propose(
            project,
            &project.packages[owner],
            lock,
            &request,
        )?)
    }

    fn has(&self, owner: &PackageName, version: &Version) -> bool {
        let mut all = self.candidates.iter();
        all.any(|it| it.owner == *owner && it.release.version == *version)
    }

    /// A feed may be read more than once, and one mishap of a package is enough to tell.
    fn note<T>(&mut self, owner: &PackageName, result: Result<T, ProjectError>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(_) if self.mishaps.iter().any(|it| it.subject == **owner) => {}
            Err(error) => self.mishaps.push(Mishap::of(owner, error)),
        }
        None
    }
}

/// If the lock has no published release to fall back on, none is taken, and the gate alone decides.
fn take_unpublished(owner: &PackageName, lock: &mut Lock, published: &Catalog) -> Vec<Release> {
    let own = published.all().filter(|listed| listed.package == *owner);
    let versions = BTreeSet::from_iter(own.map(|listed| listed.version.with_revision(0)));
    if !lock.versions().any(|version| versions.contains(version)) {
        return Vec::new();
    }
    let is_unpublished = |release: &mut Release| !versions.contains(&release.version);
    lock.releases.extract_if(.., is_unpublished).collect()
}
