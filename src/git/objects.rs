//! Reads git trees and blobs that a partial clone may lack. The `git` program fetches them, because libgit2 cannot.

use git2::{Blob, Commit, ErrorCode, Oid, Tree};

use super::{GitError, Repo};

/// The id of the empty git tree, which git knows in every repository.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

impl Repo {
    /// Returns the commit's git tree. If the tree is missing, it is fetched together with all its folders.
    pub(super) fn tree_of(&self, commit: &Commit<'_>) -> Result<Tree<'_>, GitError> {
        let id = commit.tree_id();
        self.fetching(
            || self.git.find_tree(id),
            &["ls-tree", "-rd", &id.to_string()],
        )
    }

    /// Returns a blob of `tree`. If the blob is missing, a diff makes git fetch all missing blobs of `tree` in one
    /// request.
    pub(super) fn blob_in(&self, tree: Oid, id: Oid) -> Result<Blob<'_>, GitError> {
        self.fetching(
            || self.git.find_blob(id),
            &[
                "diff-tree",
                "-r",
                "--shortstat",
                EMPTY_TREE,
                &tree.to_string(),
            ],
        )
    }

    pub(super) fn blob(&self, id: Oid) -> Result<Blob<'_>, GitError> {
        self.fetching(
            || self.git.find_blob(id),
            &["cat-file", "-s", &id.to_string()],
        )
    }

    fn fetching<T>(
        &self,
        find: impl Fn() -> Result<T, git2::Error>,
        arguments: &[&str],
    ) -> Result<T, GitError> {
        match find() {
            Err(error) if error.code() == ErrorCode::NotFound => {
                self.git_program(arguments)?;
                Ok(find()?)
            }
            found => Ok(found?),
        }
    }
}
