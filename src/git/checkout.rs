//! A second working tree, where commits can be made without changing the user's working tree or any branch.

use std::path::{Path, PathBuf};

use super::{GitError, Repo};

pub struct Checkout<'a> {
    origin: &'a Repo,
    folder: PathBuf,
}

impl Repo {
    /// Checks out HEAD in `folder`, which must not exist. The checkout is removed when the returned value is dropped.
    pub fn check_out(&self, folder: &Path) -> Result<Checkout<'_>, GitError> {
        let folder = std::path::absolute(folder).unwrap_or(folder.to_owned());
        // Hooks are off, because they are meant for the user's working tree. `--force` replaces the entry that a killed
        // run may have left in git's list of working trees.
        let add = ["-c", "core.hooksPath=/dev/null", "worktree", "add"];
        let options = ["--quiet", "--detach", "--force", "--force"];
        let place = ["--", &folder.to_string_lossy(), "HEAD"];
        self.git_program(&[&add[..], &options, &place].concat())?;
        Ok(Checkout {
            origin: self,
            folder,
        })
    }
}

impl Checkout<'_> {
    /// Returns the project's root in the checkout.
    pub fn root(&self) -> PathBuf {
        self.folder.join(&self.origin.prefix)
    }
}

impl Drop for Checkout<'_> {
    fn drop(&mut self) {
        let folder = self.folder.to_string_lossy();
        let remove = ["worktree", "remove", "--force", "--", &folder];
        let _ = self.origin.git_program(&remove);
    }
}
