//! The files of a project that no commit would hold.

use std::path::Path;
use std::sync::Mutex;

use super::Repo;

pub struct Ignored(Option<Mutex<Repo>>);

impl Ignored {
    /// Nothing is ignored outside a repository, nor in one that ignores the whole project.
    pub fn of(root: &Path) -> Self {
        let repo = Repo::open(root)
            .ok()
            .filter(|repo| !repo.ignores("specs/overlay.yaml"));
        Self(repo.map(Mutex::new))
    }

    /// `path` is from the project's root.
    pub fn has(&self, path: &str) -> bool {
        let repo = self.0.as_ref().and_then(|repo| repo.lock().ok());
        repo.is_some_and(|repo| repo.ignores(path))
    }
}

impl Repo {
    /// As to git, no rule holds for a file that is tracked.
    fn ignores(&self, path: &str) -> bool {
        let path = self.prefix.join(path);
        let is_tracked = |index: git2::Index| index.get_path(&path, 0).is_some();
        self.git.is_path_ignored(&path) == Ok(true) && !self.git.index().is_ok_and(is_tracked)
    }
}
