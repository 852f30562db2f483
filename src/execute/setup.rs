//! The user's choices for a run: where the tests run, and how.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::pin::Pin;
use crate::cuda::Sm;
use crate::gentoo::Digest;
use crate::spec::{EnvName, Filter, Timeout};
use crate::sys::{At, Files, FsError, fs};
use crate::text_type::Invalid;

/// The container engine, image and folders that a run uses.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    /// The container engine. With `None`, `EngineKind::choose` picks one.
    pub engine: Option<EngineKind>,
    /// The name of a container image, or a root folder for bubblewrap.
    pub image: String,
    /// The folder of the ::gentoo repository. With `None`, `Host::prepare` unpacks the repository from an image, unless
    /// `image` contains its own copy.
    pub tree: Option<PathBuf>,
    /// The image that contains ::gentoo, if the user has named one.
    pub tree_image: Option<String>,
    /// The record of the container image and the copy of ::gentoo that all machines of the run use.
    pub pin: Option<Pin>,
    /// The folder with the driver's libraries, for bubblewrap. With `None`, ldconfig is asked.
    pub driver_dir: Option<PathBuf>,
    pub distdir: PathBuf,
    pub cache: PathBuf,
    /// The size limit of the cache, in bytes.
    pub cache_size: u64,
    /// The prefix for the names of this run's cache entries. Only a run that must take nothing from the cache, and
    /// leave nothing there, has a prefix.
    pub private_entries: Option<String>,
    /// True if packages of ::gentoo may come from the image's binary host.
    pub binary_host: bool,
    pub overlay: PathBuf,
    pub overlay_name: String,
    pub accept_licenses: Vec<String>,
}

impl Setup {
    /// Returns the run's container image and its copy of ::gentoo, once some machine has chosen them.
    pub(super) fn choice(&self) -> Option<Choice> {
        fs::read_json(&self.pin.as_ref()?.file).ok()
    }

    /// Containers see a copy of the overlay, so that an edit during a run cannot get into the cache under an old key.
    pub(super) fn copy_overlay(&self, overlay: &Files, folder: &Path) -> Result<(), FsError> {
        for (name, bytes) in overlay {
            let copy = folder.join(name);
            fs::create_dir(copy.parent().unwrap_or(&copy))?;
            std::fs::write(&copy, bytes).at(&copy)?;
            if let Ok(original) = self.overlay.join(name).metadata() {
                std::fs::set_permissions(&copy, original.permissions()).at(&copy)?;
            }
        }
        Ok(())
    }

    /// Makes the run build everything itself. The run gets private cache entries, which are removed when it ends.
    pub fn take_nothing_ready_made(&mut self) {
        let this_run = format!("{:?} {}", SystemTime::now(), std::process::id());
        self.private_entries = Some(format!("clean-{:.8}-", Digest::sha256(this_run)));
        self.binary_host = false;
    }
}

/// The options that say how the tests run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunOptions {
    #[serde(with = "super::variables")]
    pub env: BTreeMap<EnvName, String>,
    pub debug: bool,
    pub filters: Vec<Filter>,
    pub run_skipped: bool,
    pub rules_sm: Option<Sm>,
    pub seed: u32,
    pub timeout: Timeout,
    pub clean: bool,
    pub reuse: bool,
    pub keep_work: bool,
    pub shell: bool,
    pub build_only: bool,
    /// The git revision that update tests start from.
    pub published: String,
    /// The number of builds that share a machine's processors.
    pub builds_at_once: usize,
}

impl RunOptions {
    pub const DEFAULT_TIMEOUT: Timeout = Timeout(Duration::from_secs(4 * 3600));

    /// Checks whether a run with these options runs every test, with nobody at the terminal.
    pub fn can_prove(&self) -> bool {
        self.is_routine() && !self.build_only
    }

    /// Checks whether this is an ordinary run. Such a run does not select tests, use the skip rules of another GPU, or
    /// wait for someone at the terminal.
    pub fn is_routine(&self) -> bool {
        self.filters.is_empty() && self.rules_sm.is_none() && !self.shell
    }

    /// Sets a variable from `--env`. Two variables can leave tests out, so they are turned into the equivalent options,
    /// which the results record.
    pub fn set_variable(&mut self, name: &EnvName, value: &str) -> Result<(), Invalid> {
        match name.as_str() {
            "GPU_TEST_FILTER" => {
                let patterns = value.lines().filter(|line| !line.trim().is_empty());
                self.filters = patterns.map(str::parse).collect::<Result<_, _>>()?;
            }
            "GPU_TEST_SM" if value.is_empty() => self.rules_sm = None,
            "GPU_TEST_SM" => self.rules_sm = Some(value.parse()?),
            _ => {
                self.env.insert(name.clone(), value.to_owned());
            }
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Podman,
    Docker,
    #[value(alias = "bwrap")]
    Bubblewrap,
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
