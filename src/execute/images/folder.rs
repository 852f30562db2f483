//! What the cache knows of each image, and the removal of images that a newer one has replaced.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;

use crate::execute::setup::EngineKind;
use crate::sys::{At, FileLock, FsError, fs, host_name};

/// A replaced image stays for this long after its last use, since a run does not hold it between its tries.
const GRACE: Duration = Duration::from_secs(12 * 3600);
/// The folder of any other image goes when no run has used it for this long.
const UNUSED: Duration = Duration::from_secs(30 * 86_400);
const USERS: &str = "users";
const GUARD: &str = ".lock";

/// An empty file in an image's folder.
#[derive(Debug, Clone, Copy)]
pub enum Mark {
    Used,
    /// The registry had no newer image at this time.
    Newest,
    /// This program pulled the image, or pulled another in its place, and so may remove it.
    Removable,
    /// Portage has found the image's own packages to be too old for the tree.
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

/// The folder of one image. Neither it nor the image is removed while it is open.
pub struct ImageFolder {
    path: PathBuf,
    _user: FileLock,
}

/// An engine's store is this host's alone, even if the cache is shared.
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

    /// Returns `None` if the folder has no such mark.
    pub fn age(&self, mark: Mark) -> Option<Duration> {
        mark.age(&self.path)
    }
}

impl Drop for ImageFolder {
    fn drop(&mut self) {
        let _ = self.mark(Mark::Used);
    }
}

/// Removes the images that have lost their name to a newer one, with the trees that were unpacked from them.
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
    // The folder first loses its name, so that no run takes half a tree for a whole one.
    let doomed = folder.with_extension("gone");
    if std::fs::rename(folder, &doomed).is_ok() {
        let _ = fs::remove_dir(&doomed);
    }
}
