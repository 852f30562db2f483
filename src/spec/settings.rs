//! The overlay's settings, which are in `specs/overlay.yaml`.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CudaChoice, Line, Url, UseChoice};
use crate::gentoo::{Arch, HashKind, Name, PackageName};
use crate::text_type::{Invalid, checked_string, is_word, text_type};

/// The settings that apply to every package of the overlay.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The name of the overlay's repository, such as nvidia-stack for ::nvidia-stack.
    pub name: RepoName,
    /// The repositories that the overlay builds on, such as gentoo.
    pub masters: Vec<RepoName>,
    /// If true, the project's own folder is the overlay, and also has hand-written packages.
    /// `init --adopt` sets this key.
    #[serde(default)]
    pub adopted: bool,
    /// The hashes in the Manifests. Choose SHA256, which NVIDIA publishes, or BLAKE2B and SHA512, which Gentoo uses.
    pub hashes: BTreeSet<HashKind>,
    /// The CPU architectures that the overlay supports.
    pub arches: BTreeSet<Arch>,
    /// The text of the copyright line at the top of each ebuild and eclass, such as "2026 Gentoo Authors".
    pub copyright: Option<Line>,
    /// The git URL of nvoverlay's own source. If you give the URL, the overlay gets a live ebuild for nvoverlay.
    pub repository: Option<Url>,
    pub cuda: CudaSettings,
    #[serde(default)]
    pub test: TestSettings,
}

checked_string!(
    RepoName,
    "a repository name",
    "use letters, digits, _ and -, and do not start with -",
    |text| { is_word(text, "_-") && !text.starts_with('-') }
);

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CudaSettings {
    /// The package that installs the default CUDA toolkit in /opt/cuda.
    pub toolkit: PackageName,
    /// The CUDA major versions that have a toolkit. A package's builds for other major versions are left out.
    pub majors: BTreeSet<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct TestSettings {
    /// The container image that tests run in. The image must have Portage.
    pub image: Option<Line>,
    /// The licences that test runs accept, with the names that ACCEPT_LICENSE uses.
    pub accept_licenses: Vec<Name>,
    /// Packages of other repositories that depend on the overlay's packages, such as sci-ml/ggml::gentoo. Each consumer
    /// is tested with the new releases that it needs. If a release breaks a consumer, the release is held.
    pub consumers: Vec<Consumer>,
    /// The packages that a night covers, such as dev-libs/* or sci-ml/tensorrt. The default is all packages.
    pub packages: Vec<PackagePattern>,
    pub matrix: Matrix,
}

/// A package's name, in which `*` stands for any text.
#[derive(Debug, Clone)]
pub struct PackagePattern(String, Regex);

impl PackagePattern {
    pub fn matches(&self, package: &PackageName) -> bool {
        self.1.is_match(package)
    }
}

impl FromStr for PackagePattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let help = "write it like dev-libs/* or sci-ml/tensorrt, with a category and no version";
        let invalid = || Invalid::new(text, "a pattern for packages", help);
        PackageName::from_str(&text.replace('*', "x")).map_err(|_| invalid())?;
        let regex = format!("^{}$", regex::escape(text).replace(r"\*", ".*"));
        Ok(Self(
            text.to_owned(),
            Regex::new(&regex).map_err(|_| invalid())?,
        ))
    }
}

impl fmt::Display for PackagePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_type!(PackagePattern);

checked_string!(
    Consumer,
    "a package of another repository",
    "write it like sci-ml/ggml::gentoo, with no version",
    |text| { split_consumer(text).is_some() }
);

fn split_consumer(text: &str) -> Option<(PackageName, RepoName)> {
    let (package, repository) = text.split_once("::")?;
    Some((package.parse().ok()?, repository.parse().ok()?))
}

impl Consumer {
    pub fn parts(&self) -> (PackageName, RepoName) {
        split_consumer(self).expect("the text was checked when it was read")
    }
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Matrix {
    /// The CUDA releases to test with: all, edges, or a list such as [12.9, 13.0]. The default is all. With edges, each
    /// version of a package is tested with the oldest and the newest CUDA release that it can use, and with one release
    /// of each CUDA major version between those two.
    pub cuda: Vec<CudaChoice>,
    /// The sets of USE flags to test with. Each set is default, minimal, maximal, or a list of changes to the default
    /// flags, such as "samples -rdma".
    pub use_sets: Vec<UseChoice>,
}
