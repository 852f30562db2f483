//! The overlay's files as a commit has them.

use std::path::Path;

use git2::{FileMode, ObjectType, Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};

use super::{GitError, Snapshot};
use crate::sys::Files;

/// Whether the tree is an overlay itself, as that of a published branch is.
pub(super) fn is_overlay(tree: &Tree<'_>) -> bool {
    tree.get_path("profiles/repo_name".as_ref()).is_ok()
}

impl Snapshot<'_> {
    /// Those in a folder of the project. There may be none.
    pub fn folder(&self, folder: &str) -> Result<Files, GitError> {
        let git = &self.repo.git;
        match subtree(&self.tree, &self.repo.prefix.join(folder)) {
            Some(id) => files(git, &git.find_tree(id)?),
            None => Ok(Files::new()),
        }
    }

    /// Those in the project's `folder` or, on a published branch, those at the root. There may be none.
    pub fn overlay(&self, folder: &str) -> Result<Files, GitError> {
        match self.folder(folder)? {
            found if found.is_empty() && is_overlay(&self.tree) => {
                files(&self.repo.git, &self.tree)
            }
            found => Ok(found),
        }
    }
}

pub(super) fn subtree(tree: &Tree<'_>, path: &Path) -> Option<Oid> {
    if path.as_os_str().is_empty() {
        return Some(tree.id());
    }
    Some(tree.get_path(path).ok()?.id())
}

/// A link stands for the file that it leads to, as on disk.
pub(super) fn files(git: &Repository, tree: &Tree<'_>) -> Result<Files, GitError> {
    let mut blobs = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(ObjectType::Blob) {
            let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
            blobs.push((
                path,
                entry.id(),
                entry.filemode() == i32::from(FileMode::Link),
            ));
        }
        TreeWalkResult::Ok
    })?;

    let mut found = Files::new();
    let mut links = Vec::new();
    for (path, id, is_link) in blobs {
        let content = git.find_blob(id)?.content().to_vec();
        if is_link {
            links.push((target(&path, &String::from_utf8_lossy(&content)), path));
        } else {
            found.insert(path, content);
        }
    }
    for (target, path) in links {
        found.extend(found.get(&target).cloned().map(|content| (path, content)));
    }
    Ok(found)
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
