//! Writes the changes that `bump`, `drop` and `accept` make to a hand-written package, and commits them if asked.

use std::path::PathBuf;

use super::commit::Committed;
use super::hand_edit::{HandEdit, refuse_uncommitted};
use super::{ProjectError, Workspace};
use crate::gentoo::PackageName;
use crate::git::Repo;
use crate::lock::Lock;
use crate::overlay::State;
use crate::sys::{At, fs};

pub struct HandWriter<'a> {
    pub workspace: &'a mut Workspace,
    pub state: &'a State,
    pub repo: Option<&'a Repo>,
    pub trailers: &'a [String],
}

impl HandWriter<'_> {
    pub fn write(
        &mut self,
        name: &PackageName,
        lock: &Lock,
    ) -> Result<Vec<Committed>, ProjectError> {
        let mut commits = self.commit_last_edit(name)?;
        let old = &self.workspace.locks[name];
        if lock == old {
            return Ok(commits);
        }
        let folder = self.workspace.files_on_disk(name)?;
        if let Some(repo) = self.repo {
            refuse_uncommitted(repo, name, &folder)?;
        }
        self.refuse_harmful_drops(name, lock)?;
        if let Some(edit) = HandEdit::new(self.workspace, &folder, name, old, lock) {
            commits.extend(self.apply(name, &edit)?);
        }
        self.workspace.read_hand_written_again(name)?;
        Ok(commits)
    }

    pub fn remove(&mut self, name: &PackageName) -> Result<Vec<Committed>, ProjectError> {
        let edit = self.workspace.removal_of_hand_written(name)?;
        self.workspace.project.followed.remove(name);
        self.workspace.locks.remove(name);
        self.apply(name, &edit)
    }

    /// Commits an edit that the previous run left uncommitted, because that run was killed or had no `--commit`.
    fn commit_last_edit(&mut self, name: &PackageName) -> Result<Vec<Committed>, ProjectError> {
        let file = self.last_edit(name);
        let (Some(repo), Ok(edit)) = (self.repo, fs::read_json::<HandEdit>(&file)) else {
            return Ok(Vec::new());
        };
        let refusal = refuse_uncommitted(repo, name, &self.workspace.files_on_disk(name)?);
        if refusal.is_ok() {
            // A person has committed the edit, or has undone it.
            std::fs::remove_file(&file).at(&file)?;
            return Ok(Vec::new());
        }
        if !edit.follows(&repo.ready_to_commit()?) || !edit.still_fits(&self.workspace.project.root)
        {
            refusal?;
        }
        let commits = self.apply(name, &edit)?;
        self.workspace.read_hand_written_again(name)?;
        Ok(commits)
    }

    fn refuse_harmful_drops(&self, name: &PackageName, lock: &Lock) -> Result<(), ProjectError> {
        let package = &self.workspace.project.followed[name];
        let mut gone = Vec::from_iter(package.released());
        gone.retain(|it| lock.release(&it.with_revision(0)).is_none());
        if gone.len() == package.ebuilds.len() && lock.releases.is_empty() && !gone.is_empty() {
            return Err(ProjectError::BadArgument(format!(
                "no ebuild of {name} would be left; remove the whole package with `drop --all`"
            )));
        }
        for version in gone {
            let path = package.path(version);
            if package.linked.contains(version) {
                return Err(ProjectError::NotReady(format!(
                    "another ebuild is a link to {path}; drop the link first"
                )));
            }
            self.workspace.refuse_to_lose_work(&path)?;
        }
        Ok(())
    }

    fn apply(&self, name: &PackageName, edit: &HandEdit) -> Result<Vec<Committed>, ProjectError> {
        let file = self.last_edit(name);
        fs::write_json(&file, edit)?;
        edit.write(&self.workspace.project.root, self.state)?;
        let Some(repo) = self.repo else {
            return Ok(Vec::new());
        };
        let commit = edit.commit(repo, self.state, self.trailers, &[])?;
        std::fs::remove_file(&file).at(&file)?;
        Ok(Vec::from_iter(commit))
    }

    fn last_edit(&self, name: &PackageName) -> PathBuf {
        let file = format!("edit-of-{}.json", name.replace('/', ":"));
        self.state.file(&file)
    }
}
