//! The variable `cuda` of the ebuild templates.

use itertools::{Itertools, join};
use serde::Serialize;

use super::bash;
use super::spelling::with_variables;
use super::src_uri::by_flag;
use crate::cuda::{Limit, SmRange, Support};
use crate::gentoo::{DepTree, PackageName, UseFlag, Version};
use crate::resolve::Ebuild;
use crate::spec::Project;

#[derive(Serialize)]
pub struct CudaVariables<'a> {
    toolkit: &'a PackageName,
    support: Option<&'a Support>,
    builds: Vec<String>,
    env: Vec<String>,
    min_driver: Vec<String>,
    max_driver: Vec<String>,
    gpus: Vec<String>,
}

impl<'a> CudaVariables<'a> {
    pub fn new(project: &'a Project, ebuild: &'a Ebuild<'_>) -> Self {
        let env = ebuild.spec.cuda.env.iter();
        let mut min_drivers = drivers(ebuild, |limit| limit.min_driver.as_ref());
        min_drivers.extend(ebuild.support.map(|support| (None, &support.min_driver)));
        let max_drivers = drivers(ebuild, |limit| limit.max_driver.as_ref());
        Self {
            toolkit: &project.settings.cuda.toolkit,
            support: ebuild.support,
            builds: builds(ebuild),
            env: env.map(|(name, path)| format!("{name}={path}")).collect(),
            min_driver: DepTree(by_flag(min_drivers)).lines(),
            max_driver: DepTree(by_flag(max_drivers)).lines(),
            gpus: gpus(ebuild),
        }
    }
}

/// Returns a line for each pair of a CUDA major version and an archive. An archive that names no major version is for
/// all of them.
fn builds(ebuild: &Ebuild<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for archive in &ebuild.archives {
        let name = with_variables(&archive.file.name, ebuild);
        let majors = match archive.file.role.cuda {
            Some(major) => [major].into(),
            None => ebuild.cuda_majors.all(),
        };
        for major in majors {
            lines.push(format!("{major} {}", bash::expansion(&name)));
        }
    }
    lines
}

/// Lists the driver version that `bound` picks from each of the spec's limits. Each version comes with the USE flag of
/// the build that the limit is for.
fn drivers<'a>(
    ebuild: &'a Ebuild<'_>,
    bound: fn(&Limit) -> Option<&Version>,
) -> Vec<(Option<&'a UseFlag>, &'a Version)> {
    let mut drivers = Vec::new();
    for limit in &ebuild.spec.cuda.limits {
        let Some(driver) = bound(limit) else { continue };
        match limit.cuda {
            None => drivers.push((None, driver)),
            Some(major) if let Some(flag) = flag_of(ebuild, major) => {
                drivers.push((Some(flag), driver));
            }
            Some(_) => {}
        }
    }
    drivers
}

/// Lists the GPU architectures that the ebuild's builds run on, grouped by USE flag if the builds differ. The list is
/// empty if any build runs on all GPUs.
fn gpus(ebuild: &Ebuild<'_>) -> Vec<String> {
    let mut majors = Vec::from_iter(ebuild.cuda_majors.all());
    if ebuild.support.is_some() {
        majors.extend(ebuild.release.version.major());
    }
    let ranges = Vec::from_iter(majors.iter().map(|major| ebuild.needs(*major).gpus));
    if ranges.iter().any(|gpus| gpus.contains(&SmRange::ANY)) {
        return Vec::new();
    }
    if ranges.iter().all_equal() {
        return Vec::from_iter(ranges.first().map(|gpus| join(gpus, " ")));
    }
    let groups = majors
        .iter()
        .zip(ranges)
        .map(|(major, gpus)| match flag_of(ebuild, *major) {
            Some(flag) => format!("{flag}? ( {} )", join(gpus, " ")),
            None => join(gpus, " "),
        });
    groups.collect()
}

/// Returns the USE flag that turns on the build for this CUDA major version, if the ebuild has such a flag.
fn flag_of<'a>(ebuild: &'a Ebuild<'_>, major: u32) -> Option<&'a UseFlag> {
    let mut flags = ebuild.flags.iter();
    let (name, _) = flags.find(|(_, flag)| flag.cuda == Some(major))?;
    Some(name)
}
