//! The targets and dependencies of a Python package, from its release's metadata.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, join};

use super::archives::{Archive, atom, by_platform, flag, platforms};
use super::python_build::{self, allowed_pythons, is_for_one_python, printable};
use super::requirements::{USEDEP, meaning};
use super::wheels::best_wheels;
use crate::cuda::Platform;
use crate::gentoo::{Dep, FlagTest, PackageName};
use crate::lock::{LockedFile, Release, Requires};
use crate::python::{ExtraName, PythonVersion, Requirement, normal_name};
use crate::spec::{Dependency, Project, ProjectName, Spec};

const ANSWER: &str = "name the atom that meets the requirement under `python: map:` in the spec, or list the requirement under `python: drop:`";

#[derive(Debug, Default)]
pub struct PythonPackage<'a> {
    /// The versions of Python that the package installs for, on at least one platform.
    pub targets: Vec<PythonVersion>,
    /// The file to install from, for each platform and version of Python.
    pub sources: Vec<Source<'a>>,
    pub rdepend: Vec<Dep<Dependency>>,
    pub bdepend: Vec<Dep<Dependency>>,
    /// The required Python projects that another kind of package replaces, or that the spec drops.
    pub replaced: BTreeSet<String>,
    /// Messages about things that only a person can decide, such as a requirement. Each message says what to do.
    pub questions: BTreeSet<String>,
}

#[derive(Debug)]
pub struct Source<'a> {
    pub platform: Platform,
    pub python: PythonVersion,
    pub file: &'a LockedFile,
    /// The atoms that this Python on this platform needs at run time.
    pub atoms: BTreeSet<String>,
}

/// The versions of Python that need an atom, by atom and then by platform.
type Needs = indexmap::IndexMap<String, BTreeMap<Platform, BTreeSet<PythonVersion>>>;

impl<'a> PythonPackage<'a> {
    /// Returns `None` unless the spec has the build `python` or `wheel`.
    pub(super) fn new(
        project: &Project,
        spec: &Spec,
        release: &Release,
        archives: &[Archive<'a>],
    ) -> Option<Self> {
        spec.build.pythons()?;
        let mut pythons = allowed_pythons(spec, release);
        let sources = sources(archives, &platforms(archives, &project.settings), &pythons);
        if spec.build.is_wheel() {
            pythons.retain(|python| sources.iter().any(|it| it.python == **python));
        }
        let mut it = Self {
            targets: pythons.into_iter().cloned().collect(),
            sources,
            ..Self::default()
        };
        let to_run = it.needs(project, spec, release, |requires| &requires.dist);
        let to_build = it.needs(project, spec, release, |requires| &requires.build);
        it.questions.extend(unknown_extras(spec, release));
        it.questions.extend(python_build::questions(spec, release));
        for Source {
            platform,
            python,
            atoms,
            ..
        } in &mut it.sources
        {
            let needed = to_run
                .iter()
                .filter(|(_, users)| users.get(platform).is_some_and(|it| it.contains(python)));
            atoms.extend(needed.map(|(atom, _)| atom.clone()));
        }
        it.rdepend = it.tree(to_run, spec);
        it.bdepend = it.tree(to_build, spec);
        Some(it)
    }

    fn needs(
        &mut self,
        project: &Project,
        spec: &Spec,
        release: &Release,
        list: fn(&Requires) -> &Vec<String>,
    ) -> Needs {
        let mut needs = Needs::new();
        let extras = extras(spec, release);
        let all = release.requires.iter();
        for (requires, text) in all.flat_map(|it| list(it).iter().map(move |text| (it, text))) {
            let question = |why: &str| {
                format!(
                    "the release requires `{}`, but {why}; {ANSWER}",
                    printable(text)
                )
            };
            let Ok(requirement) = text.parse::<Requirement>() else {
                self.questions
                    .insert(question("that is not a valid requirement"));
                continue;
            };
            let users = Vec::from_iter(self.sources.iter().filter(|source| {
                release.requires_of(&source.file.name) == Some(requires)
                    && source
                        .python
                        .needs(&requirement, source.platform.arch(), &extras)
            }));
            if users.is_empty() || names_itself(&requirement, spec) {
                continue;
            }
            match meaning(&requirement, spec, project) {
                Err(why) => drop(self.questions.insert(question(&why))),
                Ok(meaning) => {
                    let name = requirement.name.to_string();
                    self.replaced.extend(meaning.is_replaced.then_some(name));
                    for (atom, user) in meaning.atoms.into_iter().cartesian_product(&users) {
                        let pythons = needs.entry(atom).or_default().entry(user.platform);
                        pythons.or_default().insert(user.python.clone());
                    }
                }
            }
        }
        needs
    }

    /// Sorts the atoms by package, and puts each under the conditions on which it is needed.
    fn tree(&self, mut needs: Needs, spec: &Spec) -> Vec<Dep<Dependency>> {
        needs.sort_by_cached_key(|text, _| package_of(text));
        // An atom that is only a package's name adds nothing if another atom needs that package in the same cases.
        let all = Vec::from_iter(needs.clone());
        needs.retain(|text, users| {
            let says_more =
                |other: &String| other != text && package_of(other).is_some_and(|it| *it == **text);
            !all.iter().any(|(other, theirs)| {
                says_more(other) && !other.starts_with('!') && theirs == users
            })
        });
        let platforms = self.sources.iter().map(|it| it.platform).dedup().count();
        let mut common = Vec::new();
        let mut of_platforms = BTreeMap::<_, Vec<_>>::new();
        for (text, users) in &needs {
            let leaves =
                Vec::from_iter(users.iter().map(|(platform, pythons)| {
                    (*platform, self.leaf(text, *platform, pythons, spec))
                }));
            if leaves.len() == platforms && leaves.iter().map(|(_, leaf)| leaf).all_equal() {
                common.push(leaves[0].1.clone());
                continue;
            }
            for (platform, leaf) in leaves {
                of_platforms.entry(platform).or_default().push(leaf);
            }
        }
        [common, by_platform(of_platforms)].concat()
    }

    fn leaf(
        &self,
        text: &str,
        platform: Platform,
        users: &BTreeSet<PythonVersion>,
        spec: &Spec,
    ) -> Dep<Dependency> {
        let (needing, others): (Vec<_>, Vec<_>) = self
            .pythons_on(platform)
            .partition(|python| users.contains(*python));
        if !others.is_empty() {
            let targets = join(needing.iter().map(|python| python.target()), " ");
            return atom(format!("$(python_gen_cond_dep '{text}' {targets})"));
        }
        match atom(text) {
            // A package that is built for one version of Python has PYTHON_USEDEP only inside `python_gen_cond_dep`.
            Dep::Leaf(Dependency::Partial(_, known))
                if is_for_one_python(spec) && text.contains(USEDEP) =>
            {
                let call = format!("$(python_gen_cond_dep '{text}')").parse();
                Dep::Leaf(Dependency::Partial(call.expect("a valid call"), known))
            }
            leaf => leaf,
        }
    }

    fn pythons_on(&self, platform: Platform) -> impl Iterator<Item = &PythonVersion> {
        let sources = self.sources.iter();
        let on_it = sources.filter(move |source| source.platform == platform);
        on_it.map(|source| &source.python)
    }

    /// Returns the constraints that rule out a version of Python on each platform that has no wheel for that version.
    pub(super) fn required_use(&self) -> Vec<Dep<FlagTest>> {
        let mut tree = Vec::new();
        for platform in self.sources.iter().map(|it| it.platform).dedup() {
            let targets = self.targets.iter();
            let lacking = targets.filter(|it| !self.pythons_on(platform).contains(it));
            let off =
                |it: &PythonVersion| FlagTest::off(flag(format!("python_targets_{}", it.target())));
            let members = Vec::from_iter(lacking.map(off).map(Dep::Leaf));
            if !members.is_empty() {
                tree.push(Dep::when(FlagTest::on(flag(platform.arch())), members));
            }
        }
        tree
    }

    /// Checks whether the package is installed from wheels that are each for one platform.
    pub fn is_compiled_wheel(&self) -> bool {
        let mut roles = self.sources.iter().map(|source| &source.file.role);
        roles.any(|role| role.python.is_some() && role.platform.is_some())
    }
}

/// Lists the spec's extras, and the further extras that they turn on by requiring the project itself.
fn extras(spec: &Spec, release: &Release) -> Vec<ExtraName> {
    let mut extras = Vec::from_iter(spec.python.extras.iter().flat_map(|it| it.parse()));
    let texts = release.requires.iter().flat_map(|it| &it.dist);
    let own = Vec::from_iter(
        texts
            .flat_map(|it| it.parse())
            .filter(|it| names_itself(it, spec)),
    );
    loop {
        let applying = own.iter().filter(|it| it.marker.evaluate_extras(&extras));
        match applying
            .flat_map(|it| &it.extras)
            .find(|it| !extras.contains(it))
        {
            Some(further) => extras.push(further.clone()),
            None => return extras,
        }
    }
}

/// Reports each extra in the spec that adds no requirement. Otherwise the dependencies of an extra would silently
/// disappear when upstream renames it.
fn unknown_extras(spec: &Spec, release: &Release) -> Vec<String> {
    let texts = release.requires.iter().flat_map(|it| &it.dist);
    let all = Vec::from_iter(texts.flat_map(|it| it.parse::<Requirement>()));
    let adds_nothing = |extra: &&ProjectName| {
        let with = Vec::from_iter(extra.parse());
        all.iter()
            .all(|it| it.marker.evaluate_extras(&with) == it.marker.evaluate_extras(&[]))
    };
    let unknown = spec.python.extras.iter().filter(adds_nothing);
    let question =
        |it| format!("the release has no extra `{it}`; correct `python: extras:` in the spec");
    unknown
        .filter(|_| !release.requires.is_empty())
        .map(question)
        .collect()
}

fn names_itself(requirement: &Requirement, spec: &Spec) -> bool {
    let feed = spec.upstream.pypi();
    feed.is_some_and(|it| normal_name(&it.name) == requirement.name.as_ref())
}

fn sources<'a>(
    archives: &[Archive<'a>],
    platforms: &BTreeSet<Platform>,
    pythons: &[&PythonVersion],
) -> Vec<Source<'a>> {
    let files = || archives.iter().map(|archive| archive.file);
    let best = best_wheels(&Vec::from_iter(files().map(|it| &it.role)), pythons);
    let source = |(&platform, &python): (&Platform, &&PythonVersion)| {
        let wheel = [Some(platform), None].map(|it| best.get(&(it, python)));
        let serves =
            |file: &&LockedFile| file.role.python.is_none() || wheel.contains(&Some(&&file.role));
        Some(Source {
            platform,
            python: python.clone(),
            file: files().find(serves)?,
            atoms: BTreeSet::new(),
        })
    };
    let pairs = platforms.iter().cartesian_product(pythons);
    pairs.filter_map(source).collect()
}

fn package_of(text: &str) -> Option<PackageName> {
    let dependency = text.parse::<Dependency>().ok()?;
    dependency.atom().map(|atom| atom.package().clone())
}
