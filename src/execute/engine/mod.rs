//! Container engines. Each turns a `Launch` into one command that runs to its end.

mod bubblewrap;
mod cdi;
mod oci;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::gpu::Device;
use super::{HostError, Setup};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Podman,
    Docker,
    #[value(alias = "bwrap")]
    Bubblewrap,
}

pub struct Mount {
    pub host: PathBuf,
    pub inside: &'static str,
    pub writable: bool,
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

impl EngineKind {
    /// A folder can only be bubblewrap's. For an image, podman is preferred.
    pub fn choose(setup: &Setup) -> Result<Self, HostError> {
        let folder = Path::new(&setup.image)
            .is_absolute()
            .then_some(Self::Bubblewrap);
        let installed = || {
            [Self::Podman, Self::Docker]
                .into_iter()
                .find(|engine| is_on_path(&engine.to_string()))
        };
        setup.engine.or(folder).or_else(installed).ok_or_else(|| {
            HostError::new(
                "neither podman nor docker is installed",
                "Install one, or give bubblewrap a root folder with --image.",
            )
        })
    }

    pub fn engine(self) -> &'static dyn Engine {
        match self {
            Self::Podman => &oci::Oci(Self::Podman),
            Self::Docker => &oci::Oci(Self::Docker),
            Self::Bubblewrap => &bubblewrap::Bubblewrap,
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

/// A path for a mount option, where these characters separate fields and cannot be escaped in every engine.
fn mountable(path: &Path) -> Result<&str, HostError> {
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
