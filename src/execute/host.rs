//! The state of this machine once it is ready to run containers.

use std::path::Path;

use super::cache::{self, CacheLimit};
use super::choice::Choice;
use super::error::HostError;
use super::images::{ImageFolder, Mark};
use super::pin::Pin;
use super::setup::{EngineKind, Setup};
use super::work_dir::{Remover, WorkDir};
use crate::sys::fs;

/// A machine that is ready to run containers. `Host::prepare` creates this value.
pub struct Host {
    /// The run's setup. `setup.tree` is a folder on this machine, even if ::gentoo came from a container image.
    pub setup: Setup,
    pub engine: EngineKind,
    pub image_id: String,
    pub choice: Choice,
    /// While these two folders are open, no other run removes the container image or the unpacked ::gentoo repository.
    pub(super) image_folder: Option<ImageFolder>,
    pub(super) tree_folder: Option<ImageFolder>,
}

pub fn check_tree(tree: &Path) -> Result<(), HostError> {
    if tree.join("profiles/repo_name").is_file() {
        Ok(())
    } else {
        Err(HostError::new(
            format!("{} is not an ebuild repository", tree.display()),
            "Give --tree a copy of ::gentoo.",
        ))
    }
}

impl Host {
    /// Creates a host for a container image that is already on this machine.
    pub(super) fn with_image(
        setup: Setup,
        engine: EngineKind,
        image_id: String,
    ) -> Result<Self, HostError> {
        fs::create_dir(&setup.distdir)?;
        Ok(Self {
            setup,
            engine,
            image_id,
            choice: Choice::default(),
            image_folder: None,
            tree_folder: None,
        })
    }

    /// Makes the next run look for a newer image.
    pub fn mark_outdated(&self) {
        if let Some(folder) = &self.image_folder {
            let _ = folder.mark(Mark::Outdated);
            self.setup.pin.iter().for_each(Pin::mark_outdated);
        }
    }

    pub fn work_dir(&self) -> Result<WorkDir<'_>, HostError> {
        WorkDir::new(&self.setup.cache, self.remover())
    }

    /// Removes a folder, whoever owns its files.
    pub fn remove(&self, folder: &Path) {
        self.remover().remove(folder);
    }

    pub fn trim_cache(&self) {
        self.trim(None);
    }

    /// Trims the cache, and also removes the entries that were private to this run.
    pub fn leave_cache(&self) {
        self.trim(self.setup.private_entries.as_deref());
    }

    fn trim(&self, spent: Option<&str>) {
        let bytes = self.setup.cache_size;
        cache::trim(&self.setup.cache, &CacheLimit { bytes, spent }, &|folder| {
            self.remove(folder);
        });
    }

    pub(super) fn remover(&self) -> Remover<'_> {
        Remover {
            engine: self.engine,
            image: &self.image_id,
        }
    }
}
