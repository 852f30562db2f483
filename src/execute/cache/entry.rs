//! One folder of the cache. It is trusted only if it has its record, which is written last.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::execute::error::HostError;
use crate::execute::setup::{EngineKind, Setup};
use crate::gentoo::Digest;
use crate::sys::{At, FileLock, FsError, fs, host_name, interrupt};

/// Whoever uses the entry shares a lock on this file, which keeps `trim` away.
pub(super) const USERS: &str = "users";
/// It holds the entry's size in bytes, and its time is that of the last use.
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
            // Their layers are in the engine's own store, which no other host sees.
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
    /// It starts the name of each entry, which no other run then finds.
    prefix: &'a str,
}

impl<'a> Cache<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self {
            prefix: setup.private_entries.as_deref().unwrap_or_default(),
            ..Self::shared(setup)
        }
    }

    /// For what later runs may use, even of a run that builds afresh.
    pub fn shared(setup: &'a Setup) -> Self {
        Self::at(&setup.cache)
    }

    pub(super) fn at(folder: &'a Path) -> Self {
        Self { folder, prefix: "" }
    }

    /// The entry may be empty. It stays for as long as it is open.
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

/// Whoever builds afresh doubts the entry that other runs share, so the next of them makes it again.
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

    /// Waits until no one else is making it, and calls `on_wait` once if that takes time.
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

    /// Makes it trusted, once its data would outlast a power cut.
    pub fn seal(&self, bytes: u64) -> Result<(), FsError> {
        let folder = File::open(&self.path).at(&self.path)?;
        rustix::fs::syncfs(folder).at(&self.path)?;
        self.seal_unsynced(bytes)
    }

    /// For data that shows by itself when it is cut off, as JSON does.
    pub fn seal_unsynced(&self, bytes: u64) -> Result<(), FsError> {
        fs::replace(&self.path.join(RECORD), &self.path, bytes.to_string())
    }
}

impl Drop for CacheEntry {
    fn drop(&mut self) {
        mark_used(&self.path);
    }
}
