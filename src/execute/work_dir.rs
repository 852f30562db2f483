//! A step's scratch folder. The folder's name also identifies the step's container, so a later run can remove both if
//! this run is killed.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::error::HostError;
use super::setup::EngineKind;
use crate::sys::{At, FileLock, fs, host_name};

pub struct WorkDir<'a> {
    path: PathBuf,
    remover: Remover<'a>,
    _owner: FileLock,
}

/// Removes folders, even if a killed container has left files there that belong to another user id.
#[derive(Clone, Copy)]
pub struct Remover<'a> {
    pub engine: EngineKind,
    pub image: &'a str,
}

impl Remover<'_> {
    pub fn remove(self, path: &Path) {
        for engine in [EngineKind::Bubblewrap, self.engine] {
            if fs::remove_dir(path).is_ok() {
                return;
            }
            engine.engine().empty_as_root(path, self.image);
        }
        let _ = fs::remove_dir(path);
    }
}

/// Returns the folder that contains this host's scratch folders. Each host has its own, because a cluster may share the
/// cache, but containers are local.
fn parent(cache: &Path) -> PathBuf {
    cache.join("work").join(host_name())
}

/// Takes the lock that stops `reap` from removing a new folder before its owner has locked it.
fn guard(cache: &Path) -> Result<FileLock, HostError> {
    fs::create_dir(&parent(cache))?;
    Ok(FileLock::wait(&parent(cache).join(".lock"))?)
}

impl<'a> WorkDir<'a> {
    pub fn new(cache: &Path, remover: Remover<'a>) -> Result<Self, HostError> {
        let _guard = guard(cache)?;
        let path = tempfile::Builder::new()
            .prefix(&format!("{}-", remover.engine))
            .tempdir_in(parent(cache))
            .at(cache)?
            .keep();
        Ok(Self {
            _owner: FileLock::wait(&path.join("owner"))?,
            remover,
            path,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn container(&self) -> String {
        container(&self.path)
    }

    /// Removes the folders, and containers, of runs that were killed.
    pub fn reap(cache: &Path, remover: Remover<'_>) -> Result<(), HostError> {
        let _guard = guard(cache)?;
        for entry in std::fs::read_dir(parent(cache)).at(cache)?.flatten() {
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            let engine = name
                .split_once('-')
                .and_then(|(engine, _)| EngineKind::from_str(engine, false).ok());
            if let (Some(engine), Ok(Some(_dead_owner))) =
                (engine, FileLock::try_new(&path.join("owner")))
            {
                engine.engine().remove(&container(&path));
                remover.remove(&path);
            }
        }
        Ok(())
    }
}

fn container(work: &Path) -> String {
    let name = work.file_name().unwrap_or_default();
    format!("nvoverlay-{}", name.display())
}

impl Drop for WorkDir<'_> {
    fn drop(&mut self) {
        self.remover.remove(&self.path);
    }
}
