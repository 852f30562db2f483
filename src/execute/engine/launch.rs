//! What every engine is asked for: one container that runs to its end.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::setup::Setup;

pub struct Mount {
    pub host: PathBuf,
    pub inside: String,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(host: &Path, inside: &str) -> Self {
        Self {
            host: host.to_owned(),
            inside: inside.to_owned(),
            writable: false,
        }
    }

    pub fn writable(host: &Path, inside: &str) -> Self {
        Self {
            writable: true,
            ..Self::read_only(host, inside)
        }
    }
}

/// One container. A layer goes by the path that the cache gave it, whether the engine keeps it there or not.
pub struct Launch<'a> {
    pub name: &'a str,
    /// For the engine's own files.
    pub work: &'a Path,
    pub image_id: &'a str,
    pub mounts: &'a [Mount],
    /// Over the image, lowest first.
    pub layers: &'a [PathBuf],
    /// It stays when its command ends, for `commit`.
    pub is_kept: bool,
    pub device: Option<&'a Device>,
    pub network: bool,
    pub terminal: bool,
    /// Arguments for bash.
    pub script: &'a [&'a str],
}

pub trait Engine: Sync {
    /// The arguments that give a container this GPU, or what is wrong with the way to it.
    fn gpu_arguments(&self, setup: &Setup, device: &Device) -> Result<Vec<OsString>, HostError>;

    fn command(&self, setup: &Setup, launch: &Launch<'_>) -> Result<Command, HostError>;

    /// Removes a container that was kept, or whose command was killed. It may be gone already.
    fn remove(&self, name: &str);

    /// Makes a layer of what a kept container changed. Gives its size in bytes.
    fn commit(&self, launch: &Launch<'_>, layer: &Path) -> Result<u64, HostError>;

    /// Someone may have pruned the engine's store.
    fn has_layer(&self, layer: &Path) -> bool;

    /// Removes what the engine keeps of a layer outside the cache.
    fn remove_layer(&self, layer: &Path);

    /// Empties a folder of files that a container left under ids of its own.
    fn empty_as_root(&self, folder: &Path, image: &str);

    /// The folder of its own in which it keeps layers and containers, if it has one.
    fn store(&self) -> Option<PathBuf>;
}

/// A path for a mount option, where these characters separate fields and cannot be escaped in every engine.
pub fn mountable(path: &Path) -> Result<&str, HostError> {
    let text = path
        .to_str()
        .filter(|text| !text.contains([':', ',', '\\']));
    text.ok_or_else(|| {
        HostError::new(
            format!("{} cannot be mounted", path.display()),
            "Use a path with no colon, comma or backslash.",
        )
    })
}
