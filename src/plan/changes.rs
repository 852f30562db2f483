//! Finds the ebuilds that a change to the overlay affects, even through a package of another repository.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use super::cell::Cell;
use super::listed::Listed;
use crate::gentoo::{Atom, Dep, DepTree, PackageName, Version};
use crate::render::is_built_in;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Novelty {
    New,
    /// The ebuild, its files or its mask have changed.
    Edited,
    /// An eclass or a profile has changed.
    Inherited,
    /// Only the ebuild's possible dependencies have changed.
    Dependencies,
    /// No change is known to affect the ebuild, but the ebuild must be built to find out.
    Unknown,
}

/// The kind of change to each changed ebuild, by the ebuild's path.
pub type Changed = BTreeMap<String, Novelty>;

/// The overlay's packages that a version needs indirectly, through packages of another repository. Only Portage can
/// find these links, so they are learnt from test results.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Links {
    own: BTreeMap<PackageName, BTreeMap<Version, Vec<Atom>>>,
    /// The links of each consumer from another repository, by name and repository. A consumer has an entry as soon as
    /// it has any result.
    foreign: BTreeMap<(PackageName, String), Vec<Atom>>,
}

impl Links {
    pub fn add(&mut self, cell: &Cell, atoms: &[Atom]) {
        let package = || cell.package.clone();
        let known = match &cell.repository {
            Some(repository) => self
                .foreign
                .entry((package(), repository.clone()))
                .or_default(),
            None if atoms.is_empty() => return,
            None => self
                .own
                .entry(package())
                .or_default()
                .entry(cell.version.clone())
                .or_default(),
        };
        for atom in atoms {
            if !known.contains(atom) {
                known.push(atom.clone());
            }
        }
    }

    pub fn of(&self, listed: &Listed) -> &[Atom] {
        self.known_of(listed).map_or(&[], Vec::as_slice)
    }

    pub fn known_of(&self, listed: &Listed) -> Option<&Vec<Atom>> {
        match &listed.repository {
            Some(repository) => self
                .foreign
                .get(&(listed.package.clone(), repository.clone())),
            None => self.own.get(&listed.package)?.get(&listed.release()),
        }
    }

    /// Returns the ebuild's links that can lead to one of the `wanted` versions, in the form of direct dependencies.
    pub(super) fn leading_to(
        &self,
        listed: &Listed,
        wanted: &[Atom],
        catalog: &Catalog,
    ) -> DepTree<Atom> {
        let paths = wanted.iter().flat_map(|atom| catalog.matching(atom));
        let paths = BTreeSet::from_iter(paths.map(|it| it.path.as_str()));
        let leads_there = |atom: &&Atom| {
            let reached = catalog.reached_from(catalog.matching(atom).map(|it| it.path.as_str()));
            !reached.is_disjoint(&paths)
        };
        let atoms = self.of(listed).iter().filter(leads_there);
        DepTree(atoms.cloned().map(Dep::Leaf).collect())
    }
}

impl Catalog {
    /// Lists the ebuilds that are not in `earlier`, or that have other build inputs there.
    pub fn changed_since(&self, earlier: &Self, links: &Links) -> Changed {
        let novelty = |listed: &Listed| {
            let Some(old) = earlier.find(&listed.path) else {
                return Some(Novelty::New);
            };
            // The Manifest is shared, so other versions add and remove lines in it. An added line cannot break this
            // version.
            let mut lost = old.shared_manifest.difference(&listed.shared_manifest);
            let keeps_its_lines = lost.clone().next().is_none();
            let is_rewritten = |line: &String| {
                let mut lines = listed.shared_manifest.iter();
                lines.any(|it| it.split(' ').nth(1) == line.split(' ').nth(1))
            };
            if old.own_files != listed.own_files || lost.any(is_rewritten) {
                return Some(Novelty::Edited);
            }
            if old.own != listed.own {
                return Some(Novelty::Inherited);
            }
            let linked = links.of(listed);
            let is_same = keeps_its_lines
                && earlier.inputs_below(old) == self.inputs_below(listed)
                && earlier.inputs_behind(linked) == self.inputs_behind(linked);
            (!is_same).then_some(Novelty::Dependencies)
        };
        let all = self.all();
        let mut changed =
            Changed::from_iter(all.filter_map(|it| Some((it.path.clone(), novelty(it)?))));
        for listed in self.foreign() {
            let is_touched = match links.known_of(listed) {
                Some(linked) => earlier.inputs_behind(linked) != self.inputs_behind(linked),
                // Until a result says what the consumer needs, any change may affect the consumer.
                None => !changed.is_empty(),
            };
            changed.extend(is_touched.then(|| (listed.path.clone(), Novelty::Dependencies)));
        }
        changed
    }

    /// Checks whether `listed` may need any of the ebuilds at `paths`, directly or indirectly.
    pub fn may_pull_in(&self, listed: &Listed, paths: &BTreeSet<String>, links: &Links) -> bool {
        let linked = links.of(listed).iter().flat_map(|atom| self.matching(atom));
        let nearest = listed.needs.iter().chain(linked.map(|it| &it.path));
        let reached = self.reached_from(nearest.map(String::as_str));
        reached.into_iter().any(|path| paths.contains(path))
    }

    /// Returns the versions that the change adds or edits, and that users can install. Consumers are tested with each
    /// of them.
    pub fn new_releases(&self, changed: &Changed) -> Vec<&Listed> {
        let new = changed
            .iter()
            .filter(|(_, it)| matches!(it, Novelty::New | Novelty::Edited));
        let new = new.filter_map(|(path, _)| self.find(path));
        new.filter(|it| !(it.masked || it.is_live() || is_built_in(&it.path)))
            .collect()
    }
}
