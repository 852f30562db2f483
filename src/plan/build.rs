//! The packages that are emerged for a cell. A build plan names no GPU, so cells that differ only in their GPU have
//! equal build plans.

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::listed::Listed;
use super::pinner::Dependencies;
use super::pins::Pin;
use super::resolution::{Download, Merge};
use crate::cuda::Platform;
use crate::gentoo::{Arch, Digest, FlagTest, PackageName, UseFlag, Version};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildPlan {
    pub target: Package,
    /// The overlay's packages that the target certainly needs. Portage chooses any other dependencies.
    pub dependencies: Vec<Package>,
    /// The consumers to install with the target. A cell's plan has `None`, and its target is tested. A plan with a list
    /// stands for a user's machine: Portage is asked only for the target and these consumers, and no tests run.
    pub consumers: Option<Vec<Package>>,
    /// The digest of the build inputs of the target's ebuild, and of every ebuild that the target may pull in.
    pub inputs: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub name: PackageName,
    /// The version, with its revision.
    pub version: Version,
    /// Every USE flag of the package, each set on or off.
    pub flags: Vec<FlagTest>,
    pub is_prebuilt: bool,
    /// The repository that the package comes from. `None` means the overlay.
    pub repository: Option<String>,
    /// True if the package has no spec, and has a test phase that RESTRICT allows with these flags.
    pub has_own_tests: bool,
    /// The distfiles that the package needs on this machine with these flags.
    pub distfiles: Vec<Download>,
}

impl BuildPlan {
    pub(super) fn new(
        target: &Pin<'_>,
        dependencies: &Dependencies<'_>,
        catalog: &Catalog,
    ) -> Self {
        let specified = dependencies.specified.iter().map(Package::new);
        let forced = dependencies
            .forced
            .iter()
            .copied()
            .map(Package::with_any_flags);
        Self {
            target: Package::new(target),
            dependencies: specified.chain(forced).collect(),
            consumers: None,
            inputs: catalog.inputs_of(target.ebuild),
        }
    }

    pub fn is_tested(&self) -> bool {
        self.consumers.is_none()
    }

    /// Lists the dependencies, the target and its consumers, in that order.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        let consumers = self.consumers.iter().flatten();
        self.dependencies
            .iter()
            .chain([&self.target])
            .chain(consumers)
    }

    /// Lists the packages that Portage is asked for.
    pub fn wanted(&self) -> impl Iterator<Item = &Package> {
        let only_pinned = if self.is_tested() {
            0
        } else {
            self.dependencies.len()
        };
        self.packages().skip(only_pinned)
    }
}

impl Package {
    fn new(pin: &Pin<'_>) -> Self {
        let flags = pin.ebuild.flags.keys().map(|flag| FlagTest {
            flag: flag.clone(),
            on: pin.flags.contains(flag),
        });
        let has_jetson = pin.flags.iter().any(UseFlag::is_jetson);
        let platform = if has_jetson {
            Platform::Jetson
        } else {
            Arch::HOST.into()
        };
        let archives = pin.ebuild.sources().filter(|archive| {
            archive.file.role.platform.is_none_or(|own| own == platform)
                && archive
                    .flag
                    .iter()
                    .all(|flag| pin.flags.contains(flag) || *flag == Arch::HOST.into())
        });
        let distfiles = archives.map(|archive| Download {
            name: archive.file.name.to_string(),
            size: archive.file.size,
        });
        Self {
            is_prebuilt: pin.ebuild.spec.build.is_binary(),
            repository: pin.ebuild.other_repository().cloned(),
            has_own_tests: pin.has_own_tests(),
            distfiles: distfiles.collect(),
            name: pin.ebuild.name().clone(),
            version: pin.ebuild.version.clone(),
            flags: flags.collect(),
        }
    }

    /// Describes a hand-written dependency. No flags are listed, because Portage chooses them.
    fn with_any_flags(listed: &Listed) -> Self {
        Self {
            name: listed.package.clone(),
            version: listed.version.clone(),
            flags: Vec::new(),
            is_prebuilt: false,
            repository: None,
            has_own_tests: false,
            distfiles: Vec::new(),
        }
    }

    /// Returns `category/name-version`.
    pub fn cpv(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    pub fn atom(&self) -> String {
        format!("={}", self.cpv())
    }

    /// Returns the atom in the form that `nvoverlay test` accepts as an argument.
    pub fn as_argument(&self) -> String {
        match &self.repository {
            Some(repository) => format!("{}::{repository}", self.atom()),
            None => self.atom(),
        }
    }

    pub fn repository_or<'a>(&'a self, overlay: &'a str) -> &'a str {
        self.repository.as_deref().unwrap_or(overlay)
    }

    /// Finds a flag that this plan turns on and that Portage leaves off. Portage does that silently if the flag is
    /// masked.
    pub fn masked_flag(&self, merge: &Merge) -> Option<&UseFlag> {
        let is_left_off = |flag: &UseFlag| {
            merge
                .flags
                .contains(&FlagTest::off(flag.clone()).as_setting())
        };
        let masked = self
            .flags
            .iter()
            .find(|test| test.on && is_left_off(&test.flag))?;
        Some(&masked.flag)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Makes a prebuilt package `a/NAME-1`, with one distfile that is also called NAME.
    pub fn package(name: &str, size: u64) -> Package {
        Package {
            name: format!("a/{name}").parse().unwrap(),
            version: "1".parse().unwrap(),
            flags: Vec::new(),
            is_prebuilt: true,
            repository: None,
            has_own_tests: false,
            distfiles: vec![Download {
                name: name.to_owned(),
                size,
            }],
        }
    }

    pub fn build(target: Package, dependencies: Vec<Package>) -> BuildPlan {
        BuildPlan {
            target: Package {
                is_prebuilt: false,
                ..target
            },
            dependencies,
            consumers: None,
            inputs: Digest::sha256(""),
        }
    }
}
