//! One change to a hand-written package: the files to write, and the commit to make.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::commit::Committed;
use super::commit_message::{message, paragraphs, versions};
use super::hand_written::stored_text;
use super::{ProjectError, Workspace};
use crate::follow;
use crate::gentoo::PackageName;
use crate::git::{CommitView, LineEnds, Repo};
use crate::lock::Lock;
use crate::overlay::State;
use crate::sys::{At, FileEdits, Files, FsError, fs};

/// The size limit of a file, in MiB.
const MAX_FILE: u64 = 64;

/// A planned change to a hand-written package. The project's state folder keeps the edit until it is committed.
#[derive(Serialize, Deserialize)]
pub struct HandEdit {
    /// The contents of each file before and after the edit, by its path from the project's root.
    files: BTreeMap<String, [Option<Vec<u8>>; 2]>,
    paragraphs: Vec<String>,
}

impl HandEdit {
    /// Plans the edit from the `old` lock to the `new` one. `overlay` has the package's folder as it is before the
    /// edit. Returns `None` if no file would change.
    pub fn new(
        workspace: &Workspace,
        overlay: &Files,
        name: &PackageName,
        old: &Lock,
        new: &Lock,
    ) -> Option<Self> {
        let project = &workspace.project;
        let package = &project.followed[name];
        let edits = follow::edits(package, new, overlay, &project.settings);
        let those = |is_added: bool| {
            let paths = edits.iter().filter(|(_, it)| it.is_some() == is_added);
            versions(name, paths.map(|(path, _)| path))
        };
        let after = &(&package.ebuilds | &those(true)) - &those(false);
        let summaries = vec![message(name, &package.ebuilds, &after)];
        let paragraphs = paragraphs(name, old, new, summaries, edits.is_empty());

        let mut edit = Self::of(edits, overlay, paragraphs);
        // The stored lock may still have a hold that has ended. Any other change removes that hold too.
        let stored = stored_text(new);
        if !edit.files.is_empty() || stored_text(old) != stored {
            let path = Lock::followed_path(name);
            let on_disk = fs::read(&project.root.join(&path), MAX_FILE).ok();
            let contents = [on_disk, stored.map(String::into_bytes)];
            if contents[0] != contents[1] {
                edit.files.insert(path, contents);
            }
        }
        (!edit.files.is_empty()).then_some(edit)
    }

    /// Plans the removal of a package. `files` are all the files of that package.
    pub fn removal(name: &PackageName, files: &Files) -> Self {
        let edits = files.keys().map(|path| (path.clone(), None));
        Self::of(edits.collect(), files, vec![format!("{name}: treeclean")])
    }

    fn of(edits: FileEdits, before: &Files, paragraphs: Vec<String>) -> Self {
        let with_before = |(path, after): (String, _)| {
            let before = before.get(&path).cloned();
            (path, [before, after])
        };
        Self {
            files: edits.into_iter().map(with_before).collect(),
            paragraphs,
        }
    }

    /// Checks whether the commit has each of the edit's files exactly as it was before the edit.
    pub fn follows(&self, commit: &CommitView<'_>) -> bool {
        let mut files = self.files.iter();
        files.all(|(path, [before, _])| commit.read(path) == *before)
    }

    /// Checks that nobody has changed any of the files after the edit was planned.
    pub fn still_fits(&self, root: &Path) -> bool {
        let line_ends = LineEnds::of(root);
        self.files.iter().all(|(path, contents)| {
            let now = fs::read(&root.join(path), MAX_FILE).ok();
            contents.contains(&now)
                || contents.contains(&now.map(|it| line_ends.as_committed(path, it)))
        })
    }

    /// Writes the files. The Manifest is written before the ebuilds, so that an ebuild never lacks its digests.
    pub fn write(&self, root: &Path, state: &State) -> Result<(), FsError> {
        let (written, removed): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|(_, [_, it])| it.is_some());
        let is_ebuild = |it: &(&String, _)| it.0.ends_with(".ebuild");
        let (ebuilds, others): (Vec<_>, Vec<_>) = written.into_iter().partition(is_ebuild);
        for (path, [_, content]) in others.into_iter().chain(ebuilds).chain(removed) {
            let path = root.join(path);
            match content {
                Some(bytes) => fs::replace(&path, state.scratch(), bytes)?,
                None => {
                    fs::optional(std::fs::remove_file(&path).at(&path))?;
                    // Remove the folders that are now empty. The loop stops at the first folder that is not empty.
                    let _ = path.ancestors().skip(1).try_for_each(std::fs::remove_dir);
                }
            }
        }
        Ok(())
    }

    /// Commits the edit, unless HEAD already has it. The message ends with the paragraphs in `details`.
    pub fn commit(
        &self,
        repo: &Repo,
        state: &State,
        trailers: &[String],
        details: &[String],
    ) -> Result<Option<Committed>, ProjectError> {
        let head = repo.ready_to_commit()?;
        let after = self
            .files
            .iter()
            .map(|(path, it)| (path.clone(), it[1].clone()));
        let files = FileEdits::from_iter(
            after.filter(|(path, it)| head.read(path) != *it || it.is_none() && head.has(path)),
        );
        if files.is_empty() {
            return Ok(None);
        }
        let message = [&self.paragraphs, details].concat().join("\n\n");
        Committed::make(repo, state, &files, &message, trailers).map(Some)
    }
}

/// Fails if the package has uncommitted changes. The commit of a copied ebuild would include that unfinished work.
pub fn refuse_uncommitted(
    repo: &Repo,
    name: &PackageName,
    overlay: &Files,
) -> Result<(), ProjectError> {
    let committed = repo.ready_to_commit()?.folder(name)?;
    let on_disk =
        crate::render::files_of(overlay, name).map(|(path, it)| (&path[name.len() + 1..], it));
    if on_disk.eq(committed.iter().map(|(path, it)| (path.as_str(), it))) {
        return Ok(());
    }
    Err(ProjectError::NotReady(format!(
        "{name} has changes that are not committed; commit them, or undo them"
    )))
}
