//! An ebuild's USE flags, and what follows from them.

use std::collections::{BTreeMap, BTreeSet};

use super::archives::{flag, major_flag};
use super::cuda_majors::CudaMajors;
use crate::gentoo::{Dep, DepTree, FlagTest, RequiredUse, UseFlag};
use crate::spec::{Spec, Term, Terms};

#[derive(Debug)]
pub struct Flag {
    pub default: bool,
    pub description: Option<String>,
    /// The CUDA major version whose build the flag installs.
    pub cuda: Option<u32>,
}

pub(super) fn flags(spec: &Spec, cuda_majors: &CudaMajors) -> BTreeMap<UseFlag, Flag> {
    let mut flags = BTreeMap::new();
    let plain = |default, description| Flag {
        default,
        description,
        cuda: None,
    };
    if !spec.test.is_empty() {
        flags.insert(flag("test"), plain(false, None));
    }
    if spec.cuda.jetson {
        flags.insert(
            flag("jetson"),
            plain(
                false,
                Some("Install the build for Jetson, and not the one for servers".to_owned()),
            ),
        );
    }
    for (name, declared) in spec
        .flags
        .iter()
        .filter(|(name, _)| !spec.build.always_has(name))
    {
        flags.insert(
            name.clone(),
            plain(
                declared.default,
                declared.description.as_ref().map(ToString::to_string),
            ),
        );
    }
    for major in cuda_majors
        .all()
        .into_iter()
        .filter(|_| spec.build.has_cuda_builds())
    {
        let description = Some(format!("Install the build for CUDA {major}"));
        flags.insert(
            major_flag(major),
            Flag {
                default: true,
                description,
                cuda: Some(major),
            },
        );
    }
    flags
}

pub(super) fn required_use(spec: &Spec, cuda_majors: &CudaMajors) -> DepTree<Term<FlagTest>> {
    let mut derived = RequiredUse::default();
    if spec.build.has_cuda_builds() {
        derived.0.extend(cuda_majors.required_use());
    }
    if spec.cuda.jetson {
        let arm64 = Dep::Leaf(FlagTest::on(flag("arm64")));
        derived
            .0
            .push(Dep::when(FlagTest::on(flag("jetson")), vec![arm64]));
    }
    let Terms(mut all) = spec.required_use.clone();
    all.0
        .extend(derived.known(|test| Some(Term::Plain(test.clone()))).0);
    all
}

/// Lists the items of RESTRICT: first the plain words in alphabetical order, and then the groups.
pub(super) fn restrict(spec: &Spec, flags: &BTreeMap<UseFlag, Flag>) -> Vec<String> {
    let written = spec.restrict.iter().flat_map(|Terms(tree)| &tree.0);
    let mut parts = BTreeSet::from_iter(written.map(ToString::to_string));
    if spec.build.is_binary() {
        parts.extend(["bindist", "mirror", "strip"].map(str::to_owned));
    }
    if spec.distfiles.iter().any(|file| file.fetch_restricted) {
        parts.insert("fetch".to_owned());
    }
    if flags.contains_key("test") && !spec.restricts("test") {
        parts.insert("!test? ( test )".to_owned());
    }
    let mut parts = Vec::from_iter(parts);
    parts.sort_by_key(|part| part.contains(' '));
    parts
}
