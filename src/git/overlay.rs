//! The overlay's files as a commit has them.

use std::collections::BTreeMap;

use git2::{ObjectType, Repository, Tree};

use super::{GitError, Snapshot};

pub type Files = BTreeMap<String, Vec<u8>>;

/// Whether the tree is an overlay itself, as that of a published branch is.
pub(super) fn is_overlay(tree: &Tree<'_>) -> bool {
    tree.get_path("profiles/repo_name".as_ref()).is_ok()
}

impl Snapshot<'_> {
    /// Those in the project's `folder` or, on a published branch, those at the root. There may be none.
    pub fn overlay(&self, folder: &str) -> Result<Files, GitError> {
        let git = &self.repo.git;
        match self.tree.get_path(&self.repo.prefix.join(folder)) {
            Ok(entry) => files(git, &git.find_tree(entry.id())?),
            Err(_) if is_overlay(&self.tree) => files(git, &self.tree),
            Err(_) => Ok(Files::new()),
        }
    }
}

pub(super) fn files(git: &Repository, tree: &Tree<'_>) -> Result<Files, GitError> {
    let mut found = Files::new();
    for entry in tree {
        let name = String::from_utf8_lossy(entry.name_bytes());
        match entry.kind() {
            Some(ObjectType::Blob) => {
                found.insert(
                    name.into_owned(),
                    git.find_blob(entry.id())?.content().to_vec(),
                );
            }
            Some(ObjectType::Tree) => {
                let below = files(git, &git.find_tree(entry.id())?)?;
                found.extend(
                    below
                        .into_iter()
                        .map(|(path, bytes)| (format!("{name}/{path}"), bytes)),
                );
            }
            _ => {}
        }
    }
    Ok(found)
}
