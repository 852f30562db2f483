//! What is emerged for a cell. It names no GPU, so cells that differ only in theirs have equal builds.

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::pins::Pin;
use crate::gentoo::{Digest, FlagTest, PackageName, Version};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    pub target: Package,
    /// The overlay's packages that it certainly needs. Portage chooses any others.
    pub dependencies: Vec<Package>,
    /// Of the target's ebuild, and all that it may pull in.
    pub inputs: Digest,
    /// The same, less the target's own files.
    pub dependency_inputs: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub name: PackageName,
    /// With its revision.
    pub version: Version,
    /// Each of its flags, on or off.
    pub flags: Vec<FlagTest>,
}

impl Build {
    pub(super) fn new(target: &Pin<'_>, dependencies: &[Pin<'_>], catalog: &Catalog) -> Self {
        let listed = catalog
            .find(&target.ebuild.path())
            .expect("the overlay has each resolved ebuild");
        Self {
            target: Package::new(target),
            dependencies: dependencies.iter().map(Package::new).collect(),
            inputs: catalog.inputs(listed),
            dependency_inputs: catalog.dependency_inputs(listed),
        }
    }

    /// The dependencies, and then the target.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.dependencies.iter().chain([&self.target])
    }
}

impl Package {
    fn new(pin: &Pin<'_>) -> Self {
        let flags = pin.ebuild.flags.keys().map(|flag| FlagTest {
            flag: flag.clone(),
            on: pin.flags.contains(flag),
        });
        Self {
            name: pin.ebuild.name().clone(),
            version: pin.ebuild.version.clone(),
            flags: flags.collect(),
        }
    }

    /// `category/name-version`.
    pub fn cpv(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    pub fn atom(&self) -> String {
        format!("={}", self.cpv())
    }
}
