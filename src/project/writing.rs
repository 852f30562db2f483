//! The one way in which locks and the overlay get written.

use super::dangling::dangling;
use super::error::ProjectError;
use super::revisions::Revised;
use super::workspace::Workspace;
use crate::lock::{Lock, Locks};
use crate::overlay::{State, Update};
use crate::sys::{Files, fs};

/// What to do when a committed ebuild would install something else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revisions {
    Ask,
    Bump,
    InPlace,
}

#[derive(Debug, Clone, Copy)]
pub struct WriteRules {
    pub revisions: Revisions,
    /// Overwrites hand edits, and removes a package that others depend on.
    pub force: bool,
}

impl Workspace {
    /// Writes the overlay, with `changes` in place of some packages' locks. Every check comes before the first write,
    /// and locks are written first, so that any later run can finish the job.
    pub fn write(
        &mut self,
        state: &State,
        changes: Locks,
        rules: WriteRules,
    ) -> Result<Update, ProjectError> {
        let mut locks = self.locks.clone();
        locks.extend(changes);
        let mut update = self.compare(&locks)?;
        if !rules.force {
            refuse_hand_edits(&update)?;
        }
        let mut dangling = dangling(&self.project, &locks, &update)?;
        dangling.retain(|dependency| dependency.moved_to.is_none());
        if !dangling.is_empty() && !rules.force {
            return Err(ProjectError::Dangling(dangling));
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
            }
        }
        self.locks = locks;
        update.apply(state)?;
        Ok(update)
    }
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
