//! Changes one lock after another, and commits each lock if asked. A failure of one package does not stop the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::join;
use serde::Serialize;

use super::commit::{Committed, Committer, committed_lock};
use super::hand_writer::HandWriter;
use super::pruning::Releases;
use super::{ProjectError, Snapshot, Workspace, WriteRules};
use crate::bump::{PassedOver, Proposal, Request, policy};
use crate::follow::Portage;
use crate::gentoo::{PackageName, Version, ebuild_at, split_version};
use crate::git::{CommitView, Repo};
use crate::lock::{Lock, Locks};
use crate::overlay::{State, Update};
use crate::plan::Links;
use crate::spec::{Problem, package_of};

#[derive(Serialize)]
pub struct Bumped {
    pub package: PackageName,
    pub added: Vec<Version>,
    pub dropped: Vec<Version>,
    /// True if the lock changed in any way, even if only a digest changed.
    pub changed: bool,
    pub passed_over: Vec<PassedOver>,
    pub notes: Vec<String>,
    pub commits: Vec<Committed>,
    /// The reason why nvoverlay cannot follow the releases of a hand-written package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_followed: Option<String>,
}

impl Bumped {
    fn new(package: &PackageName, old: &Lock, proposal: Proposal) -> Self {
        Self {
            package: package.clone(),
            added: proposal.lock.beyond(old),
            dropped: old.beyond(&proposal.lock),
            changed: proposal.lock != *old,
            passed_over: proposal.passed_over,
            notes: proposal.notes,
            commits: Vec::new(),
            not_followed: proposal.obstacle,
        }
    }
}

pub struct Writer {
    pub workspace: Workspace,
    /// The locks as they were when the command started.
    before: Locks,
    /// Repaired locks. Each write includes them until one succeeds, because the overlay cannot be rendered without
    /// them.
    repaired: Locks,
    /// The result of writing the workspace in its present state. An unchanged lock reuses this result.
    written: Option<Result<Update, Arc<ProjectError>>>,
    state: State,
    rules: WriteRules,
    repo: Option<Repo>,
    trailers: Vec<String>,
}

impl Writer {
    pub fn new(workspace: Workspace, state: State, rules: WriteRules) -> Self {
        Self {
            before: workspace.locks.clone(),
            repaired: Locks::new(),
            written: None,
            workspace,
            state,
            rules,
            repo: None,
            trailers: Vec::new(),
        }
    }

    pub fn commit_to(&mut self, repo: Repo, trailers: Vec<String>) {
        self.repo = Some(repo);
        self.trailers = trailers;
    }

    /// Updates the locks of these packages from their feeds. `report` is called once for each package, and a second
    /// time if a release needs a person's attention.
    pub fn bump(
        &mut self,
        owners: &[PackageName],
        request: &Request<'_>,
        portage: Option<&Portage<'_>>,
        mut report: impl FnMut(&PackageName, Result<Bumped, ProjectError>),
    ) -> Result<(), ProjectError> {
        let mut early = self.repair(owners, request)?;
        for owner in owners {
            match early
                .remove(owner)
                .unwrap_or_else(|| self.workspace.propose(owner, request, portage))
                .and_then(|proposal| match request.to {
                    None => self.prune(owner, proposal),
                    Some(_) => Ok(proposal),
                }) {
                Ok(mut proposal) => {
                    let question = proposal.question.take();
                    report(owner, self.write(owner, proposal));
                    if let Some(question) = question {
                        report(owner, Err(question.into()));
                    }
                }
                Err(error) => report(owner, Err(error)),
            }
        }
        Ok(())
    }

    /// Proposes new locks in place of the locks that lack something which their specs need. No write works without
    /// them.
    fn repair(
        &mut self,
        owners: &[PackageName],
        request: &Request<'_>,
    ) -> Result<BTreeMap<PackageName, Result<Proposal, ProjectError>>, ProjectError> {
        let mut proposals = BTreeMap::new();
        for owner in owners {
            if self.workspace.fits(owner) {
                continue;
            }
            let proposal = self.workspace.propose(owner, request, None);
            if let Ok(proposal) = &proposal {
                self.workspace
                    .add_provisional_rows(&self.state, &proposal.provisional)?;
                self.repaired.insert(owner.clone(), proposal.lock.clone());
            }
            proposals.insert(owner.clone(), proposal);
        }
        Ok(proposals)
    }

    fn prune(&self, owner: &PackageName, mut proposal: Proposal) -> Result<Proposal, ProjectError> {
        let Workspace { project, locks } = &self.workspace;
        if policy::beyond_keep(project, project.owner(owner), &proposal.lock).is_empty() {
            return Ok(proposal);
        }
        let has_new_release = !proposal.lock.beyond(&self.before[owner]).is_empty();
        let mut grown = locks.clone();
        grown.extend(self.repaired.clone());
        grown.insert(owner.clone(), proposal.lock);
        let mut pruned = self.snapshot(grown)?.pruned([owner], &Links::default())?;
        proposal.lock = pruned.locks.remove(owner).unwrap_or_default();
        if has_new_release {
            proposal.notes.append(&mut pruned.notes);
        }
        Ok(proposal)
    }

    fn snapshot(&self, locks: Locks) -> Result<Snapshot, ProjectError> {
        Snapshot::generate(self.workspace.with_locks(locks)?)
    }

    /// Removes these versions from their locks, and returns the changed locks. Each version looks like
    /// `dev-libs/foo-1.2`.
    pub fn locks_without(&self, versions: &[String]) -> Result<Locks, ProjectError> {
        let locks = &self.workspace.locks;
        let mut changed = Locks::new();
        let mut dropped = Releases::new();
        for text in versions {
            let (owner, version) = self.version_to_drop(text)?;
            let lock = changed
                .entry(owner.clone())
                .or_insert_with(|| locks[owner].clone());
            lock.remove(&version);
            lock.dropped.insert(version.clone());
            dropped.entry(owner.clone()).or_default().insert(version);
        }
        // A failed snapshot is not an error: dropping a release that no longer fits its spec is a way to fix the
        // project.
        if let Ok(now) = self.snapshot(locks.clone()) {
            now.may_lose(&now.paths_of(&dropped), |_| true)?;
        }
        Ok(changed)
    }

    /// Parses one argument of `drop`. Returns the package that has the lock, and the version.
    fn version_to_drop(&self, text: &str) -> Result<(&PackageName, Version), ProjectError> {
        let Some((name, version)) = split_version(text.trim_start_matches(['=', '~'])) else {
            return Err(ProjectError::BadArgument(format!(
                "`{text}` has no version; write it like dev-libs/foo-1.2, or remove the whole package with --all"
            )));
        };
        let package = self.workspace.project.package(name)?;
        let is_kept = package.kept.contains_key(&version) && version.has_revision();
        let followed = self.workspace.project.followed.get(&package.name);
        let is_beside =
            |it: &&Version| **it != version && it.with_revision(0) == version.with_revision(0);
        let has_others = followed.is_some_and(|it| it.ebuilds.iter().any(|it| is_beside(&it)));
        if is_kept
            || has_others && version.has_revision()
            || package.kept_below(&version).next().is_some()
        {
            return Err(ProjectError::BadArgument(format!(
                "{text} is one of several revisions, and `drop` removes them all; if you want that, leave the revision out"
            )));
        }
        let owner = package.lock_owner();
        let version = version.with_revision(0);
        let lock = &self.workspace.locks[owner];
        // A killed run may already have removed the version from the lock, so HEAD counts too.
        let is_in_head = |head: CommitView<'_>| {
            let is_it = |file: &String| {
                ebuild_at(&format!("{owner}/{file}"))
                    .is_some_and(|it| it.1.with_revision(0) == version)
            };
            committed_lock(&head, owner).release(&version).is_some()
                || followed.is_some() && head.folder(owner).is_ok_and(|it| it.keys().any(is_it))
        };
        let is_offered = |repo: Repo| repo.is_under_review(&format!("{owner}-{version}"));
        if lock.release(&version).is_none()
            && !self.head().is_some_and(is_in_head)
            && !Repo::open(&self.workspace.project.root).is_ok_and(is_offered)
        {
            let locked = join(lock.versions(), ", ");
            return Err(ProjectError::BadArgument(format!(
                "{name} has no version {version}; it has: {locked}. If the version is on a review branch, run `git fetch` first"
            )));
        }
        Ok((owner, version))
    }

    /// Finds the package with this name. Also looks in HEAD, because a killed run may already have removed the spec.
    pub fn package_to_remove(&self, name: &str) -> Result<PackageName, Problem> {
        let project = &self.workspace.project;
        let problem = match project.package(name) {
            Ok(file) => return Ok(file.name.clone()),
            Err(problem) => problem,
        };
        let specs = self
            .head()
            .and_then(|head| head.folder("specs").ok())
            .unwrap_or_default();
        let committed = specs
            .keys()
            .filter_map(|path| package_of(&format!("specs/{path}")));
        let mut gone = committed.filter(|known| !project.packages.contains_key(known));
        gone.find(|known| known.as_str() == name || known.name() == name)
            .ok_or(problem)
    }

    /// Removes a whole package. The package's spec may already be gone.
    pub fn remove(&mut self, name: &PackageName) -> Result<Bumped, ProjectError> {
        if self.workspace.project.followed.contains_key(name) {
            let commits = self.hand_writer().remove(name)?;
            return Ok(Bumped {
                commits,
                ..Bumped::new(name, &self.before[name], Proposal::default())
            });
        }
        let file = self.workspace.project.packages.get(name);
        let old = file.map(|file| self.before[file.lock_owner()].clone());
        let old = old.unwrap_or_default();
        let update = self.workspace.remove(&self.state, name, self.rules)?;
        let commit = self
            .committer(&update)
            .map(|it| it.removal(name))
            .transpose()?;
        Ok(Bumped {
            changed: true,
            notes: vec!["its spec is removed too".to_owned()],
            commits: Vec::from_iter(commit),
            ..Bumped::new(name, &old, Proposal::default())
        })
    }

    pub fn write(
        &mut self,
        owner: &PackageName,
        proposal: Proposal,
    ) -> Result<Bumped, ProjectError> {
        let (lock, provisional) = (proposal.lock.clone(), proposal.provisional.clone());
        let mut bumped = Bumped::new(owner, &self.before[owner], proposal);
        if self.workspace.project.followed.contains_key(owner) {
            bumped.commits = self.hand_writer().write(owner, &lock)?;
            return Ok(bumped);
        }
        self.workspace
            .add_provisional_rows(&self.state, &provisional)?;
        self.write_lock(owner, lock)?;
        if let Some(Ok(update)) = &self.written
            && let Some(committer) = self.committer(update)
        {
            bumped.commits.extend(committer.lock(owner, &[])?);
        }
        Ok(bumped)
    }

    fn write_lock(&mut self, owner: &PackageName, lock: Lock) -> Result<(), Arc<ProjectError>> {
        let is_unchanged = lock == self.workspace.locks[owner];
        if is_unchanged && let Some(written) = &self.written {
            return written.as_ref().map(drop).map_err(Arc::clone);
        }
        let mut changes = self.repaired.clone();
        changes.insert(owner.clone(), lock);
        match self.workspace.write(&self.state, changes, self.rules) {
            Ok(update) => {
                self.repaired.clear();
                self.written = Some(Ok(update));
                Ok(())
            }
            Err(error) => {
                let error = Arc::new(error);
                self.written = is_unchanged.then(|| Err(Arc::clone(&error)));
                Err(error)
            }
        }
    }

    /// Returns HEAD, or `None` if this run makes no commits.
    fn head(&self) -> Option<CommitView<'_>> {
        self.repo.as_ref()?.head()
    }

    fn hand_writer(&mut self) -> HandWriter<'_> {
        HandWriter {
            workspace: &mut self.workspace,
            state: &self.state,
            repo: self.repo.as_ref(),
            trailers: &self.trailers,
        }
    }

    fn committer<'a>(&'a self, update: &'a Update) -> Option<Committer<'a>> {
        Some(Committer {
            workspace: &self.workspace,
            update,
            repo: self.repo.as_ref()?,
            state: &self.state,
            trailers: &self.trailers,
        })
    }
}
