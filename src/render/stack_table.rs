//! `scripts/choose-stack.py`, and its table of what each version needs of a GPU and its driver.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use super::Tree;
use crate::cuda::SmRange;
use crate::gentoo::{Arch, PackageName, Version};
use crate::resolve::Ebuild;
use crate::spec::Settings;

const SCRIPT: &str = include_str!("../../scripts/choose-stack.py");

/// One version of a package, for one CUDA major.
#[derive(Serialize)]
pub struct Line {
    package: PackageName,
    version: Version,
    cuda: u32,
    arches: Vec<Arch>,
    gpus: Vec<SmRange>,
    min_driver: Option<Version>,
    max_driver: Option<Version>,
    ptx_driver: Option<Version>,
}

/// For the default toolkit, and for each package that follows its major.
pub fn lines(ebuilds: &[Ebuild<'_>], settings: &Settings) -> Vec<Line> {
    let mut lines = Vec::new();
    for ebuild in ebuilds.iter().filter(|ebuild| ebuild.spec.mask.is_none()) {
        for (cuda, arches) in arches_by_major(ebuild, settings) {
            let needs = ebuild.needs(cuda);
            lines.push(Line {
                package: ebuild.name().clone(),
                version: ebuild.release.version.clone(),
                cuda,
                arches,
                gpus: needs.gpus,
                min_driver: needs.min_driver.cloned(),
                max_driver: needs.max_driver.cloned(),
                ptx_driver: ebuild.support.map(|it| it.ptx_driver.clone()),
            });
        }
    }
    lines
}

fn arches_by_major(ebuild: &Ebuild<'_>, settings: &Settings) -> BTreeMap<u32, Vec<Arch>> {
    let is_default_toolkit = *ebuild.name() == settings.cuda.toolkit;
    let own_major = ebuild
        .release
        .version
        .major()
        .filter(|_| is_default_toolkit);
    // A package that works without CUDA is not to be masked for want of it.
    let is_bound = ebuild.spec.cuda.flag.is_none();
    let mut majors: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &arch in &settings.arches {
        if is_bound && ebuild.is_keyworded(arch) {
            for major in ebuild.cuda_majors.on(arch.into()).chain(own_major) {
                majors.entry(major).or_default().push(arch);
            }
        }
    }
    majors
}

/// Nothing, for an overlay that takes its toolkit from elsewhere.
pub fn files(lines: &[Line], settings: &Settings) -> Tree {
    let toolkit = &settings.cuda.toolkit;
    if !lines.iter().any(|line| line.package == *toolkit) {
        return Tree::new();
    }
    let as_json = |line| serde_json::to_string(line).expect("a line is plain data");
    let builds = join(lines.iter().map(as_json), ",\n  ");
    let table = format!("{{\"toolkit\": \"{toolkit}\", \"builds\": [\n  {builds}\n]}}\n");
    Tree::from([
        ("metadata/stack.json".to_owned(), table.into_bytes()),
        ("scripts/choose-stack.py".to_owned(), SCRIPT.into()),
    ])
}
