//! One version of one package, with everything that can be derived from its spec and its lock.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::archives::{Archive, archives, distfiles, flag, platforms};
use super::build_depends::BuildDepends;
use super::cuda_majors::CudaMajors;
use super::eclasses::Eclasses;
use super::flags::{Flag, flags, required_use, restrict};
use super::keywords::keywords;
use super::python::PythonPackage;
use super::unpacking;
use crate::cuda::{Platform, Support};
use crate::gentoo::{
    Arch, Atom, Dep, DepTree, FlagTest, PackageName, UseFlag, Version, is_stable_keyword,
};
use crate::lock::Release;
use crate::spec::{
    Build, Dependency, Depends, PackageFile, Problems, Project, Spec, Term, Upstream,
};

#[derive(Debug)]
pub struct Ebuild<'a> {
    pub file: &'a PackageFile,
    pub spec: Cow<'a, Spec>,
    pub release: &'a Release,
    /// The version, including its revision.
    pub version: Version,
    pub eclasses: Eclasses,
    pub slot: String,
    pub keywords: Vec<String>,
    pub flags: BTreeMap<UseFlag, Flag>,
    pub required_use: DepTree<Term<FlagTest>>,
    pub restrict: Vec<String>,
    pub rdepend: DepTree<Dependency>,
    /// The packages that are needed to build against, in addition to `rdepend`.
    pub depend: DepTree<Dependency>,
    pub bdepend: DepTree<Dependency>,
    pub pdepend: DepTree<Dependency>,
    pub of_build: BuildDepends,
    /// The files that come from upstream's feed.
    pub archives: Vec<Archive<'a>>,
    /// The files that the spec names under `distfiles`.
    pub distfiles: Vec<Archive<'a>>,
    /// The git repository that the ebuild clones.
    pub clones: Option<String>,
    pub platforms: BTreeSet<Platform>,
    pub cuda_majors: CudaMajors,
    pub python: Option<PythonPackage<'a>>,
    /// The row of `compat.yaml` for this version, if the package is a CUDA toolkit.
    pub support: Option<&'a Support>,
}

impl<'a> Ebuild<'a> {
    /// Resolves one release. The spec's distfiles are taken from `files_from`, which is the same release except for a
    /// live ebuild.
    pub(super) fn new(
        project: &'a Project,
        file: &'a PackageFile,
        release: &'a Release,
        files_from: &'a Release,
    ) -> Result<Self, Problems> {
        let settings = &project.settings;
        let version = &release.version;
        let spec = file.spec(version)?;
        let archives = archives(release, &spec, settings);
        let platforms = platforms(&archives, settings);
        let cuda_majors = CudaMajors::new(&platforms, &archives, &spec, settings);

        let tree = |key: &[&str], depends: &Depends| {
            depends
                .tree(&file.name, version)
                .map_err(|error| file.problem(version, key, "", error))
        };
        let mut rdepend = DepTree(cuda_majors.toolkit_dependency(&spec, settings));
        let python = PythonPackage::new(project, &spec, release, &archives);
        rdepend
            .0
            .extend(python.iter().flat_map(|it| it.rdepend.clone()));
        rdepend.0.extend(tree(&["rdepend"], &spec.rdepend)?.0);
        let mut depend = tree(&["depend"], &spec.depend)?;
        let for_tests = tree(&["test", "depend"], &spec.test.depend)?.0;
        if !for_tests.is_empty() {
            depend
                .0
                .push(Dep::when(FlagTest::on(flag("test")), for_tests));
        }

        let is_live = release == Release::live();
        let is_cloned = is_live || matches!(spec.upstream, Upstream::Git(_));
        let revision = with_revision(file, &spec, release);
        let flags = flags(&spec, &cuda_majors);
        let is_toolkit = matches!(spec.build, Build::Toolkit(_));
        let support = project.compat.support(version).filter(|_| is_toolkit);
        let distfiles = distfiles(file, &spec, files_from)?;
        let mut bdepend = tree(&["bdepend"], &spec.bdepend)?;
        bdepend
            .0
            .extend(python.iter().flat_map(|it| it.bdepend.clone()));
        let mut required_use = required_use(&spec, &cuda_majors);
        let ruled_out = DepTree(Vec::from_iter(
            python.iter().flat_map(PythonPackage::required_use),
        ));
        required_use
            .0
            .extend(ruled_out.known(|test| Some(Term::Plain(test.clone()))).0);
        let unpackers = unpacking::tools(&archives, &distfiles, &bdepend);
        let mut sources = archives.iter().chain(&distfiles);
        let has_skipped_archive = sources.any(unpacking::is_skipped_by_portage);
        let is_binary = spec.build.is_binary()
            || python
                .as_ref()
                .is_some_and(PythonPackage::is_compiled_wheel);
        Ok(Self {
            eclasses: Eclasses::new(file, &spec, python.as_ref(), is_cloned, has_skipped_archive),
            clones: spec.upstream.repository().filter(|_| is_cloned),
            slot: slot(file, &spec, version),
            keywords: if is_live {
                Vec::new()
            } else {
                keywords(file, &spec, &revision, &archives, &platforms, is_binary)
            },
            restrict: restrict(&spec, &flags),
            required_use,
            pdepend: tree(&["pdepend"], &spec.pdepend)?,
            of_build: BuildDepends::new(&spec, unpackers, support, &flags),
            version: revision,
            flags,
            support,
            rdepend,
            depend,
            bdepend,
            archives,
            distfiles,
            platforms,
            cuda_majors,
            python,
            file,
            spec,
            release,
        })
    }

    pub fn name(&self) -> &'a PackageName {
        &self.file.name
    }

    /// Returns the ebuild's path, relative to the overlay's root.
    pub fn path(&self) -> String {
        format!(
            "{}/{}-{}.ebuild",
            self.name(),
            self.name().name(),
            self.version
        )
    }

    /// Returns the repository that the ebuild is from, unless that repository is the overlay.
    pub fn other_repository(&self) -> Option<&'a String> {
        self.file.described.as_ref()?.repository.as_ref()
    }

    pub fn is_stable(&self) -> bool {
        self.keywords
            .iter()
            .any(|keyword| is_stable_keyword(keyword))
    }

    pub fn is_live(&self) -> bool {
        self.release == Release::live()
    }

    /// Lists every file that the ebuild's SRC_URI names.
    pub fn sources(&self) -> impl Iterator<Item = &Archive<'a>> {
        self.archives.iter().chain(&self.distfiles)
    }

    pub fn matches(&self, atom: &Atom) -> bool {
        atom.matches(self.name(), &self.version, &self.slot)
    }

    pub fn is_keyworded(&self, arch: Arch) -> bool {
        self.keywords
            .iter()
            .any(|keyword| keyword.trim_start_matches('~') == arch.to_string())
    }

    pub fn dependencies(&self) -> [&DepTree<Dependency>; 7] {
        let BuildDepends {
            rdepend,
            bdepend,
            for_tests,
        } = &self.of_build;
        [
            &self.rdepend,
            &self.depend,
            &self.bdepend,
            &self.pdepend,
            rdepend,
            bdepend,
            for_tests,
        ]
    }

    /// Lists every atom in the ebuild's dependencies, whichever USE flags it depends on.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.dependencies()
            .into_iter()
            .flat_map(DepTree::leaves)
            .filter_map(Dependency::atom)
    }
}

fn with_revision(file: &PackageFile, spec: &Spec, release: &Release) -> Version {
    let first = if release == Release::live() {
        0
    } else {
        spec.revision
    };
    release
        .version
        .with_revision(first.saturating_add(release.revbumps_of(file)))
}

fn slot(file: &PackageFile, spec: &Spec, version: &Version) -> String {
    spec.slot
        .as_ref()
        .map_or("0".to_owned(), |slot| slot.expand(&file.name, version))
}
