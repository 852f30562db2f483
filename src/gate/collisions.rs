//! Finds file collisions: files that a new version and another package both install, with no blocker between the two.
//!
//! `inspection.rs` adds these findings to those from `findings/`. The rules in `findings/` compare two versions of one
//! package, while this module compares the new version with every other version that has results.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use super::findings::exact_listing;
use crate::gentoo::{Atom, UseSet, split_version};
use crate::inventory::Inventory;
use crate::plan::{Catalog, Listed};
use crate::project::Snapshot;
use crate::results::{CellResult, Finding, FindingKind};

/// In a finding's text, these words follow the other version's name.
const ALSO_INSTALLS: &str = " also installs ";

pub struct Collisions<'a> {
    pub before: &'a Snapshot,
    pub after: &'a Catalog,
    pub evidence: &'a Evidence<'a>,
    /// The new version, whose files are checked.
    pub listed: &'a Listed,
    pub cells: &'a [(&'a CellResult, &'a Inventory)],
}

impl Collisions<'_> {
    /// Lists the collisions. A version that the change drops counts too, because users still have it when they update.
    pub fn find(&self, earlier: Option<&Listed>) -> Vec<Finding> {
        let before = &self.before.catalog;
        let builds = |listed: &Listed, catalog| {
            let results = self.evidence.of(listed, catalog).into_iter();
            results.filter_map(|(result, _)| {
                Some((&result.cell.flags, &result.inventory.records()?.files))
            })
        };
        let old_files = earlier.into_iter().flat_map(|it| builds(it, before));
        let old_files = BTreeSet::from_iter(old_files.flat_map(|it| it.1));
        let dropped = before
            .all()
            .filter(|it| self.after.find(&it.path).is_none());
        let others = self.after.all().map(|it| (it, self.after));
        let others = others.chain(dropped.map(|it| (it, before)));

        let mut findings = self.of_earlier_nights();
        for (other, catalog) in others.filter(|it| !self.listed.replaces(it.0)) {
            let mut shared = BTreeSet::new();
            for (its_flags, its_files) in builds(other, catalog) {
                for (result, own) in self.cells {
                    let mut both = own.records.files.intersection(its_files).peekable();
                    if both.peek().is_some()
                        && !self.are_apart(&result.cell.flags, other, its_flags)
                    {
                        shared.extend(both);
                    }
                }
            }
            if !shared.is_empty() {
                let is_old = before.find(&other.path).is_some() && shared.is_subset(&old_files);
                let text = format!(
                    "{other}{ALSO_INSTALLS}{}, and no blocker keeps them apart",
                    exact_listing(shared)
                );
                findings.push(Finding::new(FindingKind::Collision, !is_old, text));
            }
        }
        findings
    }

    fn are_apart(&self, flags: &UseSet, other: &Listed, its_flags: &UseSet) -> bool {
        let blocks = |atom: &&Atom, listed: &Listed| atom.is_blocker() && listed.matches(atom);
        // Portage merges a dependency first. If the dependency is a newer version of the other package, it has replaced
        // the colliding version before this one is merged.
        let has_it_replaced = |atom: &&Atom| {
            let mut versions = self.after.matching(atom).peekable();
            !atom.is_blocker()
                && !other.matches(atom)
                && versions.peek().is_some()
                && versions.all(|it| it.replaces(other))
        };
        let own = self.listed.demands(flags);
        own.iter()
            .any(|it| blocks(it, other) || has_it_replaced(it))
            || other
                .demands(its_flags)
                .iter()
                .any(|it| blocks(it, self.listed))
    }

    /// Repeats the collisions that the lock's holds record. Such a hold lasts even after the other version is dropped,
    /// because the other version stays on every machine that has not been updated.
    fn of_earlier_nights(&self) -> Vec<Finding> {
        let owner = self.before.workspace.project.owner_of(&self.listed.package);
        let holds = self
            .before
            .locks()
            .get(owner)
            .into_iter()
            .flat_map(|it| &it.held);
        let still_applies = |text: &&String| {
            let Some((other, files)) = text.split_once(ALSO_INSTALLS) else {
                return false;
            };
            let named = split_version(other)
                .and_then(|(name, version)| Some((name.parse().ok()?, version)));
            let blocks = |it: &&Atom| {
                it.is_blocker()
                    && named
                        .iter()
                        .any(|(name, version)| it.matches_version(name, version))
            };
            let is_gone = self.before.catalog.all().all(|it| it.to_string() != other);
            is_gone
                && self.cells.iter().any(|(result, own)| {
                    let mut words = files.split([' ', ',']);
                    words.any(|it| own.records.files.contains(it))
                        && !self.listed.demands(&result.cell.flags).iter().any(blocks)
                })
        };
        let texts = holds.flat_map(|hold| &hold.findings).filter(still_applies);
        texts
            .map(|text| Finding::new(FindingKind::Collision, true, text))
            .collect()
    }
}
