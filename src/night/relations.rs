//! Records which packages depend on which, in any version that tonight could publish. Packages that share a lock count
//! as one.
//!
//! `search.rs` uses these relations to guess which candidate caused a failure, and which other candidate might fix the
//! failure.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::gentoo::{Atom, PackageName};
use crate::plan::Links;
use crate::project::Snapshot;

#[derive(Default)]
pub struct Relations(BTreeMap<PackageName, BTreeSet<PackageName>>);

impl Relations {
    pub fn add(&mut self, snapshot: &Snapshot, links: &Links) {
        let project = &snapshot.workspace.project;
        for listed in snapshot.catalog.all_and_foreign() {
            let declared = &listed.declared;
            let atoms = declared.depends.leaves().chain(&declared.possible);
            let names = atoms.chain(links.of(listed)).map(Atom::package);
            let needs = self.0.entry(project.owner_of(&listed.package).clone());
            needs
                .or_default()
                .extend(names.map(|name| project.owner_of(name).clone()));
        }
    }

    /// Counts the dependency steps from `consumer` to `dependency`. The distance from a package to itself is 0.
    pub fn distance(&self, consumer: &PackageName, dependency: &PackageName) -> Option<usize> {
        let mut seen = BTreeSet::from([consumer]);
        let mut pending = VecDeque::from([(consumer, 0)]);
        while let Some((package, steps)) = pending.pop_front() {
            if package == dependency {
                return Some(steps);
            }
            let needs = self.0.get(package).into_iter().flatten();
            pending.extend(needs.filter(|it| seen.insert(it)).map(|it| (it, steps + 1)));
        }
        None
    }

    /// Counts the packages that may need `dependency`, directly or indirectly. The count includes `dependency` itself.
    pub fn consumers_of(&self, dependency: &PackageName) -> usize {
        let reaches_it = |consumer: &&PackageName| self.distance(consumer, dependency).is_some();
        self.0.keys().filter(reaches_it).count()
    }
}
