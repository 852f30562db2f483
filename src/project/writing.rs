//! Writes the locks and the generated overlay. Every command uses this code to write them.

use super::dangling::dangling;
use super::error::ProjectError;
use super::revisions::Revised;
use super::workspace::Workspace;
use crate::gentoo::PackageName;
use crate::lock::{Lock, Locks, Release};
use crate::overlay::{Location, State, Update, highest_hand_written_revision};
use crate::sys::{At, Files, fs};

/// The choices for a committed ebuild that would now install something different.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revisions {
    Ask,
    Bump,
    InPlace,
}

#[derive(Debug, Clone, Copy)]
pub struct WriteRules {
    pub revisions: Revisions,
    /// Allows the write to overwrite hand edits, and to remove a package that others depend on.
    pub force: bool,
}

impl Workspace {
    /// Writes the overlay, with `changes` in place of some packages' locks. All checks come before the first write. The
    /// locks are written before the overlay, so that a later run can finish an interrupted one.
    pub fn write(
        &mut self,
        state: &State,
        changes: Locks,
        rules: WriteRules,
    ) -> Result<Update, ProjectError> {
        let mut locks = self.locks.clone();
        for (owner, mut lock) in changes {
            for release in &mut lock.releases {
                self.raise_above_hand_written(&owner, release)?;
            }
            locks.insert(owner, lock);
        }
        let mut update = self.compare(&locks)?;
        let mut dangling = dangling(&self.project, &locks, &update)?;
        dangling.retain(|dependency| dependency.moved_to.is_none());
        if !dangling.is_empty() && !rules.force {
            return Err(ProjectError::Dangling(dangling));
        }
        refuse_conflicts(&update)?;
        if !rules.force {
            refuse_hand_edits(&update)?;
        }
        let mut kept = Files::new();
        let revised = self.revised(&locks, &update)?;
        if !revised.is_empty() {
            match rules.revisions {
                Revisions::Ask => return Err(ProjectError::NeedsRevision(revised)),
                Revisions::Bump => {
                    Revised {
                        locks,
                        update,
                        kept,
                    } = self.revise(&locks, &update, &revised)?;
                }
                Revisions::InPlace => {}
            }
        }

        let write = |path: &str, bytes: &[u8]| {
            fs::replace(&self.project.root.join(path), state.scratch(), bytes)
        };
        for (path, bytes) in &kept {
            write(path, bytes)?;
        }
        for (owner, lock) in &locks {
            if self.locks.get(owner) != Some(lock) {
                write(&Lock::path(owner), lock.to_json().as_bytes())?;
                let followed = self.project.root.join(Lock::followed_path(owner));
                fs::optional(std::fs::remove_file(&followed).at(&followed))?;
            }
        }
        self.locks = locks;
        update.apply(state)?;
        Ok(update)
    }

    /// Gives a release that is new to its lock a higher revision than any hand-written ebuild of the same release.
    /// The generated ebuild may install something different, and the hand-written ebuild must stay.
    pub fn raise_above_hand_written(
        &self,
        owner: &PackageName,
        release: &mut Release,
    ) -> Result<(), ProjectError> {
        let version = release.version.clone();
        let locked = self.locks.get(owner).and_then(|it| it.release(&version));
        if self.location() == Location::Own || locked.is_some() {
            return Ok(());
        }
        for file in self.project.sharing(owner) {
            let theirs = highest_hand_written_revision(&self.project.root, &file.name, &version)?;
            let Some(theirs) = theirs else { continue };
            let needed = theirs
                .saturating_add(1)
                .saturating_sub(file.spec(&version)?.revision);
            if needed > release.revbumps_of(file) {
                release.revbumps.insert(file.name.clone(), needed);
            }
        }
        Ok(())
    }
}

/// Fails even with `--force`. That option discards an edit of a generated file, but never a file that a person wrote.
fn refuse_conflicts(update: &Update) -> Result<(), ProjectError> {
    if update.conflicts.is_empty() {
        return Ok(());
    }
    Err(ProjectError::NotReady(format!(
        "the specs conflict with these hand-written files:\n  {}",
        update.conflicts.join("\n  ")
    )))
}

fn refuse_hand_edits(update: &Update) -> Result<(), ProjectError> {
    let edited = update.changes.iter().filter(|change| change.hand_edited);
    let paths = Vec::from_iter(edited.map(|change| update.location.path(&change.path)));
    if paths.is_empty() {
        Ok(())
    } else {
        Err(ProjectError::HandEdited(paths))
    }
}
