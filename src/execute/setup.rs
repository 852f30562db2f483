//! What the user chose for a run: where its tests run, and how.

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

/// Where and with what the tests run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    /// The default is the first that is installed.
    pub engine: Option<EngineKind>,
    /// An image's name or, for bubblewrap, a root folder.
    pub image: String,
    /// A ::gentoo tree. Without one, `Host::prepare` unpacks one from an image, unless `image` has its own.
    pub tree: Option<PathBuf>,
    /// The image of the tree, if the user has named one.
    pub tree_image: Option<String>,
    /// It leads to the one image, and the one tree, that all machines of the run use.
    pub pin: Option<Pin>,
    /// For bubblewrap: the driver's libraries, if not those that ldconfig knows.
    pub driver_dir: Option<PathBuf>,
    pub distdir: PathBuf,
    pub cache: PathBuf,
    /// In bytes.
    pub cache_size: u64,
    /// For a run that takes nothing from the cache and leaves nothing: what the names of its entries start with.
    pub private_entries: Option<String>,
    /// Whether to take ::gentoo's packages from the image's binary host, if it has one.
    pub binary_host: bool,
    pub overlay: PathBuf,
    pub overlay_name: String,
    pub accept_licenses: Vec<String>,
}

impl Setup {
    /// Returns the run's image and tree, once some machine has chosen them.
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

    /// The run then builds everything itself, in cache entries that no other run has, and that go when it ends.
    pub fn take_nothing_ready_made(&mut self) {
        let this_run = format!("{:?} {}", SystemTime::now(), std::process::id());
        self.private_entries = Some(format!("clean-{:.8}-", Digest::sha256(this_run)));
        self.binary_host = false;
    }
}

/// How the tests run.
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
    /// The git revision that updates start from.
    pub published: String,
    /// How many builds share a machine's processors.
    pub builds_at_once: usize,
}

impl RunOptions {
    pub const DEFAULT_TIMEOUT: Timeout = Timeout(Duration::from_secs(4 * 3600));

    /// Checks whether a run with these options runs every test, with nobody at the terminal.
    pub fn can_prove(&self) -> bool {
        self.is_routine() && !self.build_only
    }

    /// Checks whether the run is no experiment, which would choose among the tests or wait for someone at the terminal.
    pub fn is_routine(&self) -> bool {
        self.filters.is_empty() && self.rules_sm.is_none() && !self.shell
    }

    /// Two variables leave tests out. They become the options that do the same, so that results say so.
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
