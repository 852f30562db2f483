//! The files that a sparse checkout leaves out.

use std::path::Path;

use super::{GitError, Repo, ask_git};

/// Lists the tracked files of a project that are not checked out, by their paths from the project's root.
pub fn not_checked_out(root: &Path) -> Vec<String> {
    let may_be_sparse = match Repo::open(root) {
        Ok(repo) => {
            repo.git
                .config()
                .and_then(|it| it.get_bool("core.sparseCheckout"))
                == Ok(true)
        }
        Err(error) => !matches!(error, GitError::NoRepository(_)),
    };
    let listing = may_be_sparse.then(|| ask_git(root, &["ls-files", "-t", "-z"]));
    let listing = listing.and_then(Result::ok).unwrap_or_default();
    let skipped = listing
        .split('\0')
        .filter_map(|line| line.strip_prefix("S "));
    let absent = skipped.filter(|path| root.join(path).symlink_metadata().is_err());
    absent.map(str::to_owned).collect()
}
