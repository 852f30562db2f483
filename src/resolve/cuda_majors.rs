//! The CUDA majors that a package has on each platform, and the constraints that follow from them.

use std::collections::{BTreeMap, BTreeSet};

use super::archives::{Archive, by_platform, major_flag};
use crate::cuda::Platform;
use crate::gentoo::{Dep, FlagTest};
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
        let declared: BTreeSet<_> = spec
            .cuda
            .majors
            .iter()
            .copied()
            .filter(|m| settings.cuda.majors.contains(m))
            .collect();
        let majors = platforms.iter().map(|&platform| {
            let roles = archives
                .iter()
                .map(|archive| &archive.file.role)
                .filter(|role| role.platform == Some(platform));
            let named: BTreeSet<_> = roles.filter_map(|role| role.cuda).collect();
            (
                platform,
                if named.is_empty() {
                    declared.clone()
                } else {
                    named
                },
            )
        });
        Self(majors.filter(|(_, majors)| !majors.is_empty()).collect())
    }

    pub fn all(&self) -> BTreeSet<u32> {
        self.0.values().flatten().copied().collect()
    }

    pub fn on(&self, platform: Platform) -> impl Iterator<Item = u32> {
        self.0.get(&platform).into_iter().flatten().copied()
    }

    /// For each platform, any one of its majors.
    fn any<T: PartialEq>(&self, each: impl Fn(u32) -> Dep<T>, newest_first: bool) -> Vec<Dep<T>> {
        let choice = |majors: &BTreeSet<u32>| {
            let mut members: Vec<_> = majors.iter().copied().map(&each).collect();
            if newest_first {
                members.reverse();
            }
            vec![Dep::any_of(members)]
        };
        match self.0.values().collect::<Vec<_>>()[..] {
            [only] => choice(only),
            _ => by_platform(
                self.0
                    .iter()
                    .map(|(platform, majors)| (*platform, choice(majors)))
                    .collect(),
            ),
        }
    }

    pub(super) fn required_use(&self) -> Vec<Dep<FlagTest>> {
        self.any(|major| Dep::Leaf(FlagTest::on(major_flag(major))), false)
    }

    /// With this the resolver reports a mismatch with the default toolkit before anything is built.
    pub(super) fn toolkit_dependency(
        &self,
        spec: &Spec,
        settings: &Settings,
    ) -> Vec<Dep<Dependency>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let toolkit = &settings.cuda.toolkit;
        let atom = |text: String| Dep::Leaf(text.parse().expect("a derived atom is valid"));
        let one_major = |major| {
            let series = atom(format!("={toolkit}-{major}*"));
            if spec.build.has_cuda_builds() {
                Dep::when(FlagTest::on(major_flag(major)), vec![series])
            } else {
                series
            }
        };
        let jetson = if spec.cuda.jetson { "[jetson(-)=]" } else { "" };
        let mut all = vec![atom(format!("{toolkit}:={jetson}"))];
        all.extend(self.any(one_major, true));
        match &spec.cuda.flag {
            Some(flag) => vec![Dep::when(FlagTest::on(flag.clone()), all)],
            None => all,
        }
    }
}
