//! What every engine is asked for: one container that runs to its end.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::setup::Setup;

pub struct Mount {
    pub host: PathBuf,
    pub inside: &'static str,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(host: &Path, inside: &'static str) -> Self {
        Self {
            host: host.to_owned(),
            inside,
            writable: false,
        }
    }

    pub fn writable(host: &Path, inside: &'static str) -> Self {
        Self {
            writable: true,
            ..Self::read_only(host, inside)
        }
    }
}

/// One container, which is gone when its command ends.
pub struct Launch<'a> {
    pub name: &'a str,
    /// For the engine's own files.
    pub work: &'a Path,
    pub mounts: &'a [Mount],
    pub device: &'a Device,
    pub network: bool,
    pub terminal: bool,
    /// Arguments for bash.
    pub script: &'a [&'a str],
}

pub trait Engine: Sync {
    /// Checks that the engine works, and fetches the image if need be. Returns what identifies the image.
    fn prepare(&self, image: &str) -> Result<String, HostError>;

    /// The arguments that give a container this GPU, or what is wrong with the way to it.
    fn gpu_arguments(&self, setup: &Setup, device: &Device) -> Result<Vec<OsString>, HostError>;

    fn command(&self, setup: &Setup, launch: &Launch<'_>) -> Result<Command, HostError>;

    /// Removes a container whose command was killed. It may be gone already.
    fn remove(&self, name: &str);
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
