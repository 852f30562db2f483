//! The dependencies that the project's packages have on one another.

use std::collections::BTreeMap;

use crate::gentoo::{Atom, PackageName};
use crate::lock::{Locks, Release};
use crate::resolve;
use crate::spec::{PackageFile, Project, Spec};

/// For each package, the atoms that name it, by their text.
#[derive(Default)]
pub struct Demands(BTreeMap<PackageName, BTreeMap<String, Atom>>);

impl Demands {
    /// A package that cannot be resolved makes none.
    pub fn new(project: &Project, locks: &Locks) -> Self {
        let mut demands = Self::default();
        for file in project.packages.values() {
            for ebuild in resolve::package(project, file, locks).unwrap_or_default() {
                let is_ours = |atom: &&Atom| {
                    !atom.is_blocker() && project.packages.contains_key(atom.package())
                };
                for atom in ebuild.atoms().filter(is_ours) {
                    let atoms = demands.0.entry(atom.package().clone()).or_default();
                    atoms.insert(atom.to_string(), atom.clone());
                }
            }
        }
        demands
    }

    /// `spec` is that of `file` for this release.
    pub fn met_by(&self, file: &PackageFile, spec: &Spec, release: &Release) -> Vec<&str> {
        let version = resolve::with_revision(file, spec, release);
        let slot = resolve::slot(file, spec, &release.version);
        let atoms = self.0.get(&file.name).into_iter().flatten();
        let met = atoms.filter(|(_, atom)| atom.matches(&file.name, &version, &slot));
        met.map(|(text, _)| text.as_str()).collect()
    }
}
