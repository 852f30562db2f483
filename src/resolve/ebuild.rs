//! One version of one package, with everything that can be derived.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::archives::{Archive, flag, is_wanted, major_flag};
use super::cuda_majors::CudaMajors;
use crate::cuda::{Platform, Support};
use crate::gentoo::{
    Arch, Atom, Dep, DepTree, FlagTest, PackageName, RequiredUse, UseFlag, Version,
};
use crate::lock::Release;
use crate::spec::{
    Build, Dependency, Depends, PackageFile, Problem, Problems, Project, Spec, Upstream,
};
use crate::text_type::join;

#[derive(Debug)]
pub struct Ebuild<'a> {
    pub file: &'a PackageFile,
    pub spec: Cow<'a, Spec>,
    pub release: &'a Release,
    /// With its revision.
    pub version: Version,
    pub slot: String,
    pub keywords: Vec<String>,
    pub flags: BTreeMap<UseFlag, Flag>,
    pub required_use: RequiredUse,
    pub rdepend: DepTree<Dependency>,
    /// Beyond `rdepend`.
    pub depend: DepTree<Dependency>,
    pub bdepend: DepTree<Dependency>,
    pub pdepend: DepTree<Dependency>,
    pub archives: Vec<Archive<'a>>,
    pub cuda_majors: CudaMajors,
    /// What a toolkit supports.
    pub support: Option<&'a Support>,
}

#[derive(Debug)]
pub struct Flag {
    pub default: bool,
    pub description: Option<String>,
    /// The CUDA major whose build it installs.
    pub cuda: Option<u32>,
}

impl<'a> Ebuild<'a> {
    pub(super) fn new(
        project: &'a Project,
        file: &'a PackageFile,
        release: &'a Release,
    ) -> Result<Self, Problems> {
        let (settings, version) = (&project.settings, &release.version);
        let spec = file.spec(version)?;
        let files = release
            .files
            .iter()
            .filter(|locked| is_wanted(&locked.role, &spec, settings));
        let archives: Vec<_> = files.map(|locked| Archive::new(locked, &spec)).collect();
        let mut platforms: BTreeSet<_> = archives
            .iter()
            .filter_map(|archive| archive.file.role.platform)
            .collect();
        if platforms.is_empty() {
            platforms.extend(settings.arches.iter().copied().map(Platform::from));
        }
        let cuda_majors = CudaMajors::new(&platforms, &archives, &spec, settings);

        let tree = |key: &[&str], depends: &Depends| {
            depends
                .tree(&file.name, version)
                .map_err(|error| file.problem(version, key, "", error))
        };
        let mut rdepend = DepTree(cuda_majors.toolkit_dependency(&spec, settings));
        rdepend.0.extend(tree(&["rdepend"], &spec.rdepend)?.0);
        let mut depend = tree(&["depend"], &spec.depend)?;
        let for_tests = tree(&["test", "depend"], &spec.test.depend)?.0;
        if !for_tests.is_empty() {
            depend
                .0
                .push(Dep::when(FlagTest::on(flag("test")), for_tests));
        }

        let ebuild = Self {
            version: version.with_revision(
                spec.revision
                    .saturating_add(*release.revbumps.get(&file.name).unwrap_or(&0)),
            ),
            slot: spec
                .slot
                .as_ref()
                .map_or("0".to_owned(), |slot| slot.expand(&file.name, version)),
            keywords: keywords(&spec, &platforms),
            flags: flags(&spec, &cuda_majors),
            required_use: required_use(&spec, &cuda_majors),
            bdepend: tree(&["bdepend"], &spec.bdepend)?,
            pdepend: tree(&["pdepend"], &spec.pdepend)?,
            support: project
                .compat
                .support(version)
                .filter(|_| matches!(spec.build, Build::Toolkit(_))),
            rdepend,
            depend,
            archives,
            cuda_majors,
            file,
            spec,
            release,
        };
        Problems(ebuild.faults(project, &platforms)).or(ebuild)
    }

    pub fn name(&self) -> &'a PackageName {
        &self.file.name
    }

    /// From the overlay's root.
    pub fn path(&self) -> String {
        format!(
            "{}/{}-{}.ebuild",
            self.name(),
            self.name().name(),
            self.version
        )
    }

    pub fn matches(&self, atom: &Atom) -> bool {
        atom.matches(self.name(), &self.version, &self.slot)
    }

    pub fn is_keyworded(&self, arch: Arch) -> bool {
        self.keywords
            .iter()
            .any(|keyword| keyword.trim_start_matches('~') == arch.to_string())
    }

    pub fn dependencies(&self) -> [&DepTree<Dependency>; 4] {
        [&self.rdepend, &self.depend, &self.bdepend, &self.pdepend]
    }

    /// Every atom among its dependencies, whatever the flags.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.dependencies()
            .into_iter()
            .flat_map(DepTree::leaves)
            .filter_map(Dependency::atom)
    }

    /// Where the spec and the lock, each valid alone, do not fit together.
    fn faults(&self, project: &Project, platforms: &BTreeSet<Platform>) -> Vec<Problem> {
        let (spec, version, name) = (&self.spec, &self.release.version, self.name());
        let mut faults = Vec::new();
        let mut fault = |path: &[&str], word: &str, message: String, help: &str| {
            faults.push(self.file.problem(version, path, word, message).help(help));
        };
        let relock = format!("run `nvoverlay bump {name} --to {version}`");

        match spec.upstream {
            Upstream::Git(_) if self.release.commit.is_none() => {
                fault(&["upstream"], "", "no commit is locked".into(), &relock);
            }
            Upstream::Git(_) => {}
            _ if self.archives.is_empty() => {
                fault(
                    &["upstream"],
                    "",
                    "no archive is locked for the overlay's arches and CUDA majors".into(),
                    &relock,
                );
            }
            _ => {}
        }
        for archive in &self.archives {
            if let Some(hash) = project
                .settings
                .hashes
                .iter()
                .find(|hash| !archive.file.digests.contains_key(hash))
            {
                fault(
                    &["upstream"],
                    "",
                    format!("the lock has no {hash} digest of {}", archive.file.name),
                    &relock,
                );
                break;
            }
        }
        if spec.cuda.jetson
            && project.settings.arches.contains(&Arch::Arm64)
            && !platforms.contains(&Platform::Jetson)
        {
            let help = format!("{relock}; if upstream has none, remove `jetson`");
            fault(
                &["cuda"],
                "jetson",
                "no Jetson archive is locked".into(),
                &help,
            );
        }
        if !spec.cuda.majors.is_empty()
            && !spec
                .cuda
                .majors
                .iter()
                .any(|major| project.settings.cuda.majors.contains(major))
        {
            let help = format!(
                "overlay.yaml has toolkits for: {}",
                join(&project.settings.cuda.majors, ", ")
            );
            fault(
                &["cuda", "majors"],
                "",
                "none of these CUDA majors has a toolkit".into(),
                &help,
            );
        } else if spec.build.has_cuda_builds()
            && !self.archives.is_empty()
            && self.cuda_majors.all().is_empty()
        {
            let help =
                "list them under `cuda: majors:`, or give `install` if it is no CUDA library";
            fault(
                &["build"],
                "",
                "the feed does not say which CUDA majors its archives are for".into(),
                help,
            );
        }
        if matches!(spec.build, Build::Toolkit(_)) && self.support.is_none() {
            let help = "add its drivers, compilers and GPU architectures to specs/compat.yaml";
            fault(
                &["build"],
                "",
                format!("compat.yaml does not know CUDA {}", version.cut(2)),
                help,
            );
        }
        if matches!(&spec.build, Build::Prebuilt(plain) if !plain.install.is_empty())
            && self.archives.len() > platforms.len()
        {
            let help = "keep one with `cuda: majors:`, or remove `install` to get a build for each CUDA major";
            fault(
                &["build"],
                "install",
                "`install` takes one archive for each platform, and there are more".into(),
                help,
            );
        }
        for patch in spec
            .patches
            .iter()
            .filter(|patch| !self.file.files.contains_key(&patch.expand(name, version)))
        {
            let help = format!("put it in specs/{name}/files");
            fault(
                &["patches"],
                patch,
                format!("there is no patch {}", patch.expand(name, version)),
                &help,
            );
        }
        let conditions = self
            .dependencies()
            .into_iter()
            .flat_map(DepTree::conditions);
        let used: BTreeSet<_> = conditions
            .chain(self.atoms().flat_map(Atom::own_flags))
            .collect();
        for flag in used
            .into_iter()
            .filter(|flag| flag.starts_with("cuda") && !self.flags.contains_key(*flag))
        {
            fault(
                &[],
                flag,
                format!("this version has no flag {flag}"),
                "move the dependency into an override",
            );
        }
        faults
    }
}

fn keywords(spec: &Spec, platforms: &BTreeSet<Platform>) -> Vec<String> {
    match (&spec.keywords, &spec.upstream) {
        (Some(keywords), _) => keywords.iter().map(ToString::to_string).collect(),
        // Gentoo gives no keywords to what is fetched by a version control system.
        (None, Upstream::Git(_)) => Vec::new(),
        (None, _) => {
            let arches: BTreeSet<_> = platforms.iter().map(|platform| platform.arch()).collect();
            let no_others = spec.build.is_binary().then(|| "-*".to_owned());
            no_others
                .into_iter()
                .chain(arches.iter().map(|arch| format!("~{arch}")))
                .collect()
        }
    }
}

fn flags(spec: &Spec, cuda_majors: &CudaMajors) -> BTreeMap<UseFlag, Flag> {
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

fn required_use(spec: &Spec, cuda_majors: &CudaMajors) -> RequiredUse {
    let mut all = spec.required_use.clone();
    if spec.build.has_cuda_builds() {
        all.0.extend(cuda_majors.required_use());
    }
    if spec.cuda.jetson {
        all.0.push(Dep::when(
            FlagTest::on(flag("jetson")),
            vec![Dep::Leaf(FlagTest::on(flag("arm64")))],
        ));
    }
    all
}
