//! Portage's answer about what it would merge for a build in a container image. `execute/container/resolution.py` asks
//! the question.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::gentoo::{Atom, Digest, PackageName, Version, split_version};
use crate::render::is_built_in;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Resolution {
    /// The packages to merge, in Portage's order.
    pub merges: Vec<Merge>,
    /// The packages in the container image that a merge blocks, each as `category/name-version`.
    pub uninstalls: Vec<String>,
    /// Digests of the parts of the profile that affect every build, such as its variables and its bashrc.
    pub settings: BTreeMap<String, String>,
    pub has_binary_host: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub cpv: String,
    pub repository: String,
    /// The path of the package's ebuild in the container.
    pub path: String,
    /// The package's USE flags, in the syntax of package.use.
    pub flags: Vec<String>,
    /// The digest of the package's ebuild, eclasses, files and distfiles, and of the profile's scripts for the package.
    pub digest: Digest,
    /// The indexes of the earlier merges that this package depends on.
    pub needs: Vec<usize>,
    /// The atoms through which this package depends on any of the merges.
    #[serde(default)]
    pub atoms: Vec<String>,
    pub distfiles: Vec<Download>,
    /// True if the package fetches its sources while it unpacks.
    pub is_live: bool,
    /// True if the package is live and names no commit, so that `digest` does not cover its sources yet.
    #[serde(default)]
    pub follows_upstream: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Download {
    pub name: String,
    pub size: u64,
}

/// The overlay's packages that a build uses, according to Portage.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reach {
    /// The version of each package, with no revision.
    pub versions: BTreeMap<PackageName, Version>,
    /// The atoms with which packages of other repositories ask for the overlay's packages.
    pub indirect: Vec<Atom>,
}

impl Merge {
    pub fn atom(&self) -> String {
        format!("={}::{}", self.cpv, self.repository)
    }

    pub fn download_size(&self) -> u64 {
        self.distfiles.iter().map(|file| file.size).sum()
    }
}

impl Resolution {
    pub fn reach(&self, overlay: &str) -> Reach {
        let (ours, others): (Vec<_>, Vec<_>) =
            self.merges.iter().partition(|it| it.repository == overlay);
        let mut reach = Reach::default();
        for (name, version) in ours.iter().filter_map(|it| split_version(&it.cpv)) {
            if let Ok(package) = name.parse()
                && !is_built_in(&format!("{name}/"))
            {
                reach.versions.insert(package, version.with_revision(0));
            }
        }
        let atoms = others.iter().flat_map(|merge| &merge.atoms);
        let atoms = BTreeSet::from_iter(atoms).into_iter();
        reach.indirect = atoms.filter_map(|atom| atom.parse().ok()).collect();
        let versions = &reach.versions;
        reach
            .indirect
            .retain(|it| versions.contains_key(it.package()));
        reach
    }
}
