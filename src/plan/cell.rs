//! A cell is one entry of the test matrix. This module describes a cell, and gives it an identity.

use std::collections::BTreeMap;
use std::fmt;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::listed::Listed;
use crate::cuda::Sm;
use crate::gentoo::{Digest, PackageName, UseSet, Version};

/// A cell as plans and results show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub package: PackageName,
    /// Upstream's version, with no revision.
    pub version: Version,
    /// The revision of a hand-written ebuild, because the overlay may have several revisions of one version. For any
    /// other ebuild the value is 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: u32,
    /// The repository that the package comes from, if that is not the overlay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// The release of the CUDA toolkit, such as 12.9.
    pub cuda: Option<Version>,
    #[serde(rename = "use")]
    pub flags: UseSet,
    pub gpu: Option<Sm>,
    /// The versions of the overlay's packages that the cell is built against.
    pub dependencies: BTreeMap<PackageName, Version>,
    /// The hand-written versions that the planner expects as dependencies. Portage may have to choose other versions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expected: BTreeMap<PackageName, Version>,
    /// True if no available GPU can run the cell, so that the cell is only built.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub build_only: bool,
    /// If this field is set, the cell is an update test: it updates a machine that has this earlier version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update_from: Option<Version>,
    pub runnable: bool,
    /// The reason why the cell cannot run. For a cell that can run, the text says what will not work.
    pub reason: Option<String>,
}

/// The identity of a cell: everything that tells one cell from another. A cell's printed name shows only part of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CellId {
    package: PackageName,
    /// The version, with its revision.
    version: Version,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    repository: Option<String>,
    cuda: Option<Version>,
    flags: UseSet,
    dependencies: BTreeMap<PackageName, Version>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    expected: BTreeMap<PackageName, Version>,
    gpu: Option<Sm>,
    driver: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    update_from: Option<Version>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Cell {
    /// Describes a build that the gate asks for and that cannot be planned. The gate cannot ask Portage about an ebuild
    /// that has no spec, so the gate learns from a run's excluded cells that the build is impossible. The gate compares
    /// whole cells, so the text of `reason` must stay the same between releases.
    pub fn impossible(listed: &Listed, dependencies: &[&Listed], reason: String) -> Self {
        let release = |it: &&Listed| (it.package.clone(), it.release());
        Self {
            package: listed.package.clone(),
            version: listed.release(),
            revision: listed.version.revision(),
            repository: listed.repository.clone(),
            cuda: None,
            flags: UseSet::new(),
            gpu: None,
            dependencies: dependencies.iter().map(release).collect(),
            expected: BTreeMap::new(),
            build_only: true,
            update_from: None,
            runnable: false,
            reason: Some(reason),
        }
    }

    pub fn impossible_pair(consumer: &Listed, new: &Listed) -> Self {
        let reason = format!("no flags make Portage build it against {new}");
        Self::impossible(consumer, &[new], reason)
    }

    /// Returns the version as people read it, which tells two revisions of a hand-written version apart.
    pub fn full_version(&self) -> Version {
        self.version.with_revision(self.revision)
    }

    /// Checks whether the cell tests `listed`. For a consumer from another repository, any version counts. For a
    /// version that has a spec, any revision counts.
    pub fn is_of(&self, listed: &Listed) -> bool {
        let has_its_revision = listed.has_spec || self.revision == listed.version.revision();
        self.package == listed.package
            && self.repository == listed.repository
            && (listed.is_foreign() || self.version == listed.release() && has_its_revision)
    }

    /// Checks whether the cell has this version, or gives Portage the chance to choose it.
    pub fn offers(&self, dependency: &Listed) -> bool {
        self.has(dependency)
            || self.expected.get(&dependency.package) == Some(&dependency.release())
    }

    /// Checks that the plan gave the cell no other version of the package of `pin`.
    pub fn agrees_with(&self, pin: &Listed) -> bool {
        let planned = match pin.has_spec {
            true => &self.dependencies,
            false => &self.expected,
        };
        let version = planned.get(&pin.package);
        version.is_none_or(|it| *it == pin.release())
    }

    /// Checks whether the cell is built against this version.
    pub fn has(&self, dependency: &Listed) -> bool {
        self.dependencies.get(&dependency.package) == Some(&dependency.release())
    }
}

impl CellId {
    /// Makes the identity of a cell. `version` is the ebuild's version, with its revision.
    pub fn new(cell: &Cell, version: &Version, driver: Option<&Version>) -> Self {
        Self {
            package: cell.package.clone(),
            version: version.clone(),
            repository: cell.repository.clone(),
            cuda: cell.cuda.clone(),
            flags: cell.flags.clone(),
            dependencies: cell.dependencies.clone(),
            expected: cell.expected.clone(),
            gpu: cell.gpu,
            driver: driver.cloned(),
            update_from: cell.update_from.clone(),
        }
    }

    pub fn digest_for_any_driver(&self) -> Digest {
        let driver = None;
        Self {
            driver,
            ..self.clone()
        }
        .digest()
    }

    pub fn digest(&self) -> Digest {
        Digest::sha256(serde_json::json!(self).to_string())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.package, self.full_version())?;
        if let Some(repository) = &self.repository {
            write!(f, "::{repository}")?;
        }
        if !self.flags.is_empty() {
            write!(f, " [{}]", join(&self.flags, " "))?;
        }
        if let Some(release) = &self.cuda {
            write!(f, " CUDA {release}")?;
        }
        if let Some(sm) = self.gpu {
            write!(f, " {sm}")?;
        }
        match &self.update_from {
            Some(version) => write!(f, " (update from {version})"),
            None if self.build_only => f.write_str(" (build only)"),
            None => Ok(()),
        }
    }
}
