//! Collects, for each cell of a run, the facts that could explain a failure.

use std::collections::{BTreeMap, BTreeSet};

use crate::gentoo::{PackageName, split_version};
use crate::results::{Blame, CellResult, Fact, Facts, ReleaseId, Verdict};

pub struct Seen<'a> {
    /// The cell's index in the run's `cells`.
    pub index: usize,
    pub result: &'a CellResult,
    pub facts: Facts,
}

pub struct CellGroup {
    pub shared: Facts,
    pub also_shared: Facts,
    /// The indexes of the group's cells in the run's `cells`.
    pub cells: Vec<usize>,
}

pub fn with_facts(cells: &[CellResult]) -> Vec<Seen<'_>> {
    let mut flags = BTreeMap::<_, BTreeSet<_>>::new();
    for CellResult { cell, .. } in cells {
        flags.entry(&cell.package).or_default().extend(&cell.flags);
    }
    let working_hosts = working_hosts(cells);
    let faulted = cells.iter().filter(|it| it.verdict == Verdict::Environment);
    let faulted_hosts = BTreeSet::from_iter(faulted.map(|result| &result.provenance.host));

    let mut all = Vec::new();
    for (index, result) in cells.iter().enumerate() {
        let cell = &result.cell;
        let from = &result.provenance;
        let mut facts = Fact::of(cell);
        let off = flags[&cell.package].iter().copied();
        let off = off.filter(|flag| !cell.flags.contains(*flag)).cloned();
        facts.extend(off.map(|flag| Fact::Flag { flag, on: false }));
        facts.extend(from.driver.clone().map(|version| Fact::Driver { version }));

        facts.retain(|fact| fact.release().is_none_or(|it| !result.cleared.contains(it)));
        if let Some(dependency) = failed_dependency(result) {
            // The build never reached the cell's own package, so that package's version and flags explain nothing.
            facts.retain(|it| !it.is_release_of(&cell.package) && !matches!(it, Fact::Flag { .. }));
            facts.insert(Fact::Release(dependency));
        }
        if !working_hosts.contains(&from.host) {
            facts.insert(host(result));
            // Nothing can pass on a broken host, so that host's GPU would wrongly seem to explain every failure there.
            facts.retain(|fact| !fact.is_of_the_machine() || !faulted_hosts.contains(&from.host));
        }
        all.push(Seen {
            index,
            result,
            facts,
        });
    }
    all
}

/// Returns the hosts on which some cell passed tonight.
pub fn working_hosts(cells: &[CellResult]) -> BTreeSet<&String> {
    let passed = cells.iter().filter(|it| it.verdict == Verdict::Passed);
    let fresh = passed.filter(|result| !result.reused);
    fresh.map(|result| &result.provenance.host).collect()
}

pub fn host(result: &CellResult) -> Fact {
    let name = result.provenance.host.clone();
    Fact::Host { name }
}

pub fn package_at_fault(result: &CellResult) -> PackageName {
    let dependency = failed_dependency(result).map(|release| release.package);
    dependency.unwrap_or_else(|| result.cell.package.clone())
}

fn failed_dependency(result: &CellResult) -> Option<ReleaseId> {
    let failure = result.failure.as_ref();
    let failure = failure.filter(|it| it.blame == Some(Blame::Dependency))?;
    let (package, version) = split_version(failure.package.as_ref()?)?;
    Some(ReleaseId {
        package: package.parse().ok()?,
        version: version.with_revision(0),
    })
}
