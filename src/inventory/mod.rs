//! The record of what one build of a package installs. It has enough detail to compare the build with another version.

mod binary;
mod gpu_code;
mod licence;
mod python;
mod reading;
mod stored;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use binary::Binary;
pub use licence::Licence;
pub use python::name_of as requirement_name;
pub use stored::{INVENTORY, Stored};

use crate::cuda::Sm;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    #[serde(flatten)]
    pub records: Records,
    /// The ELF files, keyed by their paths.
    pub binaries: BTreeMap<String, Binary>,
    /// The Python requirements. The value says whether a run-time dependency meets the requirement.
    pub requirements: BTreeMap<String, bool>,
    /// The GPU architectures that the build was told to compile for. The list is empty for a prebuilt package.
    pub built_for: Vec<Sm>,
}

/// The facts that come from Portage and from the build folder. `execute/container/inventory.py` writes them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Records {
    /// The ebuild's SLOT, including the subslot.
    pub slot: String,
    /// The ebuild's LICENSE.
    pub license: String,
    pub licences: Vec<Licence>,
    /// The paths of the files and links.
    pub files: BTreeSet<String>,
    /// The size of the files, in bytes.
    pub size: u64,
    /// The libraries that a file needs, and that no run-time dependency provides.
    pub unprovided: BTreeSet<String>,
    /// The Python distributions that the run-time dependencies install, each as `name-version`.
    pub distributions: BTreeSet<String>,
    /// The options that the build system was given, and never read.
    pub unused_options: BTreeSet<String>,
    pub qa_notices: BTreeSet<String>,
}

impl Inventory {
    /// Lists the names of the files in any `bin` or `sbin` folder.
    pub fn programs(&self) -> BTreeSet<&str> {
        let parts = self
            .records
            .files
            .iter()
            .filter_map(|it| it.rsplit_once('/'));
        let is_for_programs = |folder: &str| folder.ends_with("/bin") || folder.ends_with("/sbin");
        let programs = parts.filter(|(folder, _)| is_for_programs(folder));
        programs.map(|(_, name)| name).collect()
    }

    /// Lists the headers, each by its path below an `include` folder.
    pub fn headers(&self) -> BTreeSet<&str> {
        let parts = self
            .records
            .files
            .iter()
            .filter_map(|it| it.split_once("/include/"));
        parts.map(|(_, name)| name).collect()
    }
}
