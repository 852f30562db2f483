//! Exclusive locks, which the kernel gives up however their holder ends.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::{At, FsError};

#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// `None` if another holder has it.
    pub fn try_new(path: &Path) -> Result<Option<Self>, FsError> {
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .at(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).at(path),
        }
    }

    pub fn wait(path: &Path) -> Result<Self, FsError> {
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .at(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the lock.
        let _ = self.0.unlock();
    }
}
