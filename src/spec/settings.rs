//! `specs/overlay.yaml`.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CudaChoice, Line, Url, UseChoice};
use crate::gentoo::{Arch, HashKind, Name, PackageName};
use crate::text_type::{Invalid, checked_string, is_word, text_type};

/// What holds for the whole overlay.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The repository's name, as in ::nvidia-stack.
    pub name: RepoName,
    /// The repositories that it builds on.
    pub masters: Vec<RepoName>,
    /// The overlay is the project's own folder, and has an author's packages too. `init --adopt` sets this.
    #[serde(default)]
    pub adopted: bool,
    /// The Manifests' hashes: SHA256, which NVIDIA publishes, or Gentoo's BLAKE2B and SHA512.
    pub hashes: BTreeSet<HashKind>,
    pub arches: BTreeSet<Arch>,
    /// The first line of each ebuild, such as "2026 Gentoo Authors".
    pub copyright: Option<Line>,
    /// The git URL of nvoverlay's own source. With it, the overlay has a live ebuild for nvoverlay.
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
    /// The package that installs /opt/cuda.
    pub toolkit: PackageName,
    /// The CUDA majors that have a toolkit. Builds for any other are left out.
    pub majors: BTreeSet<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct TestSettings {
    /// The container image to test in. Any with Portage will do.
    pub image: Option<Line>,
    /// Licences that test runs accept, as in ACCEPT_LICENSE.
    pub accept_licenses: Vec<Name>,
    /// Packages of other repositories, such as sci-ml/ggml::gentoo. Each is tested against the new releases that it
    /// needs, and can hold them.
    pub consumers: Vec<Consumer>,
    /// The packages that a night covers, such as dev-libs/* or sci-ml/tensorrt. The default is all.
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
    /// The CUDA releases to test with: all, edges, or a list such as [12.9, 13.0]. The default is all. With edges, a
    /// version gets the oldest and the newest release that it can use, and one of each major between them.
    pub cuda: Vec<CudaChoice>,
    /// Each is default, minimal, maximal, or changes to the default such as "samples -rdma".
    pub use_sets: Vec<UseChoice>,
}
