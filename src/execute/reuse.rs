//! Keeps each cell's last result in the cache. The cell's own job decides whether that result is still valid.

use super::cache::{Cache, CacheEntry, Kind};
use super::error::HostError;
use super::job::Job;
use super::{cache_keys, cell_folder};
use crate::sys::{FileLock, fs};

fn open(job: &Job) -> Result<(CacheEntry, FileLock), HostError> {
    let entry = Cache::shared(&job.setup).open(Kind::Result, &cache_keys::result(job))?;
    let lock = entry.lock_for_making(|| {})?;
    Ok((entry, lock))
}

/// Copies the cached result into the cell's folder, unless an interrupted run has left a result there.
pub fn offer(job: &Job) -> Result<(), HostError> {
    let (entry, _lock) = open(job)?;
    let own = cell_folder::stored(&job.folder());
    if entry.is_whole() && own.is_none_or(|result| result.provenance.fingerprint.is_none()) {
        fs::remove_dir(&job.folder())?;
        cell_folder::copy(&entry.data(), &job.folder(), Cache::shared(&job.setup))?;
    }
    Ok(())
}

pub fn keep(job: &Job) -> Result<(), HostError> {
    let (entry, _lock) = open(job)?;
    entry.distrust()?;
    fs::remove_dir(&entry.data())?;
    cell_folder::copy(&job.folder(), &entry.data(), Cache::shared(&job.setup))?;
    Ok(entry.seal_unsynced(fs::size_below(&entry.data()))?)
}
