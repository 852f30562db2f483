//! The interface of a container engine. Its main task is to run one container until the container ends.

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

/// The description of one container. Each layer is identified by its path in the cache, even if the engine stores the
/// layer elsewhere.
pub struct Launch<'a> {
    pub name: &'a str,
    /// A folder for the engine's own files.
    pub work: &'a Path,
    pub image_id: &'a str,
    pub mounts: &'a [Mount],
    /// The layers on top of the image, with the lowest first.
    pub layers: &'a [PathBuf],
    /// True if the container must stay after its command ends, so that `commit` can use it.
    pub is_kept: bool,
    pub device: Option<&'a Device>,
    pub network: bool,
    pub terminal: bool,
    /// The arguments for bash.
    pub script: &'a [&'a str],
}

pub trait Engine: Sync {
    /// Returns the arguments that give a container this GPU. An error says why the engine cannot pass the GPU.
    fn gpu_arguments(&self, setup: &Setup, device: &Device) -> Result<Vec<OsString>, HostError>;

    fn command(&self, setup: &Setup, launch: &Launch<'_>) -> Result<Command, HostError>;

    /// Removes a container that was kept, or whose command was killed. It may be gone already.
    fn remove(&self, name: &str);

    /// Makes a layer from the changes in a kept container, and returns the layer's size in bytes.
    fn commit(&self, launch: &Launch<'_>, layer: &Path) -> Result<u64, HostError>;

    /// Checks whether the layer still exists, because someone may have pruned the engine's store.
    fn has_layer(&self, layer: &Path) -> bool;

    /// Removes the data of a layer that the engine stores outside the cache.
    fn remove_layer(&self, layer: &Path);

    /// Empties a folder whose files belong to the user ids of a container.
    fn empty_as_root(&self, folder: &Path, image: &str);

    /// Returns the engine's own folder for layers and containers, if it has one.
    fn store(&self) -> Option<PathBuf>;
}

/// Checks that a path can be used in a mount option. Colons, commas and backslashes are special there, and not every
/// engine can escape them.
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
