//! A project with its locks.

use std::path::Path;

use super::error::ProjectError;
use crate::gentoo::{PackageName, split_version};
use crate::git::{Ignored, LineEnds, not_checked_out};
use crate::lock::{Lock, Locks};
use crate::overlay::{Location, Update};
use crate::render::Rendered;
use crate::spec::{Problem, Problems, Project};
use crate::sys::{Files, FsError};
use crate::{render, resolve};

pub struct Workspace {
    pub project: Project,
    pub locks: Locks,
}

impl Workspace {
    pub fn load(root: &Path) -> Result<Self, Problems> {
        let absent = not_checked_out(root);
        refuse_absent(&absent, &["specs/", "templates/"])?;
        let (ignored, line_ends) = (Ignored::of(root), LineEnds::of(root));
        let project =
            Project::load_checked_out(root, &|path| ignored.has(path), &|path, bytes| {
                line_ends.as_committed(path, bytes)
            })?;
        let mut workspace = Self {
            locks: Lock::load_all(&project)?,
            project,
        };
        refuse_absent(&absent, &[&workspace.location().path("")])?;
        if workspace.location() == Location::Adopted {
            workspace.find_hand_written(|path| ignored.has(path))?;
        }
        Ok(workspace)
    }

    pub fn location(&self) -> Location {
        if self.project.settings.adopted {
            Location::Adopted
        } else {
            Location::Own
        }
    }

    /// Returns all that Portage sees once `update` and the locks' copies are written.
    pub fn whole_overlay(&self, update: &Update) -> Result<Files, FsError> {
        let mut overlay = self.with_foreign_files(update)?;
        self.add_copies(&mut overlay);
        Ok(overlay)
    }

    /// The specs need not fit their locks for this.
    pub(super) fn overlay_on_disk(&self) -> Result<Files, FsError> {
        let root = &self.project.root;
        let update = Update::new(
            root,
            self.location(),
            Files::new(),
            &Default::default(),
            |_, it| it,
        )?;
        let mut overlay = self.with_foreign_files(&update)?;
        overlay.extend(update.old);
        Ok(overlay)
    }

    /// Leaves out what git would.
    fn with_foreign_files(&self, update: &Update) -> Result<Files, FsError> {
        let ignored = Ignored::of(&self.project.root);
        let line_ends = LineEnds::of(&self.project.root);
        update.with_foreign_files(
            |path| ignored.has(path),
            |path, bytes| line_ends.as_committed(path, bytes),
        )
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
    ) -> Result<(), ProjectError> {
        for name in names {
            let mut releases = owners.iter().flat_map(|owner| &self.locks[owner].releases);
            if !releases.any(|release| release.pins(name)) {
                return Err(ProjectError::BadArgument(format!(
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
    pub fn compare(&self, locks: &Locks) -> Result<Update, ProjectError> {
        let Rendered { files, recipes } = render::overlay(&self.project, locks)?;
        let line_ends = LineEnds::of(&self.project.root);
        Ok(Update::new(
            &self.project.root,
            self.location(),
            files,
            &recipes,
            |path, bytes| line_ends.as_committed(path, bytes),
        )?)
    }
}

/// A file that is not checked out would count as removed.
fn refuse_absent(absent: &[String], folders: &[&str]) -> Result<(), Problem> {
    let is_needed = |path: &&String| folders.iter().any(|folder| path.starts_with(folder));
    absent.iter().find(is_needed).map_or(Ok(()), |path| {
        let problem = Problem::in_file(
            path,
            "the sparse checkout leaves out this file of the project",
        );
        Err(problem.help("run `git sparse-checkout disable`"))
    })
}
