//! Which of a release's files an ebuild uses, and on what conditions.

use std::collections::{BTreeMap, BTreeSet};

use crate::cuda::Platform;
use crate::gentoo::{Dep, FlagTest, UseFlag};
use crate::lock::{LockedFile, Release, Role};
use crate::spec::{Distfile, Located, PackageFile, Problem, Problems, Settings, Spec, Upstream};

#[derive(Debug)]
pub struct Archive<'a> {
    pub file: &'a LockedFile,
    /// It is needed only with this flag.
    pub flag: Option<UseFlag>,
}

/// Whether an ebuild of `spec` has a use for upstream's file in this role.
pub fn is_wanted(role: &Role, spec: &Spec, settings: &Settings) -> bool {
    let platform = |platform: Platform| {
        settings.arches.contains(&platform.arch())
            && (platform != Platform::Jetson || spec.cuda.jetson)
    };
    let major = |major| {
        settings.cuda.majors.contains(&major)
            && (spec.cuda.majors.is_empty() || spec.cuda.majors.contains(&major))
    };
    let component = match (&spec.upstream, &role.component) {
        (Upstream::NvidiaRedist(feed), Some(component)) => {
            feed.wanted().any(|wanted| wanted == component)
        }
        (Upstream::Absent, _) => false,
        _ => true,
    };
    role.extra.is_none()
        && component
        && role.platform.is_none_or(platform)
        && role.cuda.is_none_or(major)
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
    wanted.map(|locked| Archive::new(locked, spec)).collect()
}

/// Sources are for every arch of the overlay.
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

/// The spec's `distfiles`, as they are locked for a release.
pub(super) fn distfiles<'a>(
    file: &PackageFile,
    spec: &Spec,
    release: &'a Release,
) -> Result<Vec<Archive<'a>>, Problems> {
    let version = &release.version;
    let archive = |distfile: &Distfile| {
        let Located { url, name } = file.locate(distfile, version)?;
        let is_it = |locked: &&LockedFile| {
            locked.name == name && locked.url == url && locked.role == Role::of(distfile)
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

pub(super) fn major_flag(major: u32) -> UseFlag {
    flag(format!("cuda{major}"))
}

/// Puts each platform's members under that platform's conditions, unless they are the same for all.
pub fn by_platform<T: PartialEq>(mut members: BTreeMap<Platform, Vec<Dep<T>>>) -> Vec<Dep<T>> {
    if members.len() > 1
        && members
            .values()
            .all(|these| Some(these) == members.values().next())
    {
        return members.into_values().next().unwrap_or_default();
    }
    let when = |name: &str, on, members: Option<Vec<_>>| {
        members.map(|them| {
            Dep::when(
                FlagTest {
                    flag: flag(name),
                    on,
                },
                them,
            )
        })
    };
    let arm64 = match members.remove(&Platform::Jetson) {
        jetson @ Some(_) => {
            let server = when("jetson", false, members.remove(&Platform::Arm64));
            Some(
                server
                    .into_iter()
                    .chain(when("jetson", true, jetson))
                    .collect(),
            )
        }
        None => members.remove(&Platform::Arm64),
    };
    when("amd64", true, members.remove(&Platform::Amd64))
        .into_iter()
        .chain(when("arm64", true, arm64))
        .collect()
}
