//! This machine, made ready to run containers.

use std::path::Path;

use super::cache::{self, CacheLimit};
use super::error::HostError;
use super::setup::{EngineKind, Setup};
use super::work_dir::{Remover, WorkDir};
use crate::sys::fs;

pub struct Host {
    pub setup: Setup,
    pub engine: EngineKind,
    pub image_id: String,
}

pub fn check_tree(tree: &Path) -> Result<(), HostError> {
    if tree.join("profiles/repo_name").is_file() {
        Ok(())
    } else {
        Err(HostError::new(
            format!("{} is no ebuild repository", tree.display()),
            "Give --tree a copy of ::gentoo.",
        ))
    }
}

impl Host {
    pub fn prepare(setup: &Setup) -> Result<Self, HostError> {
        let engine = EngineKind::choose(setup)?;
        setup.tree.as_deref().map(check_tree).transpose()?;
        fs::create_dir(&setup.distdir)?;
        let host = Self {
            setup: setup.clone(),
            engine,
            image_id: engine.engine().prepare(&setup.image)?,
        };
        WorkDir::reap(&setup.cache, host.remover())?;
        Ok(host)
    }

    pub fn work_dir(&self) -> Result<WorkDir<'_>, HostError> {
        WorkDir::new(&self.setup.cache, self.remover())
    }

    /// Whoever owns its files.
    pub fn remove(&self, folder: &Path) {
        self.remover().remove(folder);
    }

    pub fn trim_cache(&self) {
        self.trim(None);
    }

    /// Also drops the entries that were this run's alone.
    pub fn leave_cache(&self) {
        self.trim(self.setup.private_entries.as_deref());
    }

    fn trim(&self, spent: Option<&str>) {
        let bytes = self.setup.cache_size;
        cache::trim(&self.setup.cache, &CacheLimit { bytes, spent }, &|folder| {
            self.remove(folder);
        });
    }

    fn remover(&self) -> Remover<'_> {
        Remover {
            engine: self.engine,
            image: &self.image_id,
        }
    }
}
