//! Estimates how much a run will download and store, from the sizes in the locks. ::gentoo's packages are not counted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::build::{BuildPlan, Package};
use super::resolution::Download;

/// An archive is assumed to become this many times larger when it is unpacked.
const UNPACKED: u64 = 3;

/// The space that a run needs. All sizes are in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Estimate {
    /// The size of the distfiles that have not been downloaded yet.
    pub download: u64,
    /// The size of all the run's layers, if none of them is removed.
    pub store: u64,
    /// The size of the largest build: its layers, and the install image of its target.
    pub work: u64,
}

impl Estimate {
    pub fn new(builds: &[&BuildPlan], is_at_hand: impl Fn(&Download) -> bool) -> Self {
        let packages = builds.iter().flat_map(|build| build.packages());
        let distfiles = BTreeSet::from_iter(packages.flat_map(|package| &package.distfiles));
        let missing = distfiles.into_iter().filter(|file| !is_at_hand(file));

        // Two builds share a layer only if they also share every layer below it.
        let mut layers = BTreeSet::new();
        let mut store = 0;
        for build in builds {
            let mut below = Vec::from_iter(&build.dependencies);
            below.sort_by_key(|package| std::cmp::Reverse(unpacked(package)));
            for (height, package) in below.iter().enumerate() {
                let stack = below[..=height].iter().map(|it| (it.cpv(), &it.distfiles));
                if layers.insert(Vec::from_iter(stack)) {
                    store += unpacked(package);
                }
            }
            store += unpacked(&build.target);
        }
        let work = |build: &&BuildPlan| build.packages().chain([&build.target]).map(unpacked).sum();
        Self {
            download: missing.map(|file| file.size).sum(),
            store,
            work: builds.iter().map(work).max().unwrap_or(0),
        }
    }
}

fn unpacked(package: &Package) -> u64 {
    UNPACKED * package.distfiles.iter().map(|file| file.size).sum::<u64>()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::build::tests::{build, package};

    #[test]
    fn a_distfile_counts_once_and_a_layer_once_for_each_stack_below_it() {
        let on = |target, toolkit| {
            build(
                package(target, 1),
                vec![package("library", 10), package(toolkit, 100)],
            )
        };
        let builds = [on("one", "old"), on("two", "old"), on("two", "new")];
        let estimate = Estimate::new(&builds.each_ref(), |file| file.name == "old");
        let expected = Estimate {
            download: 100 + 10 + 2,
            store: UNPACKED * (200 + 20 + 3),
            work: UNPACKED * (100 + 10 + 2),
        };
        assert_eq!(estimate, expected);
    }
}
