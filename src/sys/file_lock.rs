//! File locks. The kernel releases such a lock when its process ends, even if the process is killed.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{At, FsError};

#[derive(Debug)]
pub struct FileLock(File);

fn open(path: &Path) -> Result<File, FsError> {
    // NFS gives a shared lock only on a file that is open for reading.
    let mut options = File::options();
    options.create(true).read(true).append(true);
    options.open(path).at(path)
}

impl FileLock {
    /// Takes the lock without waiting. Returns `None` if the file is already locked.
    pub fn try_new(path: &Path) -> Result<Option<Self>, FsError> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).at(path),
        }
    }

    pub fn wait(path: &Path) -> Result<Self, FsError> {
        let file = open(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }

    /// Waits for a shared lock, which other processes may have at the same time.
    pub fn share(path: &Path) -> Result<Self, FsError> {
        let file = open(path)?;
        file.lock_shared().at(path)?;
        Ok(Self(file))
    }

    /// Checks whether `path` is still the locked file. The previous holder of the lock may have removed the file.
    pub fn is_on(&self, path: &Path) -> bool {
        match (self.0.metadata(), path.metadata()) {
            (Ok(held), Ok(named)) => held.ino() == named.ino(),
            _ => false,
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing the file is not enough, because a child process between fork and exec shares the lock.
        let _ = self.0.unlock();
    }
}
