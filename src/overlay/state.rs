//! The state folder `.nvoverlay/`. It has the file lock that allows changes to a project, and room for temporary files.

use std::path::{Path, PathBuf};

use crate::sys::{At, FileLock, FsError, fs};

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("another nvoverlay is changing {}; run this again when it has finished", .0.display())]
    Busy(PathBuf),
    #[error(transparent)]
    Fs(#[from] FsError),
}

#[derive(Debug)]
pub struct State {
    folder: PathBuf,
    scratch: PathBuf,
    _lock: FileLock,
}

impl State {
    pub fn acquire(root: &Path) -> Result<Self, StateError> {
        let folder = root.join(".nvoverlay");
        let lock = folder.join("lock");
        let ignore = folder.join(".gitignore");
        let scratch = folder.join("scratch");
        if let Some(link) = [&folder, &lock].into_iter().find(|path| path.is_symlink()) {
            return Err(fs::not_plain(link).into());
        }
        fs::create_dir(&folder)?;
        let lock = FileLock::try_new(&lock)?.ok_or_else(|| StateError::Busy(root.to_owned()))?;
        fs::remove_dir(&scratch)?;
        std::fs::create_dir(&scratch).at(&scratch)?;
        if !ignore.exists() {
            fs::replace(&ignore, &scratch, "*\n")?;
        }
        Ok(Self {
            folder,
            scratch,
            _lock: lock,
        })
    }

    /// Returns a folder for temporary files. The folder is on the project's file system, and `acquire` empties it.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Returns the path of a state file, which stays after this process ends.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}
