//! The cache's records about each container image. This module also removes images that a newer image has replaced.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;

use crate::execute::setup::EngineKind;
use crate::sys::{At, FileLock, FsError, fs, host_name};

/// A replaced image stays for this long after its last use, because a night does not keep it open between its test
/// runs.
const GRACE: Duration = Duration::from_secs(12 * 3600);
/// The folder of any other image is removed when no run has used the image for this long.
const UNUSED: Duration = Duration::from_secs(30 * 86_400);
const USERS: &str = "users";
const GUARD: &str = ".lock";

/// An empty file in an image's folder, which records a fact about the image and when it was found.
#[derive(Debug, Clone, Copy)]
pub enum Mark {
    Used,
    /// The registry had no newer image when the mark was made.
    Newest,
    /// nvoverlay pulled the image, or pulled another in its place, and so may remove it.
    Removable,
    /// Portage has found that the image's own packages are too old for ::gentoo.
    Outdated,
}

impl Mark {
    fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{self:?}").to_lowercase())
    }

    fn age(self, folder: &Path) -> Option<Duration> {
        let time = self.path(folder).metadata().ok()?.modified().ok()?;
        Some(time.elapsed().unwrap_or_default())
    }
}

/// The cache's folder for one image. While the folder is open, neither the folder nor the image is removed.
pub struct ImageFolder {
    path: PathBuf,
    _user: FileLock,
}

/// Returns the folder that contains this host's image folders. Each host has its own engine store, even if the cache is
/// shared.
fn parent(cache: &Path, engine: EngineKind) -> PathBuf {
    cache.join(format!("images/{engine}@{}", host_name()))
}

impl ImageFolder {
    pub fn open(cache: &Path, engine: EngineKind, id: &str) -> Result<Self, FsError> {
        let parent = parent(cache, engine);
        fs::create_dir(&parent)?;
        let _guard = FileLock::wait(&parent.join(GUARD))?;
        let path = parent.join(id.trim_start_matches("sha256:"));
        fs::create_dir(&path)?;
        let folder = Self {
            _user: FileLock::share(&path.join(USERS))?,
            path,
        };
        folder.mark(Mark::Used)?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn mark(&self, mark: Mark) -> Result<(), FsError> {
        let path = mark.path(&self.path);
        std::fs::write(&path, "").at(path)
    }

    /// Returns the age of a mark, or `None` if the folder has no such mark.
    pub fn age(&self, mark: Mark) -> Option<Duration> {
        mark.age(&self.path)
    }
}

impl Drop for ImageFolder {
    fn drop(&mut self) {
        let _ = self.mark(Mark::Used);
    }
}

/// Removes the images whose name now points to a newer image, and the copies of ::gentoo that were unpacked from them.
pub fn sweep(cache: &Path) {
    for engine in EngineKind::value_variants() {
        let parent = parent(cache, *engine);
        let Ok(Some(_guard)) = FileLock::try_new(&parent.join(GUARD)) else {
            continue;
        };
        for entry in std::fs::read_dir(&parent).into_iter().flatten().flatten() {
            if let Ok(Some(_alone)) = FileLock::try_new(&entry.path().join(USERS)) {
                sweep_one(*engine, &entry.file_name().to_string_lossy(), &entry.path());
            }
        }
    }
}

fn sweep_one(engine: EngineKind, id: &str, folder: &Path) {
    let idle = Mark::Used.age(folder).unwrap_or(Duration::MAX);
    if idle < GRACE {
        return;
    }
    if let Some(oci) = engine.oci()
        && let Some(image) = oci.find(id)
    {
        if image.has_tag && idle < UNUSED {
            return;
        }
        if !image.has_tag && Mark::Removable.age(folder).is_some() {
            oci.remove_image(id);
            if oci.find(id).is_some() {
                return;
            }
        }
    }
    // The folder is renamed first, so that no run mistakes a half-removed copy of ::gentoo for a complete one.
    let doomed = folder.with_extension("gone");
    if std::fs::rename(folder, &doomed).is_ok() {
        let _ = fs::remove_dir(&doomed);
    }
}
