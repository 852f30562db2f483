//! Removes a whole package, together with its spec.

use itertools::join;

use super::error::ProjectError;
use super::hand_edit::HandEdit;
use super::snapshot::Snapshot;
use super::workspace::Workspace;
use super::writing::WriteRules;
use crate::gentoo::PackageName;
use crate::git::Repo;
use crate::lock::Locks;
use crate::overlay::{State, Update};
use crate::plan::Listed;
use crate::spec::Problem;
use crate::sys::{Files, fs};

impl Workspace {
    /// Removes a package from the overlay, and then removes the folder of its spec.
    pub fn remove(
        &mut self,
        state: &State,
        name: &PackageName,
        rules: WriteRules,
    ) -> Result<Update, ProjectError> {
        let folder = format!("specs/{name}");
        let heirs = self.project.sharing(name).map(|file| &file.name);
        let heirs = join(heirs.filter(|heir| *heir != name), ", ");
        if !heirs.is_empty() {
            let problem = Problem::in_file(folder, format!("this spec is extended by {heirs}"));
            return Err(problem
                .help("first drop each package that extends it")
                .into());
        }
        self.refuse_to_lose_work(&folder)?;
        self.refuse_to_strand(name)?;
        let file = self.project.packages.remove(name);
        let lock = self.locks.remove(name);
        let written = self.write(state, Locks::new(), rules);
        if written.is_err() {
            self.project
                .packages
                .extend(file.map(|file| (name.clone(), file)));
            self.locks.extend(lock.map(|lock| (name.clone(), lock)));
        }
        let update = written?;
        fs::remove_dir(&self.project.root.join(&folder))?;
        Ok(update)
    }

    pub(super) fn removal_of_hand_written(
        &self,
        name: &PackageName,
    ) -> Result<HandEdit, ProjectError> {
        let mut files = Files::new();
        for folder in [name.to_string(), format!("specs/{name}")] {
            self.refuse_to_lose_work(&folder)?;
            files.extend(self.files_on_disk(&folder)?);
        }
        // A broken link has no contents, so `files_on_disk` leaves it out. The link must still be removed.
        let committed = Repo::open_if_any(&self.project.root)?;
        if let Some(head) = committed.as_ref().and_then(Repo::head) {
            let walk = walkdir::WalkDir::new(self.project.root.join(name.as_str()));
            let links = walk
                .into_iter()
                .flatten()
                .filter(walkdir::DirEntry::path_is_symlink);
            for link in links {
                let path = link
                    .path()
                    .strip_prefix(&self.project.root)
                    .ok()
                    .and_then(|it| it.to_str());
                files.extend(
                    path.filter(|it| head.has(it))
                        .map(|it| (it.to_owned(), Vec::new())),
                );
            }
        }
        let now = Snapshot::generate(self.with_locks(self.locks.clone())?)?;
        let gone = now.catalog.versions_of(name).map(|it| it.path.clone());
        now.may_lose(&gone.collect(), |_| true)?;
        Ok(HandEdit::removal(name, &files))
    }

    /// Fails if the folder has uncommitted files, which git cannot restore. A lock is exempt: `bump` can write it
    /// again.
    pub(super) fn refuse_to_lose_work(&self, folder: &str) -> Result<(), ProjectError> {
        let Some(repo) = Repo::open_if_any(&self.project.root)? else {
            return Ok(());
        };
        let mut paths = repo.uncommitted(folder)?;
        paths.retain(|path| !path.ends_with("/lock.json"));
        if paths.is_empty() {
            return Ok(());
        }
        Err(ProjectError::NotReady(format!(
            "these files are not committed, and would be lost:\n  {}\nCommit them, or remove them yourself",
            paths.join("\n  ")
        )))
    }

    /// Fails if a hand-written ebuild needs the package. `write` makes this check for the ebuilds that have a spec.
    fn refuse_to_strand(&self, name: &PackageName) -> Result<(), ProjectError> {
        let Ok(now) = Snapshot::generate(self.with_locks(self.locks.clone())?) else {
            return Ok(());
        };
        let generated = now.catalog.versions_of(name).filter(|it| it.has_spec);
        let gone = generated.map(|listed| listed.path.clone()).collect();
        now.may_lose(&gone, Listed::is_hand_written)
    }
}
