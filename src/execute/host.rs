//! This machine, made ready to run cells.

use std::path::Path;
use std::process::Command;

use super::cache::{self, folder_fingerprint};
use super::engine::{Launch, Mount};
use super::gpu::Device;
use super::portage::Inputs;
use super::work_dir::WorkDir;
use super::{EngineKind, HostError, Setup};
use crate::gentoo::Digest;
use crate::sys::fs;

pub struct Host {
    pub engine: EngineKind,
    pub image_id: String,
    pub tree_id: Option<Digest>,
}

pub fn name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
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

    /// The command that runs one step of `step.sh` in a container. Only `fetch` has the network.
    pub fn step(
        &self,
        setup: &Setup,
        inputs: &Inputs<'_>,
        device: &Device,
        step: &str,
        terminal: bool,
    ) -> Result<Command, HostError> {
        let mount = |host: &Path, inside, writable| Mount {
            host: host.to_owned(),
            inside,
            writable,
        };
        let mut mounts = vec![
            mount(&inputs.folder, "/run/nvoverlay/job", false),
            mount(&setup.overlay, "/run/nvoverlay/overlay", false),
            mount(&setup.distdir, "/run/nvoverlay/distfiles", true),
        ];
        mounts.extend(
            setup
                .tree
                .iter()
                .map(|tree| mount(tree, "/var/db/repos/gentoo", false)),
        );
        mounts.extend(
            inputs
                .writable
                .iter()
                .map(|(host, inside)| mount(host, inside, true)),
        );
        let launch = Launch {
            name: &inputs.work.container(step),
            work: inputs.work.path(),
            mounts: &mounts,
            device,
            network: step == "fetch",
            terminal,
            script: &[
                "/run/nvoverlay/job/step.sh",
                if terminal { "attend" } else { step },
            ],
        };
        self.engine.engine().command(setup, &launch)
    }
}
