//! One entry of the cache, which is a folder. An entry is trusted only if it has its record file, which is written
//! last.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::execute::error::HostError;
use crate::execute::setup::{EngineKind, Setup};
use crate::gentoo::Digest;
use crate::sys::{At, FileLock, FsError, fs, host_name, interrupt};

/// Every user of the entry takes a shared lock on this file, which stops `trim` from removing the entry.
pub(super) const USERS: &str = "users";
/// The file that contains the entry's size in bytes. Its modification time is the time of the entry's last use.
pub(super) const RECORD: &str = "record";
const MAKER: &str = "maker";
const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Layer(EngineKind),
    Package,
    Resolution,
    Result,
}

impl Kind {
    pub(super) fn folder(self, cache: &Path) -> PathBuf {
        cache.join(match self {
            Self::Layer(EngineKind::Bubblewrap) => "layers/bubblewrap".to_owned(),
            // podman and docker keep their layers in their own store, which no other host sees.
            Self::Layer(engine) => format!("layers/{engine}@{}", host_name()),
            Self::Package => "packages".to_owned(),
            Self::Resolution => "resolutions".to_owned(),
            Self::Result => "results".to_owned(),
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Cache<'a> {
    folder: &'a Path,
    /// The prefix of each entry's name. Other runs do not find entries that have a prefix.
    prefix: &'a str,
}

impl<'a> Cache<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self {
            prefix: setup.private_entries.as_deref().unwrap_or_default(),
            ..Self::shared(setup)
        }
    }

    /// Returns the cache that all runs share. Even a run with private entries uses it for what later runs may need.
    pub fn shared(setup: &'a Setup) -> Self {
        Self::at(&setup.cache)
    }

    pub(super) fn at(folder: &'a Path) -> Self {
        Self { folder, prefix: "" }
    }

    /// Opens an entry, which may be empty. The entry is not removed while it is open.
    pub fn open(self, kind: Kind, key: &Digest) -> Result<CacheEntry, FsError> {
        let path = self.path(kind, key);
        if !self.prefix.is_empty() {
            distrust_unless_open(&Self { prefix: "", ..self }.path(kind, key));
        }
        loop {
            fs::create_dir(&path)?;
            let lock = fs::optional(FileLock::share(&path.join(USERS)))?;
            if let Some(lock) = lock.filter(|lock| lock.is_on(&path.join(USERS))) {
                return Ok(CacheEntry { path, _user: lock });
            }
        }
    }

    pub fn mark_used(self, kind: Kind, key: &Digest) {
        mark_used(&self.path(kind, key));
    }

    fn path(self, kind: Kind, key: &Digest) -> PathBuf {
        let name = format!("{}{key:.24}", self.prefix);
        kind.folder(self.folder).join(name)
    }
}

/// Marks a shared entry as not trusted, unless another run has it open. A user who builds everything again probably
/// doubts the shared entry, so the next run that needs the entry makes it again.
fn distrust_unless_open(entry: &Path) {
    if let Ok(Some(_alone)) = FileLock::try_new(&entry.join(USERS)) {
        let _ = std::fs::remove_file(entry.join(RECORD));
    }
}

fn mark_used(entry: &Path) {
    let _ = File::open(entry.join(RECORD)).and_then(|file| file.set_modified(SystemTime::now()));
}

pub(super) fn data_of(entry: &Path) -> PathBuf {
    entry.join("data")
}

#[derive(Debug)]
pub struct CacheEntry {
    path: PathBuf,
    _user: FileLock,
}

impl CacheEntry {
    pub fn folder(&self) -> &Path {
        &self.path
    }

    pub fn data(&self) -> PathBuf {
        data_of(&self.path)
    }

    pub fn is_whole(&self) -> bool {
        self.path.join(RECORD).exists()
    }

    /// Waits until no other build is making the entry, and takes the lock. Calls `on_wait` once if it has to wait.
    pub fn lock_for_making(&self, on_wait: impl FnOnce()) -> Result<FileLock, HostError> {
        let mut on_wait = Some(on_wait);
        loop {
            if let Some(lock) = FileLock::try_new(&self.path.join(MAKER))? {
                return Ok(lock);
            }
            if interrupt::requested() {
                return Err(HostError::plain("interrupted"));
            }
            if let Some(tell) = on_wait.take() {
                tell();
            }
            std::thread::sleep(POLL);
        }
    }

    pub fn distrust(&self) -> Result<(), FsError> {
        let record = self.path.join(RECORD);
        fs::optional(std::fs::remove_file(&record).at(record)).map(drop)
    }

    /// Syncs the entry's data to the disk, so that it would survive a power cut, and then marks the entry as trusted.
    pub fn seal(&self, bytes: u64) -> Result<(), FsError> {
        let folder = File::open(&self.path).at(&self.path)?;
        rustix::fs::syncfs(folder).at(&self.path)?;
        self.seal_unsynced(bytes)
    }

    /// Marks the entry as trusted without a sync. Use this only for data such as JSON, where a reader notices if the
    /// end is missing.
    pub fn seal_unsynced(&self, bytes: u64) -> Result<(), FsError> {
        fs::replace(&self.path.join(RECORD), &self.path, bytes.to_string())
    }
}

impl Drop for CacheEntry {
    fn drop(&mut self) {
        mark_used(&self.path);
    }
}
