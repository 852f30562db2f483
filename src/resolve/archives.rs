//! Decides which files of a release an ebuild uses, and on what conditions.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::python_build::allowed_pythons;
use super::wheels::best_wheels;
use crate::cuda::Platform;
use crate::gentoo::{Dep, FlagTest, UseFlag};
use crate::lock::{LockedFile, Release, Role};
use crate::spec::{
    Dependency, Distfile, Located, PackageFile, Problem, Problems, Settings, Spec, Upstream,
};

#[derive(Debug)]
pub struct Archive<'a> {
    pub file: &'a LockedFile,
    /// The file is needed only if this USE flag is on.
    pub flag: Option<UseFlag>,
}

/// Checks whether an ebuild of `spec` can use a file from the feed that has this role.
pub fn is_wanted(role: &Role, spec: &Spec, settings: &Settings) -> bool {
    role.extra.is_none()
        && wants_component(role, &spec.upstream)
        && role
            .platform
            .is_none_or(|platform| wants_platform(platform, spec, settings))
        && role
            .cuda
            .is_none_or(|major| wants_major(major, spec, settings))
        && wants_kind(role, spec)
        && is_divided_alike(role, &spec.upstream)
}

/// Checks that the file is for one platform if the spec names a file for each, and for all platforms if it does not.
/// A spec can change from one form to the other, and the files that were locked earlier are then not used.
fn is_divided_alike(role: &Role, upstream: &Upstream) -> bool {
    let named = upstream.named_platforms();
    named.is_empty() || named.contains(&None) == role.platform.is_none()
}

/// The build `wheel` uses only wheels for its versions of Python. Every other build uses only files that
/// are not wheels.
fn wants_kind(role: &Role, spec: &Spec) -> bool {
    let mut pythons = spec.build.pythons().into_iter().flatten();
    match &role.python {
        Some(tag) => spec.build.is_wheel() && pythons.any(|python| tag.fit(python).is_some()),
        None => !spec.build.is_wheel(),
    }
}

fn wants_component(role: &Role, upstream: &Upstream) -> bool {
    match upstream {
        Upstream::NvidiaRedist(feed) if let Some(component) = &role.component => {
            feed.wanted().any(|wanted| wanted == component)
        }
        _ => !upstream.is_absent(),
    }
}

fn wants_platform(platform: Platform, spec: &Spec, settings: &Settings) -> bool {
    settings.arches.contains(&platform.arch()) && (platform != Platform::Jetson || spec.cuda.jetson)
}

fn wants_major(major: u32, spec: &Spec, settings: &Settings) -> bool {
    settings.cuda.majors.contains(&major)
        && (spec.cuda.majors.is_empty() || spec.cuda.majors.contains(&major))
}

pub(super) fn archives<'a>(
    release: &'a Release,
    spec: &Spec,
    settings: &Settings,
) -> Vec<Archive<'a>> {
    let wanted = release
        .files
        .iter()
        .filter(|locked| is_wanted(&locked.role, spec, settings));
    let roles = Vec::from_iter(wanted.clone().map(|locked| &locked.role));
    let wheels = best_wheels(&roles, &allowed_pythons(spec, release));
    let is_used = |role: &Role| role.python.is_none() || wheels.values().contains(&role);
    let used = wanted.filter(|locked| is_used(&locked.role));
    used.map(|locked| Archive::new(locked, spec)).collect()
}

/// Lists the platforms that the archives are for. If no archive names a platform, as with sources, the list has
/// every CPU architecture of the overlay.
pub(super) fn platforms(archives: &[Archive<'_>], settings: &Settings) -> BTreeSet<Platform> {
    let named = BTreeSet::from_iter(
        archives
            .iter()
            .filter_map(|archive| archive.file.role.platform),
    );
    if named.is_empty() {
        return settings
            .arches
            .iter()
            .copied()
            .map(Platform::from)
            .collect();
    }
    named
}

impl<'a> Archive<'a> {
    fn new(file: &'a LockedFile, spec: &Spec) -> Self {
        let optional = match (&spec.upstream, &file.role.component) {
            (Upstream::NvidiaRedist(feed), Some(component)) => feed.flag_of(component),
            _ => None,
        };
        let flag = optional
            .filter(|flag| !spec.build.always_has(flag))
            .cloned();
        let build = file
            .role
            .cuda
            .filter(|_| spec.build.has_cuda_builds())
            .map(major_flag);
        Self {
            file,
            flag: flag.or(build),
        }
    }
}

/// Finds the locked file for each of the spec's `distfiles`.
pub(super) fn distfiles<'a>(
    file: &PackageFile,
    spec: &Spec,
    release: &'a Release,
) -> Result<Vec<Archive<'a>>, Problems> {
    let version = &release.version;
    let archive = |distfile: &Distfile| {
        let Located { url, name } = file.locate(distfile, version)?;
        let is_it = |locked: &&LockedFile| {
            locked.name == name
                && locked.url.as_ref() == Some(&url)
                && locked.role == Role::of(distfile)
        };
        let locked = release.files.iter().find(is_it).ok_or_else(|| {
            let problem =
                file.problem(version, &["distfiles"], "", format!("{name} is not locked"));
            problem.help(format!("run `nvoverlay bump {}`", file.name))
        })?;
        Ok::<_, Problem>(Archive {
            file: locked,
            flag: distfile.flag.clone(),
        })
    };
    Problems::all(spec.distfiles.iter().map(archive))
}

pub(super) fn flag(name: impl ToString) -> UseFlag {
    name.to_string().parse().expect("a derived flag is valid")
}

pub(super) fn atom(text: impl AsRef<str>) -> Dep<Dependency> {
    Dep::Leaf(text.as_ref().parse().expect("a derived atom is valid"))
}

pub(super) fn major_flag(major: u32) -> UseFlag {
    flag(format!("cuda{major}"))
}

/// Puts each platform's members under the USE conditions of that platform. If several platforms all have the same
/// members, no condition is added.
pub fn by_platform<T: PartialEq>(mut members: BTreeMap<Platform, Vec<Dep<T>>>) -> Vec<Dep<T>> {
    if members.len() > 1 && members.values().all_equal() {
        return members.into_values().next().unwrap_or_default();
    }
    let mut arm64 = members.remove(&Platform::Arm64);
    if let Some(jetson) = members.remove(&Platform::Jetson) {
        let server = arm64.map(|server| Dep::when(FlagTest::off(flag("jetson")), server));
        let mut both = Vec::from_iter(server);
        both.push(Dep::when(FlagTest::on(flag("jetson")), jetson));
        arm64 = Some(both);
    }
    let mut tree = Vec::new();
    if let Some(amd64) = members.remove(&Platform::Amd64) {
        tree.push(Dep::when(FlagTest::on(flag("amd64")), amd64));
    }
    if let Some(arm64) = arm64 {
        tree.push(Dep::when(FlagTest::on(flag("arm64")), arm64));
    }
    tree
}
