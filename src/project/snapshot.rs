//! One state of the project with its overlay. A snapshot lives in memory, so it can be tested before it is written.

use super::readiness::committed_overlay;
use super::scratch;
use super::{ProjectError, Workspace};
use crate::gentoo::Digest;
use crate::git::{CommitView, Repo};
use crate::lock::Locks;
use crate::overlay::{Ledger, Update};
use crate::plan::Catalog;
use crate::resolve::{self, Ebuild};
use crate::spec::Problems;
use crate::sys::{FileEdits, Files};

pub struct Snapshot {
    pub workspace: Workspace,
    /// The overlay's files, including any files that people added.
    pub overlay: Files,
    pub catalog: Catalog,
    /// The digest of the overlay's generated files.
    pub digest: Digest,
}

impl Snapshot {
    /// Makes a snapshot of the overlay that `generate` would write.
    pub fn generate(workspace: Workspace) -> Result<Self, ProjectError> {
        let update = workspace.compare(&workspace.locks)?;
        Self::updated(workspace, &update)
    }

    /// Makes a snapshot of the overlay as it would be after `update`. `update` must come from this workspace.
    pub fn updated(workspace: Workspace, update: &Update) -> Result<Self, ProjectError> {
        let overlay = workspace.whole_overlay(update)?;
        Ok(Self {
            digest: update.digest(),
            ..Self::of_files(workspace, overlay)?
        })
    }

    pub fn of_files(workspace: Workspace, overlay: Files) -> Result<Self, Problems> {
        let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
        let mut catalog = Catalog::new(&overlay, &ebuilds);
        catalog.set_consumers(&workspace.project.settings.test.consumers);
        drop(ebuilds);
        Ok(Self {
            digest: Digest::sha256(overlay.get(Ledger::FILE).map_or(&[][..], Vec::as_slice)),
            workspace,
            overlay,
            catalog,
        })
    }

    /// Makes a snapshot of the overlay in HEAD, which must be up to date and ready to publish.
    pub fn committed(workspace: Workspace, repo: &Repo) -> Result<Self, ProjectError> {
        let update = workspace.current()?;
        workspace.fit_to_publish(&update)?;
        Ok(Self::of_files(
            workspace,
            committed_overlay(repo, &update)?,
        )?)
    }

    /// Returns the snapshot of the published branch. Before anything is published, the snapshot's overlay is empty.
    pub fn published(&self, repo: &Repo, branch: &str) -> Result<Self, ProjectError> {
        match repo.published_commit(branch)? {
            Some(id) => self.earlier(&repo.at(&id)?),
            None => self.with_files(Files::new()),
        }
    }

    /// Returns the project as it was in a commit. The commit may be on the published branch.
    pub fn earlier(&self, commit: &CommitView<'_>) -> Result<Self, ProjectError> {
        let folder = self.workspace.location().folder();
        let overlay = commit.overlay(folder)?;
        let is_there = |(path, bytes)| overlay.get(path) == Some(bytes);
        if !self.overlay.iter().all(is_there)
            && let Some(workspace) = commit.source(folder).and_then(|it| workspace_of(&it))
            && let Ok(mut snapshot) = Self::of_files(workspace, overlay.clone())
        {
            // Use today's consumers, so that a newly added consumer can run its controls in the earlier overlay too.
            snapshot
                .catalog
                .set_consumers(&self.workspace.project.settings.test.consumers);
            return Ok(snapshot);
        }
        // The earlier specs are not loaded, so an ebuild that today's specs do not generate counts as hand-written.
        self.with_files(overlay)
    }

    fn with_files(&self, overlay: Files) -> Result<Self, ProjectError> {
        let workspace = self.workspace.with_locks(self.workspace.locks.clone())?;
        Ok(Self::of_files(workspace, overlay)?)
    }

    pub fn locks(&self) -> &Locks {
        &self.workspace.locks
    }

    /// Lists the overlay's ebuilds that have a spec.
    pub fn ebuilds(&self) -> Vec<Ebuild<'_>> {
        let all = resolve::all(&self.workspace.project, &self.workspace.locks);
        let mut all = all.expect("they were resolved when the snapshot was made");
        all.retain(|ebuild| self.catalog.find(&ebuild.path()).is_some());
        all
    }
}

fn workspace_of(commit: &CommitView<'_>) -> Option<Workspace> {
    let specs = commit.folder("specs").ok()?.into_iter();
    let files = specs.map(|(path, bytes)| (format!("specs/{path}"), bytes));
    let copy = scratch::copy(&files.collect(), &FileEdits::new(), &std::env::temp_dir()).ok()?;
    Workspace::load(copy.path()).ok()
}
