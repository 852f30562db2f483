//! The overlay's files as a commit has them.

use std::path::Path;

use git2::{Commit, FileMode, ObjectType, Oid, Tree, TreeWalkMode, TreeWalkResult};

use super::{CommitView, GitError, Repo};
use crate::sys::Files;

/// Checks whether the root of the git tree is an overlay, as it is on a published branch.
pub(super) fn is_overlay(tree: &Tree<'_>) -> bool {
    tree.get_path("profiles/repo_name".as_ref()).is_ok()
}

impl CommitView<'_> {
    /// Returns the files in a folder of the project. The result is empty if the folder does not exist.
    pub fn folder(&self, folder: &str) -> Result<Files, GitError> {
        match subtree(&self.tree, &self.repo.prefix.join(folder)) {
            Some(id) => files(self.repo, &self.repo.git.find_tree(id)?),
            None => Ok(Files::new()),
        }
    }

    /// Returns the files in the project's `folder` or, on a published branch, the files at the root. There may be none.
    pub fn overlay(&self, folder: &str) -> Result<Files, GitError> {
        match self.folder(folder)? {
            found if found.is_empty() && is_overlay(&self.tree) => files(self.repo, &self.tree),
            found => Ok(found),
        }
    }

    /// Finds the commit that has the specs of this commit's overlay. For a published commit, it is an ancestor of HEAD.
    pub fn source(&self, folder: &str) -> Option<Self> {
        let repo = self.repo;
        if self.has("specs") {
            return repo.at(&self.id()).ok();
        }
        let path = repo.prefix.join(folder);
        let has_this_overlay = |it: &Commit<'_>| {
            repo.tree_of(it)
                .is_ok_and(|tree| subtree(&tree, &path) == Some(self.tree.id()))
        };
        let mut history = std::iter::successors(Some(repo.head()?.commit), |it| it.parent(0).ok());
        repo.at(&history.find(has_this_overlay)?.id().to_string())
            .ok()
    }
}

pub(super) fn subtree(tree: &Tree<'_>, path: &Path) -> Option<Oid> {
    if path.as_os_str().is_empty() {
        return Some(tree.id());
    }
    Some(tree.get_path(path).ok()?.id())
}

struct BlobEntry {
    path: String,
    id: Oid,
    is_link: bool,
}

/// Reads all files of a git tree. A link gets the contents of its target, as it does when it is read from the disk.
pub(super) fn files(repo: &Repo, tree: &Tree<'_>) -> Result<Files, GitError> {
    let mut entries = blob_entries(tree)?;
    entries.sort_by_key(|entry| entry.is_link);
    let mut found = Files::new();
    for BlobEntry { path, id, is_link } in entries {
        let content = repo.blob_in(tree.id(), id)?.content().to_vec();
        if !is_link {
            found.insert(path, content);
        } else if let Some(linked) = found.get(&target(&path, &String::from_utf8_lossy(&content))) {
            found.insert(path, linked.clone());
        }
    }
    Ok(found)
}

fn blob_entries(tree: &Tree<'_>) -> Result<Vec<BlobEntry>, GitError> {
    let mut entries = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(ObjectType::Blob) {
            entries.push(BlobEntry {
                path: format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())),
                id: entry.id(),
                is_link: entry.filemode() == i32::from(FileMode::Link),
            });
        }
        TreeWalkResult::Ok
    })?;
    Ok(entries)
}

fn target(link: &str, text: &str) -> String {
    let mut parts = Vec::from_iter(link.split('/'));
    parts.pop();
    for part in text.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
