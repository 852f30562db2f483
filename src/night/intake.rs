//! Collects a night's candidates.
//!
//! Candidates come from three places: commits that are not published yet, the feeds, and the holds of earlier nights.
//! The [`Intake`] also has the project without any candidate. From that base it makes a snapshot for each set of
//! candidates that `search.rs` wants to test.

use std::collections::{BTreeMap, BTreeSet};

use super::candidate::{Arrival, Candidate};
use super::relations::Relations;
use crate::bump::{PassedOver, Proposal, Request, policy};
use crate::fetch::Downloader;
use crate::follow::Portage;
use crate::gentoo::{PackageName, Version};
use crate::git::Repo;
use crate::lock::{Hold, Lock, Locks, Release};
use crate::plan::{Links, Listed, Novelty};
use crate::project::{ProjectError, Snapshot, Workspace, propose, refuse_uncommitted};
use crate::resolve;
use crate::spec::Project;

/// The work of `bump` and `generate`, as a trait, so that tests can use simulated feeds.
pub trait Bumper {
    fn propose(
        &self,
        project: &Project,
        owner: &PackageName,
        lock: &Lock,
        to: Option<&Version>,
    ) -> Result<Proposal, ProjectError>;

    fn generate(&self, workspace: Workspace) -> Result<Snapshot, ProjectError>;
}

pub struct Feeds<'a> {
    pub downloader: &'a Downloader<'a>,
    /// Portage's view of the hand-written packages. If this is `None`, no hand-written package gets a new release.
    pub portage: Option<Portage<'a>>,
    pub repo: &'a Repo,
}

impl Bumper for Feeds<'_> {
    fn propose(
        &self,
        project: &Project,
        owner: &PackageName,
        lock: &Lock,
        to: Option<&Version>,
    ) -> Result<Proposal, ProjectError> {
        let request = Request {
            to,
            digests: None,
            accept: &[],
            waits_for_archives: true,
            downloader: self.downloader,
        };
        let portage = self.portage.as_ref();
        if !project.followed.contains_key(owner) {
            return propose(project, owner, lock, &request, None);
        }
        let Some(Portage { overlay, .. }) = portage else {
            return Ok(Proposal::of(lock));
        };
        let proposal = propose(project, owner, lock, &request, portage)?;
        if proposal.lock != *lock {
            refuse_uncommitted(self.repo, owner, overlay)?;
        }
        Ok(proposal)
    }

    fn generate(&self, workspace: Workspace) -> Result<Snapshot, ProjectError> {
        Snapshot::generate(workspace)
    }
}

pub struct Intake<'a> {
    /// The project without any candidate.
    pub base: Snapshot,
    /// The candidates. The search refers to a candidate by its index here, so the order must not change.
    pub candidates: Vec<Candidate>,
    pub relations: Relations,
    /// The first error of each package. An error in one package does not stop the other packages.
    pub errors: BTreeMap<PackageName, ProjectError>,
    /// The releases that were passed over in any reading of a feed, by package and by upstream's name for the release.
    passed_over: BTreeMap<(PackageName, String), PassedOver>,
    bumper: &'a dyn Bumper,
}

impl<'a> Intake<'a> {
    /// Collects the candidates for the locks of the packages in `owners`. Only the packages that are also in `feeds`
    /// get new releases.
    pub fn new(
        head: &Snapshot,
        published: &Snapshot,
        owners: &BTreeSet<PackageName>,
        feeds: &BTreeSet<PackageName>,
        bumper: &'a dyn Bumper,
    ) -> Result<Self, ProjectError> {
        let mut locks = head.locks().clone();
        let mut committed = Vec::new();
        for (owner, lock) in locks.iter_mut().filter(|it| owners.contains(it.0)) {
            let unpublished = take_unpublished(&head.workspace.project, owner, lock, published);
            committed.extend(unpublished.into_iter().map(|it| (owner.clone(), it)));
        }
        let mut intake = Self {
            base: bumper.generate(head.workspace.with_locks(locks)?)?,
            candidates: Vec::new(),
            relations: Relations::default(),
            errors: BTreeMap::new(),
            passed_over: BTreeMap::new(),
            bumper,
        };
        for (owner, release) in committed {
            intake.add(&owner, release, Arrival::Commit)?;
        }
        for owner in owners {
            let standing = feeds
                .get(owner)
                .and_then(|owner| intake.read_feed(owner, &head.locks()[owner]));
            let lock = intake
                .base
                .workspace
                .locks
                .entry(owner.clone())
                .or_default();
            if let Some(standing) = standing {
                lock.held = standing;
            }
            for hold in lock.held.clone() {
                let added = intake.add_hold(owner, &hold);
                intake.note(owner, added);
            }
        }
        Ok(intake)
    }

    /// Adds as candidates the releases that `bump` would add to `lock`. Returns the holds whose releases are still in
    /// the feed, or `None` if the feed could not be read.
    pub fn read_feed(&mut self, owner: &PackageName, lock: &Lock) -> Option<Vec<Hold>> {
        let proposal = self
            .bumper
            .propose(&self.base.workspace.project, owner, lock, None);
        let proposal = self.note(owner, proposal)?;
        if let Some(question) = proposal.question {
            self.note::<()>(owner, Err(question.into()));
        }
        for passed_over in proposal.passed_over {
            let key = (owner.clone(), passed_over.label.clone());
            self.passed_over.insert(key, passed_over);
        }
        for release in proposal.lock.releases {
            let arrival = match lock.release(&release.version) {
                None => Arrival::Feed,
                Some(locked) if *locked != release => Arrival::Amendment,
                Some(_) => continue,
            };
            let added = self.add(owner, release, arrival);
            self.note(owner, added);
        }
        Some(proposal.standing_holds)
    }

    /// Lists the new releases that were passed over, and that did not become candidates later.
    pub fn passed_over(&self) -> Vec<PassedOver> {
        let is_candidate = |it: &PassedOver| {
            let mut candidates = self.candidates.iter();
            candidates.any(|other| other.owner == it.package && *other.release.label == it.label)
        };
        let news = self.passed_over.values().filter(|it| it.is_news);
        news.filter(|it| !is_candidate(it)).cloned().collect()
    }

    /// Returns the project with these `locks` and these candidates. The old versions that the candidates replace are
    /// dropped, so that the night tests exactly what it would publish.
    pub fn snapshot<'c>(
        &self,
        locks: Locks,
        candidates: impl IntoIterator<Item = &'c Candidate> + Clone,
        links: &Links,
    ) -> Result<Snapshot, ProjectError> {
        let grown = self.grown(locks, candidates.clone())?;
        let owners = BTreeSet::from_iter(candidates.into_iter().map(|it| &it.owner));
        let locks = grown.pruned(owners, links)?.locks;
        if locks == *grown.locks() {
            return Ok(grown);
        }
        self.bumper.generate(self.base.workspace.with_locks(locks)?)
    }

    fn grown<'c>(
        &self,
        mut locks: Locks,
        candidates: impl IntoIterator<Item = &'c Candidate>,
    ) -> Result<Snapshot, ProjectError> {
        let workspace = &self.base.workspace;
        for Candidate { owner, release, .. } in candidates {
            let rules = &workspace.project.owner(owner).base.releases;
            policy::add(
                rules,
                locks.entry(owner.clone()).or_default(),
                release.clone(),
            );
        }
        self.bumper.generate(workspace.with_locks(locks)?)
    }

    /// Adds a candidate. Returns an error if the release needs a person's attention first.
    fn add(
        &mut self,
        owner: &PackageName,
        mut release: Release,
        arrival: Arrival,
    ) -> Result<(), ProjectError> {
        let workspace = &self.base.workspace;
        workspace.raise_above_hand_written(owner, &mut release)?;
        let candidate = Candidate {
            owner: owner.clone(),
            release,
            arrival,
        };
        if self
            .candidates
            .iter()
            .any(|it| it.name() == candidate.name())
        {
            return Ok(());
        }
        let links = Links::default();
        let with_it = self.grown(self.base.locks().clone(), [&candidate])?;
        let changed = with_it.catalog.changed_since(&self.base.catalog, &links);
        if changed.values().any(|it| *it == Novelty::Edited) {
            let Workspace { locks, .. } = &with_it.workspace;
            let revised = with_it
                .workspace
                .revised(locks, &with_it.workspace.compare(locks)?)?;
            if !revised.is_empty() {
                return Err(ProjectError::NeedsRevision(revised));
            }
        }
        self.relations.add(&with_it, &links);
        self.candidates.push(candidate);
        Ok(())
    }

    /// Adds a held release as a candidate. The spec may now need a file that the hold lacks, so after an error the
    /// release is read from its feed again.
    fn add_hold(&mut self, owner: &PackageName, hold: &Hold) -> Result<(), ProjectError> {
        self.add(owner, hold.release.clone(), Arrival::Hold)
            .or_else(|error| {
                let Workspace { project, locks } = &self.base.workspace;
                let version = &hold.release.version;
                let proposal = self
                    .bumper
                    .propose(project, owner, &locks[owner], Some(version))?;
                let release = proposal.lock.release(version).ok_or(error)?;
                self.add(owner, release.clone(), Arrival::Hold)
            })
    }

    fn note<T>(&mut self, owner: &PackageName, result: Result<T, ProjectError>) -> Option<T> {
        let note = |error| {
            self.errors.entry(owner.clone()).or_insert(error);
        };
        result.map_err(note).ok()
    }
}

/// Takes the releases that are committed but not published out of `lock`, and returns them. The versions that those
/// bumps dropped are put back. If the lock has no published release to fall back on, the lock stays as it is, and only
/// the gate decides.
fn take_unpublished(
    project: &Project,
    owner: &PackageName,
    lock: &mut Lock,
    published: &Snapshot,
) -> Vec<Release> {
    let versions = BTreeSet::from_iter(published.catalog.versions_of(owner).map(Listed::release));
    if lock.versions().all(|version| versions.contains(version)) {
        return Vec::new();
    }
    // The night never takes back an ebuild that a person wrote. Only the gate decides on such an ebuild.
    let Some(package) = project.packages.get(owner) else {
        return Vec::new();
    };
    let mut earlier = published.locks().get(owner).cloned().unwrap_or_default();
    earlier
        .releases
        .retain(|it| lock.release(&it.version).is_none());
    let mut whole = lock.clone();
    earlier
        .releases
        .iter()
        .for_each(|it| whole.insert(it.clone()));
    let surplus = policy::beyond_keep(project, package, &whole);
    for release in earlier
        .releases
        .into_iter()
        .filter(|it| surplus.contains(&it.version))
    {
        let alone = Lock {
            releases: vec![release.clone()],
            ..Lock::default()
        };
        // The spec may have changed so that it no longer fits the release.
        if resolve::package(project, package, &Locks::from([(owner.clone(), alone)])).is_ok() {
            lock.insert(release);
        }
    }

    if !lock.versions().any(|version| versions.contains(version)) {
        return Vec::new();
    }
    let is_unpublished = |release: &mut Release| !versions.contains(&release.version);
    lock.releases.extract_if(.., is_unpublished).collect()
}
