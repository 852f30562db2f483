//! The table from which `nvidia-stack` learns what each version needs of a GPU and its driver.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use super::{Templates, own_packages};
use crate::cuda::{Platform, SmRange};
use crate::gentoo::{PackageName, Version};
use crate::resolve::Ebuild;
use crate::spec::{Files, Problem, Project};

const SCRIPT: &str = include_str!("../../scripts/choose-stack.py");

/// One version of a package, for one CUDA major version.
#[derive(Serialize)]
pub struct StackRow {
    package: PackageName,
    version: Version,
    cuda: u32,
    platforms: Vec<Platform>,
    gpus: Vec<SmRange>,
    min_driver: Option<Version>,
    max_driver: Option<Version>,
    ptx_driver: Option<Version>,
}

/// Makes the rows for each CUDA toolkit, and for each package that needs a default toolkit of a certain major version.
pub fn rows(ebuilds: &[Ebuild<'_>]) -> Vec<StackRow> {
    let mut rows = Vec::new();
    for ebuild in ebuilds {
        for (cuda, platforms) in platforms_by_major(ebuild) {
            let needs = ebuild.needs(cuda);
            rows.push(StackRow {
                package: ebuild.name().clone(),
                version: ebuild.release.version.clone(),
                cuda,
                platforms,
                gpus: needs.gpus,
                min_driver: needs.min_driver.cloned(),
                max_driver: needs.max_driver.cloned(),
                ptx_driver: ebuild.support.map(|it| it.ptx_driver.clone()),
            });
        }
    }
    rows
}

fn platforms_by_major(ebuild: &Ebuild<'_>) -> BTreeMap<u32, Vec<Platform>> {
    let own_major = ebuild
        .release
        .version
        .major()
        .filter(|_| ebuild.support.is_some());
    // A package that also works without CUDA gets no row, so that it is never masked for lack of a toolkit.
    let is_bound = ebuild.spec.cuda.flag.is_none();
    let mut majors: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &platform in &ebuild.platforms {
        if is_bound && ebuild.is_keyworded(platform.arch()) {
            for major in ebuild.cuda_majors.on(platform).chain(own_major) {
                majors.entry(major).or_default().push(platform);
            }
        }
    }
    majors
}

/// Writes the table and the program that reads it. An overlay whose toolkit is from another repository gets neither.
pub fn files(
    rows: &[StackRow],
    project: &Project,
    templates: &Templates<'_>,
) -> Result<Files, Problem> {
    let toolkit = &project.settings.cuda.toolkit;
    if !rows.iter().any(|row| row.package == *toolkit) {
        return Ok(Files::new());
    }
    let as_json = |row| serde_json::to_string(row).expect("a row is plain data");
    // The empty line between two packages lets git merge changes to both of them.
    let packages = rows.chunk_by(|a, b| a.package == b.package);
    let builds = join(
        packages.map(|rows| join(rows.iter().map(as_json), ",\n  ")),
        ",\n\n  ",
    );
    let table = format!("{{\"toolkit\": \"{toolkit}\", \"builds\": [\n  {builds}\n]}}\n");
    let mut files = own_packages::stack(project, templates)?;
    files.insert("metadata/stack.json".to_owned(), table.into_bytes());
    files.insert("scripts/choose-stack.py".to_owned(), SCRIPT.into());
    Ok(files)
}
