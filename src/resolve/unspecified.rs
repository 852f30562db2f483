//! An ebuild that has no spec, made ready to be planned like one that has.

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
    /// `repository` is `None` for the overlay, whose other ebuilds are `specified`.
    pub fn new(
        project: &Project,
        specified: &[Ebuild<'_>],
        metadata: &Metadata,
        repository: Option<String>,
    ) -> Result<Self, Problems> {
        let unnamed = || Problem::in_file(&metadata.cpv, "this is no package and version");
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
        // It is here to be tried against the stack.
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

/// With this flag on, and no other.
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
