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

    /// Returns every file that Portage will see after `update` and the copies of hand-written ebuilds are written.
    pub fn whole_overlay(&self, update: &Update) -> Result<Files, FsError> {
        let mut overlay = self.with_foreign_files(update)?;
        self.add_copies(&mut overlay);
        Ok(overlay)
    }

    /// Reads the overlay as it is on disk. Nothing is rendered, so this works even if the specs do not fit their locks.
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

    /// Returns the new overlay and the files that people added, except the files that git ignores.
    fn with_foreign_files(&self, update: &Update) -> Result<Files, FsError> {
        let ignored = Ignored::of(&self.project.root);
        let line_ends = LineEnds::of(&self.project.root);
        update.with_foreign_files(
            |path| ignored.has(path),
            |path, bytes| line_ends.as_committed(path, bytes),
        )
    }

    /// Returns the locks, plus each held release that `atoms` name with its version. The release then gets an
    /// ebuild, so that a person can repeat its failure.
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

    /// Checks that each name given to `--accept` is a distfile or a git tag in the lock of one of these packages.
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

    /// Checks whether the package's lock has everything that the specs which share it need.
    pub fn fits(&self, owner: &PackageName) -> bool {
        let mut sharing = self.project.sharing(owner);
        sharing.all(|file| resolve::package(&self.project, file, &self.locks).is_ok())
    }

    /// Renders the overlay from `locks`, and returns how the disk differs from it.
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

/// Fails if a sparse checkout leaves out a file in these folders, because the file would count as removed.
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
