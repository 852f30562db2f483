//! Chooses the container engine for a run.

use std::path::Path;

use super::bubblewrap::Bubblewrap;
use super::launch::Engine;
use super::oci::Oci;
use crate::execute::error::HostError;
use crate::execute::setup::{EngineKind, Setup};

impl EngineKind {
    /// Returns the engine that the user named, if any. Otherwise a root folder gets bubblewrap, and an image gets
    /// podman, or docker if podman is not installed.
    pub fn choose(setup: &Setup) -> Result<Self, HostError> {
        let folder = Path::new(&setup.image)
            .is_absolute()
            .then_some(Self::Bubblewrap);
        setup.engine.or(folder).or_else(installed).ok_or_else(|| {
            HostError::new(
                "neither podman nor docker is installed",
                "Install one of them, or give bubblewrap a root folder with --image.",
            )
        })
    }

    /// Returns podman or docker. Returns `None` for bubblewrap, which has no images.
    pub fn oci(self) -> Option<Oci> {
        (self != Self::Bubblewrap).then_some(Oci(self))
    }

    /// Returns the engine that pulls the image with ::gentoo. For bubblewrap, that is podman or docker if one is
    /// installed.
    pub fn for_tree(self) -> Option<Oci> {
        self.oci().or_else(|| installed().map(Oci))
    }

    pub fn engine(self) -> &'static dyn Engine {
        match self {
            Self::Podman => &Oci(Self::Podman),
            Self::Docker => &Oci(Self::Docker),
            Self::Bubblewrap => &Bubblewrap,
        }
    }
}

fn installed() -> Option<EngineKind> {
    [EngineKind::Podman, EngineKind::Docker]
        .into_iter()
        .find(|engine| is_on_path(&engine.to_string()))
}

fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}
