//! A project with its locks, and the one way in which they and the overlay get written.

use std::borrow::Cow;
use std::path::Path;

use super::BumpError;
use crate::gentoo::PackageName;
use crate::git::{Ignored, Repo};
use crate::lock::{Lock, Locks};
use crate::overlay::{Action, FOLDER, State, Update};
use crate::render::{Comparison, Rendered};
use crate::spec::{Problems, Project};
use crate::sys::fs;
use crate::{render, resolve};

pub struct Workspace {
    pub project: Project,
    pub locks: Locks,
}

/// What to do when a committed ebuild would install something else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revisions {
    Ask,
    Bump,
    InPlace,
}

#[derive(Debug, Clone, Copy)]
pub struct Choices {
    pub revisions: Revisions,
    /// Overwrites hand edits.
    pub force: bool,
}

impl Workspace {
    pub fn load(root: &Path) -> Result<Self, Problems> {
        let ignored = Ignored::of(root);
        let project = Project::load(root, &|path| ignored.has(path))?;
        Ok(Self {
            locks: Lock::load_all(&project)?,
            project,
        })
    }

    /// Whether this lock has all that its specs ask for.
    pub fn fits(&self, owner: &PackageName) -> bool {
        let mut sharing = self
            .project
            .packages
            .values()
            .filter(|file| file.lock_owner() == owner);
        sharing.all(|file| resolve::package(&self.project, file, &self.locks).is_ok())
    }

    /// How the disk differs from the overlay that `locks` give.
    pub fn compare(&self, locks: &Locks) -> Result<Update, BumpError> {
        let Rendered { files, recipes } = render::overlay(&self.project, locks)?;
        Ok(Update::new(&self.project.root, files, &recipes)?)
    }

    /// The committed ebuilds that `update`, which came of `locks`, changes in a way that calls for a revision.
    pub fn revised(&self, locks: &Locks, update: &Update) -> Result<Vec<String>, BumpError> {
        if !update
            .changes
            .iter()
            .any(|change| change.action == Action::Update)
        {
            return Ok(Vec::new());
        }
        let repo = Repo::open_if_any(&self.project.root)?;
        let Some(head) = repo.as_ref().and_then(Repo::head) else {
            return Ok(Vec::new());
        };
        let mut revised = Vec::new();
        for ebuild in &resolve::all(&self.project, locks)? {
            let path = ebuild.path();
            let comparison = Comparison {
                project: &self.project,
                ebuild,
                old: &update.old,
                new: &update.new,
                has_same_recipe: update.keeps_recipe(&path),
            };
            // People rebuild a live ebuild when they choose to.
            if !ebuild.is_live()
                && update.old.contains_key(&path)
                && comparison.installs_differently()
                && head.has(&format!("{FOLDER}/{path}"))
            {
                revised.push(path);
            }
        }
        Ok(revised)
    }

    /// `locks` with one more revision for each of these ebuilds.
    pub fn with_revisions(&self, locks: &Locks, paths: &[String]) -> Result<Locks, BumpError> {
        let mut revised = locks.clone();
        for ebuild in resolve::all(&self.project, locks)?
            .iter()
            .filter(|ebuild| paths.contains(&ebuild.path()))
        {
            let releases = revised
                .get_mut(ebuild.file.lock_owner())
                .into_iter()
                .flat_map(|lock| &mut lock.0);
            for release in releases.filter(|release| release.version == ebuild.release.version) {
                *release.revbumps.entry(ebuild.name().clone()).or_default() += 1;
            }
        }
        Ok(revised)
    }

    /// Writes the overlay, with `changes` in place of some packages' locks. Every check comes before the first write,
    /// and locks are written first, so that any later run can finish the job.
    pub fn write(
        &mut self,
        state: &State,
        changes: Locks,
        choices: Choices,
    ) -> Result<Update, BumpError> {
        let mut locks = Cow::Borrowed(&self.locks);
        if !changes.is_empty() {
            locks.to_mut().extend(changes);
        }
        let mut update = self.compare(&locks)?;
        let edited: Vec<_> = update
            .changes
            .iter()
            .filter(|change| change.hand_edited)
            .map(|change| change.path.clone())
            .collect();
        if !edited.is_empty() && !choices.force {
            return Err(BumpError::HandEdited(edited));
        }
        match (self.revised(&locks, &update)?, choices.revisions) {
            (revised, Revisions::Ask) if !revised.is_empty() => {
                return Err(BumpError::NeedsRevision(revised));
            }
            (revised, Revisions::Bump) if !revised.is_empty() => {
                locks = Cow::Owned(self.with_revisions(&locks, &revised)?);
                update = self.compare(&locks)?;
            }
            _ => {}
        }

        if let Cow::Owned(locks) = locks {
            for (owner, lock) in locks
                .iter()
                .filter(|(owner, lock)| self.locks.get(*owner) != Some(lock))
            {
                fs::replace(
                    &self.project.root.join(Lock::path(owner)),
                    state.scratch(),
                    lock.to_json(),
                )?;
            }
            self.locks = locks;
        }
        update.apply(state)?;
        Ok(update)
    }
}
