//! This machine, made ready to run cells.

use std::path::Path;

use super::cache;
use super::error::HostError;
use super::fingerprint::folder_fingerprint;
use super::setup::{EngineKind, Setup};
use super::work_dir::WorkDir;
use crate::gentoo::Digest;
use crate::sys::fs;

pub struct Host {
    pub engine: EngineKind,
    pub image_id: String,
    pub tree_id: Option<Digest>,
}

pub fn check_tree(tree: &Path) -> Result<(), HostError> {
    match tree.join("profiles/repo_name").is_file() {
        true => Ok(()),
        false => Err(HostError::new(
            format!("{} is no ebuild repository", tree.display()),
            "Give --tree a copy of ::gentoo.",
        )),
    }
}

impl Host {
    pub fn prepare(setup: &Setup) -> Result<Self, HostError> {
        let engine = EngineKind::choose(setup)?;
        setup.tree.as_deref().map(check_tree).transpose()?;
        fs::create_dir(&setup.distdir)?;
        WorkDir::reap(&setup.cache)?;
        cache::prune(&setup.cache);
        let (image_id, tree_id) = rayon::join(
            || engine.engine().prepare(&setup.image),
            || setup.tree.as_deref().map(folder_fingerprint),
        );
        Ok(Self {
            engine,
            image_id: image_id?,
            tree_id,
        })
    }
}
