//! The choice of cells to test, and the checks of the arguments that make that choice.

use std::collections::BTreeSet;

use itertools::join;

use super::catalog::Catalog;
use super::changes::Changed;
use super::listed::Listed;
use crate::gentoo::{Atom, PackageName, VersionRange, split_version};
use crate::resolve::Ebuild;
use crate::spec::{CudaChoice, PackagePattern, Problem, Project, UseChoice};
use crate::text_type::Invalid;

/// The part of the matrix to test. An empty list leaves the choice to the specs.
#[derive(Debug, Default, Clone)]
pub struct Selection {
    pub atoms: Vec<Atom>,
    /// True if ebuilds of other repositories were named. An empty `atoms` then does not mean every package.
    pub names_others: bool,
    /// If this field is set, only the ebuilds at these paths are selected. An empty set selects none.
    pub paths: Option<BTreeSet<String>>,
    /// The changed ebuilds. Each of them that is selected also gets the cells that the gate asks for.
    pub changed: Changed,
    pub cuda: Vec<CudaChoice>,
    /// The paths of the ebuilds that are tested as with `cuda: edges`, whatever the matrix says.
    pub edges_suffice: BTreeSet<String>,
    pub use_sets: Vec<UseChoice>,
    /// The atoms that dependencies must match.
    pub with: Vec<Atom>,
}

#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    #[error("`{name}` is ambiguous; write {}", join(packages, " or "))]
    Ambiguous {
        name: String,
        packages: BTreeSet<PackageName>,
    },
    #[error("no version matches {atom}; {package} has: {versions}")]
    NoVersion {
        atom: String,
        package: PackageName,
        versions: String,
    },
    #[error("--waive {0} matches no version of the overlay")]
    IdleWaiver(String),
    #[error("`{0}` in `test.packages` of specs/overlay.yaml matches no package of the overlay")]
    IdlePattern(PackagePattern),
    #[error("no selected package has the USE flag {0}")]
    NoFlag(String),
    #[error("no CUDA toolkit matches --cuda {range}; the overlay has [{releases}]")]
    NoToolkit {
        range: VersionRange,
        releases: String,
    },
    #[error("{0}")]
    NoPackage(Problem),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

impl Selection {
    pub fn has(&self, ebuild: &Ebuild<'_>) -> bool {
        if ebuild.other_repository().is_some() {
            return true;
        }
        let is_meant = self.names(ebuild) && (!ebuild.is_live() || self.names_the_version(ebuild));
        is_meant && self.has_path(&ebuild.path())
    }

    pub fn names(&self, ebuild: &Ebuild<'_>) -> bool {
        self.is_everything() || self.atoms.iter().any(|atom| ebuild.matches(atom))
    }

    pub fn is_everything(&self) -> bool {
        self.atoms.is_empty() && !self.names_others
    }

    pub(super) fn names_the_version(&self, ebuild: &Ebuild<'_>) -> bool {
        self.atoms
            .iter()
            .any(|atom| atom.names_a_version() && ebuild.matches(atom))
    }

    /// Lists the selected hand-written ebuilds. "Every package" includes hand-written ebuilds only in an adopted
    /// overlay.
    pub fn hand_written<'a>(&self, project: &Project, catalog: &'a Catalog) -> Vec<&'a Listed> {
        let are_implied = self.is_everything() && project.settings.adopted;
        let is_meant = |listed: &Listed| {
            self.names_hand_written(listed, catalog) || are_implied && !listed.is_live()
        };
        let all = catalog.all().filter(|listed| listed.is_hand_written());
        all.filter(|listed| self.has_path(&listed.path) && is_meant(listed))
            .collect()
    }

    /// Checks whether an atom selects this hand-written ebuild. An atom with no version means the package's generated
    /// ebuilds, if the package has any.
    fn names_hand_written(&self, listed: &Listed, catalog: &Catalog) -> bool {
        let is_specified = |atom: &Atom| {
            catalog
                .all()
                .any(|other| other.has_spec && other.matches(atom))
        };
        let mut atoms = self.atoms.iter().filter(|atom| listed.matches(atom));
        atoms.any(|atom| atom.names_a_version() || !listed.is_live() && !is_specified(atom))
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.paths.as_ref().is_none_or(|paths| paths.contains(path))
    }
}

/// Parses an atom as a person types it. The category may be left out if only one package has the name, or if only one
/// package with that name has a spec.
pub fn parse_atom(
    project: &Project,
    catalog: &Catalog,
    text: &str,
) -> Result<Atom, SelectionError> {
    let name = name_in(text);
    let package = package_named(project, catalog, name)?;
    Ok(Atom::from_argument(&text.replacen(name, &package, 1))?)
}

/// Parses an atom like [`parse_atom`], and checks that the atom matches one of the overlay's ebuilds.
pub fn matching_atom(
    project: &Project,
    catalog: &Catalog,
    text: &str,
) -> Result<Atom, SelectionError> {
    let atom = parse_atom(project, catalog, text)?;
    if catalog.all().any(|listed| listed.matches(&atom)) {
        return Ok(atom);
    }
    let versions = catalog
        .versions_of(atom.package())
        .map(|listed| &listed.version);
    Err(SelectionError::NoVersion {
        atom: text.to_owned(),
        package: atom.package().clone(),
        versions: join(BTreeSet::from_iter(versions), ", "),
    })
}

/// Parses the argument of `--waive`, which must match one of the overlay's ebuilds.
pub fn waiver(project: &Project, catalog: &Catalog, text: &str) -> Result<Atom, SelectionError> {
    match matching_atom(project, catalog, text) {
        Err(SelectionError::NoVersion { atom, .. }) => Err(SelectionError::IdleWaiver(atom)),
        other => other,
    }
}

fn name_in(atom: &str) -> &str {
    let rest = atom.trim_start_matches(['<', '>', '=', '~']);
    let name = rest.split([':', '[', '*']).next().unwrap_or(rest);
    split_version(name).map_or(name, |(name, _)| name)
}

fn package_named(
    project: &Project,
    catalog: &Catalog,
    name: &str,
) -> Result<PackageName, SelectionError> {
    let problem = match project.package(name) {
        Ok(file) => return Ok(file.name.clone()),
        Err(problem) => problem,
    };
    let all = catalog.all().map(|listed| &listed.package);
    let named = all.filter(|package| package.as_str() == name || package.name() == name);
    let mut packages = BTreeSet::from_iter(named.cloned());
    if packages.len() > 1 {
        let name = name.to_owned();
        return Err(SelectionError::Ambiguous { name, packages });
    }
    packages
        .pop_first()
        .ok_or(SelectionError::NoPackage(problem))
}

/// Rejects a flag that no selected ebuild has. Such a flag is a mistake, and would only repeat the default cells.
pub fn require_flags(
    use_sets: &[UseChoice],
    selected: &[&Ebuild<'_>],
) -> Result<(), SelectionError> {
    for choice in use_sets {
        let UseChoice::Listed(changes) = choice else {
            continue;
        };
        for change in changes {
            if !selected
                .iter()
                .any(|ebuild| ebuild.flags.contains_key(&change.flag))
            {
                return Err(SelectionError::NoFlag(change.flag.to_string()));
            }
        }
    }
    Ok(())
}

pub fn require_toolkits(
    choices: &[CudaChoice],
    specified: &[Ebuild<'_>],
) -> Result<(), SelectionError> {
    let toolkits = specified.iter().filter(|ebuild| ebuild.support.is_some());
    let versions = Vec::from_iter(toolkits.map(|ebuild| &ebuild.release.version));
    for range in CudaChoice::ranges(choices) {
        if !versions.iter().any(|version| range.contains(version)) {
            let releases = BTreeSet::from_iter(versions.iter().map(|version| version.cut(2)));
            return Err(SelectionError::NoToolkit {
                range: range.clone(),
                releases: join(releases, ", "),
            });
        }
    }
    Ok(())
}

/// Rejects a pattern in `test.packages` that matches nothing. Such a pattern is a mistake, and would silently leave
/// packages untested.
pub fn require_packages(project: &Project, catalog: &Catalog) -> Result<(), SelectionError> {
    let listed = catalog.all().map(|listed| &listed.package);
    let packages = BTreeSet::from_iter(listed.chain(project.packages.keys()));
    let mut patterns = project.settings.test.packages.iter();
    match patterns.find(|pattern| !packages.iter().any(|it| pattern.matches(it))) {
        Some(idle) => Err(SelectionError::IdlePattern(idle.clone())),
        None => Ok(()),
    }
}
