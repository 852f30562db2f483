//! Checks whether a new Python release has other requirements than the release whose ebuild would be copied.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, join};
use serde::Deserialize;

use crate::fetch::TextMember;
use crate::gentoo::{Arch, Atom, DepTree, Version, split_version};
use crate::python::{
    BuildSystem, Metadata, PythonVersion, Requirement, VersionOrUrl, gentoo_version, normal_name,
};
use crate::spec;

/// The requirements of a release, as the release spells them.
#[derive(Default)]
pub struct Requirements {
    /// The run-time requirements. The list includes the requirements of extras, with their markers.
    pub run: Vec<String>,
    pub build: Vec<String>,
    pub python: Option<String>,
    /// True if the requirements come from metadata that a build backend wrote. Such metadata is certain to be complete.
    pub is_whole: bool,
}

#[derive(Default, Deserialize)]
struct Pyproject {
    #[serde(default)]
    project: ProjectTable,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct ProjectTable {
    requires_python: Option<String>,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
}

impl Requirements {
    /// Checks whether a file, in one of an archive's top folders, can list requirements.
    pub fn are_in(folder: &str, name: &str) -> bool {
        is_core(folder, name) || matches!(name, "pyproject.toml" | "requirements.txt")
    }

    pub fn of(members: &[TextMember]) -> Self {
        let text = |is_it: &dyn Fn(&TextMember) -> bool| {
            members
                .iter()
                .find(|it| is_it(it))
                .map_or("", |it| &it.text)
        };

        let core = Metadata::parse(text(&|it| is_core(&it.folder, &it.name)));
        let pyproject = text(&|it| it.name == "pyproject.toml");
        let Pyproject { project } = toml::from_str(pyproject).unwrap_or_default();
        let python = core.first("Requires-Python").map(str::to_owned);
        let python = python.or(project.requires_python.clone());
        let mut run = Vec::from_iter(core.all("Requires-Dist").map(str::to_owned));
        let is_whole = !run.is_empty();
        if run.is_empty() {
            run = declared_in(project);
        }
        if run.is_empty() {
            let lines = text(&|it| it.name == "requirements.txt").lines();
            run.extend(lines.filter_map(|it| Some(it.split('#').next()?.trim().to_owned())));
        }
        Self {
            run,
            build: BuildSystem::parse(pyproject).unwrap_or_default().requires,
            python,
            is_whole,
        }
    }
}

fn is_core(folder: &str, name: &str) -> bool {
    name == "PKG-INFO" || folder.ends_with(".dist-info") && name == "METADATA"
}

fn declared_in(project: ProjectTable) -> Vec<String> {
    let mut all = project.dependencies;
    for (extra, requirements) in project.optional_dependencies {
        let bare = requirements.iter().filter_map(|it| it.split(';').next());
        all.extend(bare.map(|it| format!("{it}; extra == '{extra}'")));
    }
    all
}

/// The dependencies of the ebuild, as Portage has expanded them.
pub struct Dependencies {
    atoms: Vec<Atom>,
    /// The run-time atoms that every user gets, whatever the USE flags are.
    sure_to_run: Vec<Atom>,
    sure_to_build: Vec<Atom>,
    pythons: Vec<PythonVersion>,
}

/// Everything that one release requires of one Python project.
#[derive(Default, PartialEq)]
struct Demand {
    /// True if the project is always required. False if only an extra requires the project.
    is_always: bool,
    lower: BTreeSet<String>,
    /// The highest version that a lower bound names, as Gentoo spells it.
    least: Option<Version>,
    upper: BTreeSet<String>,
    extras: BTreeSet<String>,
}

impl Dependencies {
    /// Returns `None` if the ebuild does not use Python.
    pub fn of(ebuild: &spec::Metadata) -> Option<Self> {
        let depends = ebuild.dependencies();
        let words = depends.split_whitespace().unique();
        let atoms: Vec<Atom> = words.filter_map(|it| it.parse().ok()).collect();
        let slots = depends.split("dev-lang/python:").skip(1);
        let slots = slots.filter_map(|it| it.split([' ', '[', '=', '/']).next()?.parse().ok());
        let pythons = Vec::from_iter(slots);
        let uses_python = |it: &Atom| it.package().category() == "dev-python";
        (!pythons.is_empty() || atoms.iter().any(uses_python)).then(|| Self {
            atoms,
            sure_to_run: sure_atoms(&ebuild.dependencies_to_run()),
            sure_to_build: sure_atoms(&ebuild.dependencies_to_build()),
            pythons,
        })
    }

    /// Describes each change of a requirement that the ebuild would have to follow.
    pub fn outdated_by(&self, old: &Requirements, new: &Requirements) -> Vec<String> {
        let mut changes = self.changes(&old.run, &new.run, &self.sure_to_run);
        changes.extend(self.changes(&old.build, &new.build, &self.sure_to_build));
        let is_lost = |it: &&PythonVersion| {
            it.is_allowed_by(old.python.as_deref()) && !it.is_allowed_by(new.python.as_deref())
        };
        let lost = self.pythons.iter().find(is_lost);
        changes.extend(lost.map(|it| format!("it no longer supports Python {it}")));
        changes
    }

    fn changes(&self, old: &[String], new: &[String], sure: &[Atom]) -> Vec<String> {
        let (old, new) = (self.demands(old), self.demands(new));
        let nothing = Demand::default();
        let mut changes = Vec::new();
        for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            let [was, is] = [&old, &new].map(|all| all.get(name).unwrap_or(&nothing));
            let mut atoms = atoms_for(name, sure);
            // The ebuild's author may have put an old requirement behind a USE flag on purpose. That cannot be true of
            // a new requirement.
            if atoms.is_empty() && was.is_always == is.is_always {
                atoms = atoms_for(name, &self.atoms);
            }
            let has = |operators: &[char]| atoms.iter().any(|it| it.starts_with(operators));
            let is_lower_new = was.lower != is.lower && !is.is_met_by(&atoms);
            if is.is_always && !was.is_always && atoms.is_empty() {
                changes.push(format!("it now requires {}", is.tell(name)));
            } else if was.is_always && !is.is_always && !atoms.is_empty() {
                changes.push(format!("it no longer requires {name}"));
            } else if is_lower_new && (is.is_always || has(&['>', '~', '=']))
                || was.upper != is.upper && has(&['<'])
                || is.is_always && !is.extras.is_subset(&was.extras)
            {
                let (was, is) = (was.tell(name), is.tell(name));
                changes.push(format!("it requires {is} in place of {was}"));
            }
        }
        changes
    }

    fn demands(&self, requirements: &[String]) -> BTreeMap<String, Demand> {
        let mut demands = BTreeMap::<_, Demand>::new();
        let parsed = requirements.iter().filter_map(|it| it.parse().ok());
        for requirement in parsed.collect::<Vec<Requirement>>() {
            let is_plain = requirement.marker.evaluate_extras(&[]);
            let is_needed = |python: &PythonVersion| python.needs(&requirement, Arch::HOST, &[]);
            if is_plain && !self.pythons.is_empty() && !self.pythons.iter().any(is_needed) {
                continue;
            }
            let demand = demands.entry(requirement.name.to_string()).or_default();
            demand.is_always |= is_plain;
            if is_plain {
                demand
                    .extras
                    .extend(requirement.extras.iter().map(ToString::to_string));
            }
            if let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &requirement.version_or_url {
                for specifier in specifiers.iter() {
                    let text = specifier.to_string();
                    if text.starts_with(['<', '!']) {
                        demand.upper.insert(text);
                    } else {
                        demand.lower.insert(text);
                        demand.least = demand.least.take().max(gentoo_version(specifier.version()));
                    }
                }
            }
        }
        demands
    }
}

/// Returns the atoms that apply whatever the USE flags are. A flag that starts with `python` only chooses a Python
/// version or turns the bindings on, so such a flag counts as on.
fn sure_atoms(depends: &str) -> Vec<Atom> {
    let tree: DepTree<Atom> = depends.parse().unwrap_or_default();
    let flags = tree.conditions().filter(|it| it.starts_with("python"));
    tree.required(&flags.cloned().collect()).cloned().collect()
}

fn atoms_for(project: &str, atoms: &[Atom]) -> Vec<String> {
    let is_for = |it: &&Atom| {
        let name = normal_name(it.package().name());
        name.trim_end_matches("-bin") == project && !it.is_blocker()
    };
    let atoms = atoms.iter().filter(is_for);
    atoms.map(ToString::to_string).collect()
}

impl Demand {
    /// Checks whether one of the atoms already has the lower bound. An atom that contains `${PV}` may have it.
    fn is_met_by(&self, atoms: &[String]) -> bool {
        let mut bounds = self.lower.iter();
        let is_exact = bounds.any(|it| it.starts_with("==") && !it.ends_with('*'));
        let meets = |atom: &String| {
            let text = atom.strip_prefix(['>', '~', '='])?.trim_start_matches('=');
            let (_, version) = split_version(text.split([':', '[', '*']).next()?)?;
            let (version, least) = (version.with_revision(0), self.least.as_ref()?);
            Some(version == *least || version > *least && !is_exact)
        };
        atoms.iter().any(|it| meets(it) == Some(true))
    }

    fn tell(&self, name: &str) -> String {
        let extras = format!("[{}]", join(&self.extras, ",")).replace("[]", "");
        let bounds = join(self.lower.iter().chain(&self.upper), ",");
        format!("{name}{extras}{bounds}")
    }
}
