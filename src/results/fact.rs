//! The facts about a cell that could explain why it failed.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::cuda::Sm;
use crate::gentoo::{PackageName, UseFlag, Version};
use crate::plan::Cell;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fact {
    /// The release that the cell tests, or the release of one of its dependencies.
    Release(ReleaseId),
    Cuda {
        release: Version,
    },
    Flag {
        flag: UseFlag,
        on: bool,
    },
    Gpu {
        sm: Sm,
    },
    Driver {
        version: Version,
    },
    Host {
        name: String,
    },
}

/// One version of a package, with no revision.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReleaseId {
    pub package: PackageName,
    pub version: Version,
}

pub type Facts = BTreeSet<Fact>;

impl ReleaseId {
    /// Lists the releases of the cell's dependencies, and then the release that the cell tests.
    pub fn all_in(cell: &Cell) -> impl Iterator<Item = Self> {
        let all = cell
            .dependencies
            .iter()
            .chain([(&cell.package, &cell.version)]);
        all.map(|(package, version)| Self {
            package: package.clone(),
            version: version.clone(),
        })
    }
}

impl Fact {
    /// Returns the facts that the cell's plan gives. A USE flag that is off is not among them, because such a flag
    /// matters only beside other cells that have it on.
    pub fn of(cell: &Cell) -> Facts {
        let mut facts = Facts::from_iter(ReleaseId::all_in(cell).map(Self::Release));
        facts.extend(cell.cuda.clone().map(|release| Self::Cuda { release }));
        facts.extend(cell.gpu.map(|sm| Self::Gpu { sm }));
        let flags = cell.flags.iter().cloned();
        facts.extend(flags.map(|flag| Self::Flag { flag, on: true }));
        facts
    }

    pub fn release(&self) -> Option<&ReleaseId> {
        match self {
            Self::Release(release) => Some(release),
            _ => None,
        }
    }

    pub fn is_release_of(&self, package: &PackageName) -> bool {
        self.release().is_some_and(|it| it.package == *package)
    }

    pub fn is_of_the_machine(&self) -> bool {
        matches!(
            self,
            Self::Gpu { .. } | Self::Driver { .. } | Self::Host { .. }
        )
    }

    /// Checks whether the two facts answer the same question, so that a cell can have only one of them.
    pub fn is_alternative_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Release(one), Self::Release(other)) => one.package == other.package,
            (Self::Flag { flag: one, .. }, Self::Flag { flag: other, .. }) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.package, self.version)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(release) => release.fmt(f),
            Self::Cuda { release } => write!(f, "CUDA {release}"),
            Self::Flag { flag, on: true } => write!(f, "USE={flag}"),
            Self::Flag { flag, on: false } => write!(f, "USE=-{flag}"),
            Self::Gpu { sm } => sm.fmt(f),
            Self::Driver { version } => write!(f, "driver {version}"),
            Self::Host { name } => write!(f, "the host {name}"),
        }
    }
}
