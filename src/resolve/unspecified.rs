//! An ebuild that has no spec, prepared so that it can be planned in the same way as a generated ebuild.

use std::collections::BTreeSet;

use super::Ebuild;
use crate::gentoo::{Arch, PackageName, UseFlag, UseSet};
use crate::lock::Release;
use crate::spec::{Dependency, Metadata, PackageFile, Problem, Problems, Project};

pub struct Unspecified {
    file: PackageFile,
    release: Release,
}

impl Unspecified {
    /// Prepares an ebuild from Portage's metadata. `repository` is `None` if the ebuild is in the overlay. `specified`
    /// has the overlay's generated ebuilds.
    pub fn new(
        project: &Project,
        specified: &[Ebuild<'_>],
        metadata: &Metadata,
        repository: Option<String>,
    ) -> Result<Self, Problems> {
        let unnamed = || {
            Problem::in_file(
                &metadata.cpv,
                "this is not the name of a package with a version",
            )
        };
        let (name, version) = metadata.name_and_version().ok_or_else(unnamed)?;
        let mut it = Self {
            file: metadata.as_spec(name, version.revision(), repository)?,
            release: Release {
                version: version.with_revision(0),
                ..Release::live().clone()
            },
        };

        let with_cuda = specified
            .iter()
            .filter(|ebuild| !ebuild.cuda_majors.all().is_empty());
        let toolkit = &project.settings.cuda.toolkit;
        let stack = BTreeSet::from_iter(with_cuda.map(Ebuild::name).chain([toolkit]));
        let ebuild = it.ebuild(project)?;
        let is_bound = needs_one_of(&ebuild, &stack, None);
        let mut flags = Vec::from_iter(ebuild.flags.keys().filter(|flag| !flag.is_test()));
        flags.sort_by_key(|flag| &flag[..] != "cuda");
        let switch = flags
            .into_iter()
            .find(|flag| !is_bound && needs_one_of(&ebuild, &stack, Some(flag)))
            .cloned();

        let spec = &mut it.file.base;
        if is_bound || switch.is_some() {
            spec.cuda.majors.extend(&project.settings.cuda.majors);
        }
        // The flag is turned on, because the ebuild is planned in order to test it with the overlay's CUDA packages.
        if let Some(flag) = &switch {
            spec.flags[flag].default = true;
        }
        spec.cuda.flag = switch;
        Ok(it)
    }

    pub fn ebuild<'a>(&'a self, project: &'a Project) -> Result<Ebuild<'a>, Problems> {
        Ebuild::new(project, &self.file, &self.release, &self.release)
    }
}

/// Checks whether the ebuild needs one of `packages` when `flag` is on and all its other USE flags are off.
fn needs_one_of(
    ebuild: &Ebuild<'_>,
    packages: &BTreeSet<&PackageName>,
    flag: Option<&UseFlag>,
) -> bool {
    let flags = UseSet::from_iter(flag.cloned().into_iter().chain([Arch::HOST.into()]));
    let required = ebuild
        .dependencies()
        .into_iter()
        .flat_map(|tree| tree.required(&flags));
    required
        .filter_map(Dependency::atom)
        .any(|atom| !atom.is_blocker() && packages.contains(atom.package()))
}
