//! `scripts/choose-stack.py`, and its table of what each version needs of a GPU and its driver.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use crate::cuda::SmRange;
use crate::gentoo::{Arch, PackageName, Version};
use crate::resolve::Ebuild;
use crate::spec::Files;
use crate::spec::Settings;

const SCRIPT: &str = include_str!("../../scripts/choose-stack.py");

/// One version of a package, for one CUDA major.
#[derive(Serialize)]
pub struct StackRow {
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
pub fn rows(ebuilds: &[Ebuild<'_>], settings: &Settings) -> Vec<StackRow> {
    let mut rows = Vec::new();
    for ebuild in ebuilds.iter().filter(|ebuild| ebuild.spec.mask.is_none()) {
        for (cuda, arches) in arches_by_major(ebuild, settings) {
            let needs = ebuild.needs(cuda);
            rows.push(StackRow {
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
    rows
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
pub fn files(rows: &[StackRow], settings: &Settings) -> Files {
    let toolkit = &settings.cuda.toolkit;
    if !rows.iter().any(|row| row.package == *toolkit) {
        return Files::new();
    }
    let as_json = |row| serde_json::to_string(row).expect("a row is plain data");
    let builds = join(rows.iter().map(as_json), ",\n  ");
    let table = format!("{{\"toolkit\": \"{toolkit}\", \"builds\": [\n  {builds}\n]}}\n");
    Files::from([
        ("metadata/stack.json".to_owned(), table.into_bytes()),
        ("scripts/choose-stack.py".to_owned(), SCRIPT.into()),
    ])
}
