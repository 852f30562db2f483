//! Splits a build into layers. Each layer has a cache key, which is made from everything that the layer depends on.
//!
//! Each package of the overlay, and each live package, gets a layer of its own. Below that layer is a layer with the
//! other packages that it needs. The largest packages go lowest, where the most builds can share them. Each package
//! also has a key of its own, so a package is compiled only once, even if two stacks have it at different heights.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::json;

use super::build::BuildPlan;
use super::resolution::{Merge, Resolution};
use crate::cuda::Sm;
use crate::gentoo::Digest;

#[derive(Debug)]
pub struct Stack {
    /// The layers of dependencies, lowest first. In a plan for a user's machine, they include the target and its
    /// consumers.
    pub layers: Vec<Layer>,
    pub target: Member,
    /// The packages that need the target, and so are merged after the target.
    pub later: Vec<Member>,
    /// The cache key of the compiled target, on top of all its layers.
    pub key: Digest,
}

#[derive(Debug)]
pub struct Layer {
    pub key: Digest,
    pub members: Vec<Member>,
}

#[derive(Debug, Clone)]
pub struct Member {
    pub merge: Merge,
    /// The cache key of the member's binary package.
    pub key: Digest,
    /// True if the package is prebuilt, so that its distfiles are as quick to install as a binary package.
    pub is_prebuilt: bool,
    /// True if the package may compile code for the GPU, so that CUDAARCHS affects its build.
    pub takes_architectures: bool,
}

/// The settings that a stack depends on, apart from Portage's resolution.
pub struct Ground<'a> {
    /// The digest of the container image, and of the variables that every package is built with.
    pub key: &'a Digest,
    pub overlay: &'a str,
    /// True if the user lets packages come from the image's binary host, when the image has one.
    pub binary_host: bool,
    pub architectures: &'a [Sm],
    /// True if the target is built for debugging. Its dependencies never are.
    pub debug: bool,
}

impl Stack {
    /// Splits the resolution into layers. Returns `None` if the resolution lacks the target.
    pub fn new(build: &BuildPlan, resolution: &Resolution, ground: &Ground<'_>) -> Option<Self> {
        let merges = &resolution.merges;
        // A live package fetches its sources on top of the layers below its own, so git must be in one of those layers.
        let is_alone = |at: usize| merges[at].repository == ground.overlay || merges[at].is_live;
        let repository = build.target.repository_or(ground.overlay);
        let target = merges
            .iter()
            .position(|merge| merge.repository == repository && merge.cpv == build.target.cpv())?;
        let closures = closures(merges);
        let downloads = ground.binary_host && resolution.has_binary_host;
        let base = digest(json!([ground.key, resolution.settings, downloads]));
        let members = members(build, merges, &closures, &base, ground);
        let pick = |places: &[usize]| Vec::from_iter(places.iter().map(|at| members[*at].clone()));

        let (later, below): (Vec<_>, Vec<_>) = (0..merges.len())
            .filter(|at| !build.is_tested() || *at != target)
            .partition(|at| build.is_tested() && closures[*at].contains(&target));
        let mut key = base;
        let mut layers = Vec::new();
        for places in group(merges, &closures, &below, &is_alone) {
            let members = pick(&places);
            key = key_over(&key, &members);
            layers.push(Layer {
                key: key.clone(),
                members,
            });
        }
        let top = key_over(&key, &pick(&[&[target], &later[..]].concat()));
        Some(Self {
            layers,
            target: members[target].clone(),
            later: pick(&later),
            key: digest(json!([top, ground.architectures, ground.debug])),
        })
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        let below = self.layers.iter().flat_map(|layer| &layer.members);
        below.chain([&self.target]).chain(&self.later)
    }
}

fn digest(value: serde_json::Value) -> Digest {
    Digest::sha256(value.to_string())
}

fn key_over(below: &Digest, members: &[Member]) -> Digest {
    let keys = Vec::from_iter(members.iter().map(|member| &member.key));
    digest(json!([below, keys]))
}

/// Returns, for each merge, the indexes of all the merges that it needs, directly or indirectly.
fn closures(merges: &[Merge]) -> Vec<BTreeSet<usize>> {
    let mut closures: Vec<BTreeSet<usize>> = Vec::new();
    for merge in merges {
        let deeper = merge.needs.iter().flat_map(|at| &closures[*at]);
        closures.push(deeper.chain(&merge.needs).copied().collect());
    }
    closures
}

fn members(
    build: &BuildPlan,
    merges: &[Merge],
    closures: &[BTreeSet<usize>],
    base: &Digest,
    ground: &Ground<'_>,
) -> Vec<Member> {
    let is_ours = |merge: &Merge| merge.repository == ground.overlay;
    let mut members: Vec<Member> = Vec::new();
    for (merge, closure) in merges.iter().zip(closures) {
        let mut pinned = build.packages();
        let is_prebuilt =
            is_ours(merge) && pinned.any(|it| it.is_prebuilt && it.cpv() == merge.cpv);
        let may_use_cuda = is_ours(merge) || closure.iter().any(|at| is_ours(&merges[*at]));
        let takes_architectures = may_use_cuda && !is_prebuilt;
        let needed = BTreeSet::from_iter(merge.needs.iter().map(|at| &members[*at].key));
        let key = digest(json!([
            base,
            merge.atom(),
            merge.flags,
            merge.digest,
            needed,
            takes_architectures.then_some(ground.architectures)
        ]));
        members.push(Member {
            merge: merge.clone(),
            key,
            is_prebuilt,
            takes_architectures,
        });
    }
    members
}

/// Returns the indexes of each layer's members. `is_alone` says which packages get a layer of their own.
fn group(
    merges: &[Merge],
    closures: &[BTreeSet<usize>],
    below: &[usize],
    is_alone: &dyn Fn(usize) -> bool,
) -> Vec<Vec<usize>> {
    let mut waiting = below.to_vec();
    let mut groups = Vec::new();
    loop {
        let is_ready = |at: &usize| {
            let waits = |needed: &usize| is_alone(*needed) && waiting.contains(needed);
            is_alone(*at) && !closures[*at].iter().any(waits)
        };
        let size = |at: &usize| (merges[*at].download_size(), Reverse(&merges[*at].cpv));
        let Some(next) = waiting.iter().copied().filter(is_ready).max_by_key(size) else {
            break;
        };
        groups.push(Vec::from_iter(
            waiting.extract_if(.., |at| closures[next].contains(at)),
        ));
        groups.push(Vec::from_iter(waiting.extract_if(.., |at| *at == next)));
    }
    groups.push(waiting);
    groups.retain(|group| !group.is_empty());
    groups
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;
    use crate::plan::build::tests::{build, package};
    use crate::plan::resolution::Download;

    /// The merges, in Portage's order. A name in capitals is a package of ::gentoo.
    const MERGES: [(&str, u64, &[usize]); 7] = [
        ("GCC", 0, &[]),
        ("small", 1, &[]),
        ("toolkit", 9, &[0]),
        ("library", 5, &[2]),
        ("CATCH", 0, &[]),
        ("target", 1, &[1, 3, 4]),
        ("PLUGIN", 0, &[5]),
    ];

    fn stack(edited: &str, architecture: &str, debug: bool) -> Stack {
        let merge = |(name, size, needs): (&str, u64, &[usize])| Merge {
            cpv: format!("a/{name}-1"),
            repository: if name < "a" { "gentoo" } else { "ours" }.to_owned(),
            path: String::new(),
            flags: Vec::new(),
            digest: Digest::sha256([u8::from(name == edited)]),
            needs: needs.to_vec(),
            atoms: Vec::new(),
            distfiles: vec![Download {
                name: name.to_owned(),
                size,
            }],
            is_live: false,
            follows_upstream: false,
        };
        let resolution = Resolution {
            merges: MERGES.map(merge).into(),
            uninstalls: Vec::new(),
            settings: Default::default(),
            has_binary_host: false,
        };
        let ground = Ground {
            key: &Digest::sha256("image"),
            overlay: "ours",
            binary_host: true,
            architectures: &[architecture.parse().unwrap()],
            debug,
        };
        let build = build(
            package("target", 1),
            vec![package("toolkit", 9), package("library", 5)],
        );
        Stack::new(&build, &resolution, &ground).unwrap()
    }

    fn names<'a>(members: impl IntoIterator<Item = &'a Member>) -> String {
        join(
            members.into_iter().map(|it| &it.merge.distfiles[0].name),
            " ",
        )
    }

    #[test]
    fn the_largest_package_goes_lowest_over_only_what_it_needs() {
        let stack = stack("", "90", false);
        let layers = join(stack.layers.iter().map(|layer| names(&layer.members)), ", ");
        assert_eq!(layers, "GCC, toolkit, library, small, CATCH");
        assert_eq!(names(&stack.later), "PLUGIN");
    }

    #[test]
    fn a_change_spares_the_layers_below_it_and_the_packages_that_do_not_need_it() {
        let before = stack("", "90", false);
        for (after, layers_kept, packages_changed) in [
            (
                stack("GCC", "90", false),
                0,
                "GCC toolkit library target PLUGIN",
            ),
            (stack("library", "90", false), 2, "library target PLUGIN"),
            (stack("CATCH", "90", false), 4, "CATCH target PLUGIN"),
            (stack("PLUGIN", "90", false), 5, "PLUGIN"),
            (stack("", "86", false), 3, "small target PLUGIN"),
            (stack("", "90", true), 5, ""),
        ] {
            let layers = before.layers.iter().zip(&after.layers);
            let members = before.members().zip(after.members());
            let changed = members.filter_map(|(old, new)| (old.key != new.key).then_some(new));
            assert_eq!(names(changed), packages_changed);
            assert_eq!(
                layers.filter(|(old, new)| old.key == new.key).count(),
                layers_kept
            );
            assert_ne!(before.key, after.key);
        }
    }
}
