//! A project with its locks, and the one way in which they and the overlay get written.

use std::path::Path;

use super::BumpError;
use super::revisions::Revised;
use crate::gentoo::{PackageName, split_version};
use crate::git::Ignored;
use crate::lock::{Lock, Locks};
use crate::overlay::{Location, State, Update};
use crate::render::Rendered;
use crate::spec::{Problems, Project};
use crate::sys::Files;
use crate::sys::{FsError, fs};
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
pub struct WriteRules {
    pub revisions: Revisions,
    /// Overwrites hand edits, and removes a package that others depend on.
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

    pub fn location(&self) -> Location {
        if self.project.settings.adopted {
            Location::Adopted
        } else {
            Location::Own
        }
    }

    /// All that Portage sees once `update` is applied, less what git would leave out.
    pub fn whole_overlay(&self, update: &Update) -> Result<Files, FsError> {
        let ignored = Ignored::of(&self.project.root);
        update.with_foreign_files(|path| ignored.has(path))
    }

    /// A held release gets an ebuild for a run that names its version, so that its failure can be repeated.
    pub fn locks_with_named_holds<'a>(&self, atoms: impl Iterator<Item = &'a String>) -> Locks {
        let mut locks = self.locks.clone();
        for text in atoms {
            if let Some((name, version)) = split_version(text.trim_start_matches(['=', '~']))
                && let Ok(file) = self.project.package(name)
                && let Some(lock) = locks.get_mut(file.lock_owner())
                && let Some(hold) = lock.hold(&version.with_revision(0))
            {
                lock.insert(hold.release.clone());
            }
        }
        locks
    }

    /// Each name must be that of a distfile or a git tag in one of these locks.
    pub fn check_accepted(
        &self,
        names: &[String],
        owners: &[PackageName],
    ) -> Result<(), BumpError> {
        for name in names {
            let mut releases = owners.iter().flat_map(|owner| &self.locks[owner].releases);
            if !releases.any(|release| release.pins(name)) {
                return Err(BumpError::BadArgument(format!(
                    "--accept {name} matches no locked distfile or git tag of these packages"
                )));
            }
        }
        Ok(())
    }

    /// Whether this lock has all that its specs ask for.
    pub fn fits(&self, owner: &PackageName) -> bool {
        let mut sharing = self.project.sharing(owner);
        sharing.all(|file| resolve::package(&self.project, file, &self.locks).is_ok())
    }

    /// How the disk differs from the overlay that `locks` give.
    pub fn compare(&self, locks: &Locks) -> Result<Update, BumpError> {
        let Rendered { files, recipes } = render::overlay(&self.project, locks)?;
        Ok(Update::new(
            &self.project.root,
            self.location(),
            files,
            &recipes,
        )?)
    }

    /// Writes the overlay, with `changes` in place of some packages' locks. Every check comes before the first write,
    /// and locks are written first, so that any later run can finish the job.
    pub fn write(
        &mut self,
        state: &State,
        changes: Locks,
        rules: WriteRules,
    ) -> Result<Update, BumpError> {
        let mut locks = self.locks.clone();
        locks.extend(changes);
        let mut update = self.compare(&locks)?;
        if !rules.force {
            refuse_hand_edits(&update)?;
        }
        let mut dangling = self.dangling(&locks, &update)?;
        dangling.retain(|dependency| dependency.moved_to.is_none());
        if !dangling.is_empty() && !rules.force {
            return Err(BumpError::Dangling(dangling));
        }
        let mut kept = Files::new();
        let revised = self.revised(&locks, &update)?;
        if !revised.is_empty() {
            match rules.revisions {
                Revisions::Ask => return Err(BumpError::NeedsRevision(revised)),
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

fn refuse_hand_edits(update: &Update) -> Result<(), BumpError> {
    let edited = update.changes.iter().filter(|change| change.hand_edited);
    let paths = Vec::from_iter(edited.map(|change| update.location.path(&change.path)));
    if paths.is_empty() {
        Ok(())
    } else {
        Err(BumpError::HandEdited(paths))
    }
}
