//! The files of a project that git ignores, and that therefore no commit would contain.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use super::{GitError, Repo, ask_git};

const SETTINGS: &str = "specs/overlay.yaml";

pub struct Ignored(Source);

enum Source {
    Rules(Mutex<Repo>),
    List(BTreeSet<String>),
}

impl Ignored {
    /// Reads the ignore rules. Nothing counts as ignored outside a repository, or if git ignores the whole project.
    pub fn of(root: &Path) -> Self {
        let nothing = Source::List(BTreeSet::new());
        let ignored = Self(match Repo::open(root) {
            Ok(repo) => Source::Rules(Mutex::new(repo)),
            Err(GitError::NoRepository(_)) => return Self(nothing),
            // The `git` program can read the repositories that libgit2 cannot.
            Err(_) => {
                let arguments = [
                    "ls-files",
                    "-z",
                    "--others",
                    "--ignored",
                    "--exclude-standard",
                ];
                let listing = ask_git(root, &arguments).unwrap_or_default();
                Source::List(listing.split('\0').map(str::to_owned).collect())
            }
        });
        if ignored.has(SETTINGS) {
            Self(nothing)
        } else {
            ignored
        }
    }

    /// Checks whether git ignores the file. `path` is relative to the project's root.
    pub fn has(&self, path: &str) -> bool {
        match &self.0 {
            Source::Rules(repo) => repo.lock().is_ok_and(|repo| repo.ignores(path)),
            Source::List(paths) => paths.contains(path),
        }
    }
}

impl Repo {
    /// Applies the ignore rules as git does: they never apply to a tracked file.
    fn ignores(&self, path: &str) -> bool {
        let path = self.prefix.join(path);
        let is_tracked = |index: git2::Index| index.get_path(&path, 0).is_some();
        self.git.is_path_ignored(&path) == Ok(true) && !self.git.index().is_ok_and(is_tracked)
    }
}
