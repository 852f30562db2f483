//! A cell's scratch folder. It doubles as the record of its containers, so that a later run can clear up.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;

use super::error::HostError;
use super::setup::EngineKind;
use crate::sys::{At, FileLock, child, fs, host_name};

/// The steps of `step.sh`, which each get a container.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    Preflight,
    /// The only one with the network.
    Fetch,
    Build,
}

impl StepKind {
    pub const ALL: [Self; 3] = [Self::Preflight, Self::Fetch, Self::Build];

    pub fn name(self) -> &'static str {
        match self {
            Self::Preflight => "preflight",
            Self::Fetch => "fetch",
            Self::Build => "build",
        }
    }

    pub fn log(self) -> String {
        format!("{}.log", self.name())
    }
}

pub struct WorkDir {
    path: PathBuf,
    _owner: FileLock,
}

/// By host, since a cluster may share the cache and containers are local.
fn parent(cache: &Path) -> PathBuf {
    cache.join("work").join(host_name())
}

/// Keeps `reap` away from a folder that exists and is not yet locked.
fn guard(cache: &Path) -> Result<FileLock, HostError> {
    fs::create_dir(&parent(cache))?;
    Ok(FileLock::wait(&parent(cache).join(".lock"))?)
}

impl WorkDir {
    pub fn new(cache: &Path, engine: EngineKind) -> Result<Self, HostError> {
        let _guard = guard(cache)?;
        let path = tempfile::Builder::new()
            .prefix(&format!("{engine}-"))
            .tempdir_in(parent(cache))
            .at(cache)?
            .keep();
        Ok(Self {
            _owner: FileLock::wait(&path.join("owner"))?,
            path,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn container(&self, step: StepKind) -> String {
        container(&self.path, step)
    }

    /// Removes the folders, and containers, of runs that were killed.
    pub fn reap(cache: &Path) -> Result<(), HostError> {
        let _guard = guard(cache)?;
        for entry in std::fs::read_dir(parent(cache)).at(cache)?.flatten() {
            let (path, name) = (
                entry.path(),
                entry.file_name().to_string_lossy().into_owned(),
            );
            let engine = name
                .split_once('-')
                .and_then(|(engine, _)| EngineKind::from_str(engine, false).ok());
            if let (Some(engine), Ok(Some(_dead_owner))) =
                (engine, FileLock::try_new(&path.join("owner")))
            {
                for step in StepKind::ALL {
                    engine.engine().remove(&container(&path, step));
                }
                remove_tree(&path);
            }
        }
        Ok(())
    }
}

fn container(work: &Path, step: StepKind) -> String {
    format!(
        "nvoverlay-{}-{}",
        work.file_name().unwrap_or_default().display(),
        step.name()
    )
}

/// Also removes what a rootless container's build user owns.
pub fn remove_tree(path: &Path) {
    if fs::remove_dir(path).is_err() {
        let _ = child::output(
            Command::new("unshare")
                .args(["--map-root-user", "--map-auto", "rm", "-rf", "--"])
                .arg(path),
        );
    }
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        remove_tree(&self.path);
    }
}
