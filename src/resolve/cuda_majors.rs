//! The CUDA major versions that a package has on each platform, and the constraints that follow from them.

use std::collections::{BTreeMap, BTreeSet};

use super::archives::{Archive, atom, by_platform, major_flag};
use crate::cuda::Platform;
use crate::gentoo::{Dep, FlagTest, PackageName};
use crate::spec::{Dependency, Settings, Spec};

#[derive(Debug)]
pub struct CudaMajors(BTreeMap<Platform, BTreeSet<u32>>);

impl CudaMajors {
    pub(super) fn new(
        platforms: &BTreeSet<Platform>,
        archives: &[Archive<'_>],
        spec: &Spec,
        settings: &Settings,
    ) -> Self {
        let mut declared = BTreeSet::from_iter(spec.cuda.majors.iter().copied());
        declared.retain(|major| settings.cuda.majors.contains(major));
        let mut of_platforms = BTreeMap::new();
        for &platform in platforms {
            let mut majors = majors_of_archives(archives, platform);
            if majors.is_empty() {
                majors = declared.clone();
            }
            if !majors.is_empty() {
                of_platforms.insert(platform, majors);
            }
        }
        Self(of_platforms)
    }

    pub fn all(&self) -> BTreeSet<u32> {
        self.0.values().flatten().copied().collect()
    }

    pub fn on(&self, platform: Platform) -> impl Iterator<Item = u32> {
        self.0.get(&platform).into_iter().flatten().copied()
    }

    fn for_each_platform<T: PartialEq>(
        &self,
        constraints: impl Fn(&BTreeSet<u32>) -> Vec<Dep<T>>,
    ) -> Vec<Dep<T>> {
        match self.0.values().collect::<Vec<_>>()[..] {
            [only] => constraints(only),
            _ => by_platform(
                self.0
                    .iter()
                    .map(|(platform, majors)| (*platform, constraints(majors)))
                    .collect(),
            ),
        }
    }

    pub(super) fn required_use(&self) -> Vec<Dep<FlagTest>> {
        let flag = |major| Dep::Leaf(FlagTest::on(major_flag(major)));
        self.for_each_platform(|majors| {
            vec![Dep::any_of(majors.iter().copied().map(flag).collect())]
        })
    }

    /// Returns the dependency on the default toolkit. With this dependency, Portage reports a toolkit of the wrong
    /// major version before anything is built.
    pub(super) fn toolkit_dependency(
        &self,
        spec: &Spec,
        settings: &Settings,
    ) -> Vec<Dep<Dependency>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let toolkit = &settings.cuda.toolkit;
        let jetson = if spec.cuda.jetson { "[jetson(-)=]" } else { "" };
        let mut all = vec![atom(format!("{toolkit}:={jetson}"))];
        all.extend(self.for_each_platform(|majors| {
            if spec.build.has_cuda_builds() {
                toolkit_of_a_chosen_build(toolkit, majors)
            } else {
                toolkit_of_any(toolkit, majors)
            }
        }));
        match &spec.cuda.flag {
            Some(flag) => vec![Dep::when(FlagTest::on(flag.clone()), all)],
            None => all,
        }
    }
}

fn majors_of_archives(archives: &[Archive<'_>], platform: Platform) -> BTreeSet<u32> {
    let roles = archives.iter().map(|archive| &archive.file.role);
    let for_platform = roles.filter(|role| role.platform.is_none_or(|own| own == platform));
    for_platform.filter_map(|role| role.cuda).collect()
}

fn series(toolkit: &PackageName, major: u32) -> Dep<Dependency> {
    atom(format!("={toolkit}-{major}*"))
}

/// Requires a toolkit of one of `majors`, and rules out each CUDA major version whose build is turned off.
fn toolkit_of_a_chosen_build(
    toolkit: &PackageName,
    majors: &BTreeSet<u32>,
) -> Vec<Dep<Dependency>> {
    let mut all = toolkit_of_any(toolkit, majors);
    for &major in majors {
        let mut others = Vec::new();
        if let Some(newer) = majors.range(major + 1..).next() {
            others.push(atom(format!(">={toolkit}-{newer}")));
        }
        if majors.first() != Some(&major) {
            others.push(atom(format!("<{toolkit}-{major}")));
        }
        if !others.is_empty() {
            let turned_off = FlagTest::off(major_flag(major));
            all.push(Dep::when(turned_off, vec![Dep::any_of(others)]));
        }
    }
    all
}

/// Requires a toolkit of one of `majors`, with a range of versions where that is possible. A `|| ( )` group is worse:
/// among choices in the same slot, Portage takes the first even if another one is installed.
fn toolkit_of_any(toolkit: &PackageName, majors: &BTreeSet<u32>) -> Vec<Dep<Dependency>> {
    match Vec::from_iter(majors.iter().copied())[..] {
        [oldest, .., newest] if majors.iter().copied().eq(oldest..=newest) => vec![
            atom(format!(">={toolkit}-{oldest}")),
            atom(format!("<{toolkit}-{}", newest + 1)),
        ],
        _ => {
            let choices = majors.iter().rev().map(|&major| series(toolkit, major));
            vec![Dep::any_of(choices.collect())]
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::gentoo::DepTree;
    use crate::sample::{BINARY, Draft, SOURCE};

    #[test]
    fn the_toolkit_must_be_of_a_major_that_the_package_has() {
        for (start, rest, release, constraint) in [
            (SOURCE, "cuda: {majors: [12, 14]}", "1", "=a/toolkit-12*"),
            (
                SOURCE,
                "cuda: {majors: [11, 12, 13]}",
                "1",
                ">=a/toolkit-11 <a/toolkit-14",
            ),
            (
                SOURCE,
                "cuda: {majors: [11, 13]}",
                "1",
                "|| ( =a/toolkit-13* =a/toolkit-11* )",
            ),
            (
                BINARY,
                "",
                "1 amd64/12 amd64/13",
                ">=a/toolkit-12 <a/toolkit-14 !cuda12? ( >=a/toolkit-13 ) !cuda13? ( <a/toolkit-13 )",
            ),
            (
                BINARY,
                "",
                "1 amd64/12 arm64/13",
                "amd64? ( =a/toolkit-12* ) arm64? ( =a/toolkit-13* )",
            ),
        ] {
            let sample = Draft::default()
                .with("demo", &format!("{start}{rest}"), release)
                .load();
            let ebuild = &sample.ebuilds()[0];
            let tree = ebuild
                .cuda_majors
                .toolkit_dependency(&ebuild.spec, &sample.project.settings);
            assert_eq!(
                DepTree(tree).to_string(),
                format!("a/toolkit:= {constraint}")
            );
        }
    }
}
