//! Sorts the cells that did not pass into groups, and finds the facts that separate each group from the passing cells.

use std::collections::BTreeMap;

use super::compile_errors::join_groups;
use super::history::Earlier;
use super::machine_faults::of_machines;
use super::seen::{CellGroup, Seen, package_at_fault, with_facts};
use super::separation::{fits, separate};
use crate::gentoo::PackageName;
use crate::plan::Cell;
use crate::results::{CellResult, Fact, Facts, Verdict};

/// The point at which some cells stopped. Only a cell that got past this point can show that a fact is harmless.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FailurePoint {
    stage: Stage,
    package: PackageName,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Build,
    Tests,
}

pub fn groups(cells: &[CellResult], earlier: &Earlier<'_>) -> Vec<CellGroup> {
    let tonight = with_facts(cells);
    let mut grouping = Grouping {
        tonight: &tonight,
        before: &with_facts(earlier.cells),
        earlier,
        groups: Vec::new(),
    };
    let mut by_point = BTreeMap::<_, Vec<_>>::new();
    for seen in tonight
        .iter()
        .filter(|it| it.result.verdict == Verdict::Failed)
    {
        match &seen.result.candidate {
            // The night has tested the cell with and without this release, so the release is known to be the cause.
            Some(release) => grouping.add([Fact::Release(release.clone())].into(), &[seen], &[]),
            None => by_point
                .entry(FailurePoint::of(seen.result))
                .or_default()
                .push(seen),
        }
    }
    // Libraries go before their consumers, because a library's failure may explain a consumer's.
    let mut points = Vec::from_iter(by_point);
    points.sort_by_key(|(point, failing)| depth(&point.package, failing));
    for (point, failing) in points {
        grouping.explain(&point, failing);
    }
    let mut groups = join_groups(grouping.groups, cells);
    groups.extend(of_machines(cells));
    groups
}

fn depth(package: &PackageName, failing: &[&Seen<'_>]) -> Option<usize> {
    let cells = failing.iter().map(|seen| &seen.result.cell);
    let own = cells.filter(|cell| cell.package == *package);
    own.map(|cell| cell.dependencies.len()).min()
}

impl FailurePoint {
    fn of(result: &CellResult) -> Self {
        let stage = if result.failed_in_test_phase() {
            Stage::Tests
        } else {
            Stage::Build
        };
        Self {
            stage,
            package: package_at_fault(result),
        }
    }

    fn is_behind(&self, result: &CellResult) -> bool {
        match result.verdict {
            Verdict::Passed => true,
            Verdict::Built => self.stage == Stage::Build,
            _ => self.stage == Stage::Build && result.failed_in_test_phase(),
        }
    }

    /// Returns the facts of the package's own cells that got past this point. If no own cell got past a build, the
    /// cells of the package's consumers are used, because they build the package too.
    fn passing(&self, cells: &[Seen<'_>]) -> Vec<Facts> {
        let those = |is_of_it: &dyn Fn(&Cell) -> bool| {
            let passed = cells
                .iter()
                .filter(|seen| is_of_it(&seen.result.cell) && self.is_behind(seen.result));
            Vec::from_iter(passed.map(|seen| seen.facts.clone()))
        };
        let own = those(&|cell| cell.package == self.package);
        if own.is_empty() && self.stage == Stage::Build {
            return those(&|cell| cell.dependencies.contains_key(&self.package));
        }
        own
    }
}

struct Grouping<'a> {
    tonight: &'a [Seen<'a>],
    before: &'a [Seen<'a>],
    earlier: &'a Earlier<'a>,
    groups: Vec<CellGroup>,
}

impl Grouping<'_> {
    fn explain(&mut self, point: &FailurePoint, mut failing: Vec<&Seen<'_>>) {
        let passing_tonight = point.passing(self.tonight);
        let passing_before = point.passing(self.before);
        // If no cell passed tonight, the blame goes to a release that was not there when the package last passed.
        let goes_by_baseline = passing_tonight.is_empty();
        let passing = Vec::from_iter(if goes_by_baseline {
            &passing_before
        } else {
            &passing_tonight
        });

        let mut suspects = self.suspects(&point.package);
        suspects.retain(|shared| !passing.iter().any(|cell| fits(cell, shared)));
        let mut suspects = suspects.into_iter();
        while !failing.is_empty() {
            let shared = suspects.next().unwrap_or_else(|| {
                if goes_by_baseline {
                    new_releases(&point.package, &failing, &passing)
                } else {
                    separate(&point.package, &facts_of(&failing), &passing)
                }
            });
            let explained = failing.extract_if(.., |seen| fits(&seen.facts, &shared));
            let explained = Vec::from_iter(explained);
            if !explained.is_empty() {
                self.add(shared, &explained, &passing_tonight);
            }
        }
    }

    /// Returns the explanations to check first: the releases that are already causes tonight, and the causes that the
    /// package had the night before.
    fn suspects(&self, package: &PackageName) -> Vec<Facts> {
        let tonight = self.groups.iter().map(|group| &group.shared);
        let before =
            self.earlier.causes.iter().filter(|cause| {
                cause.verdict == Verdict::Failed && cause.packages.contains(package)
            });
        // The package's own versions change from night to night, so a cause that names only them is not reused.
        let says_more = |shared: &&Facts| shared.iter().any(|fact| !fact.is_release_of(package));
        let suspects = tonight
            .filter(|shared| names_a_release(shared))
            .chain(before.map(|cause| &cause.shared).filter(says_more));
        suspects.cloned().collect()
    }

    fn add(&mut self, shared: Facts, cells: &[&Seen<'_>], passing: &[Facts]) {
        let new = CellGroup {
            also_shared: equally_telling(&shared, cells, passing),
            shared,
            cells: cells.iter().map(|seen| seen.index).collect(),
        };
        let Some(place) = self.groups.iter().position(|old| self.are_one(old, &new)) else {
            self.groups.push(new);
            return;
        };
        let old = &mut self.groups[place];
        old.shared.extend(new.shared);
        old.also_shared
            .retain(|fact| new.also_shared.contains(fact));
        old.cells.extend(new.cells);
    }

    fn are_one(&self, old: &CellGroup, new: &CellGroup) -> bool {
        let first = |group: &CellGroup| self.tonight[group.cells[0]].result;
        let is_same_package = first(old).cell.package == first(new).cell.package;
        let is_same_error = || symptom(first(old)) == symptom(first(new));
        if old.shared != new.shared {
            return is_same_package && differ_in_one_answer(old, new) && is_same_error();
        }
        let mut passed = self
            .tonight
            .iter()
            .filter(|it| it.result.verdict == Verdict::Passed);
        names_a_release(&new.shared)
            || is_same_error()
            || !new.shared.is_empty() && !passed.any(|seen| fits(&seen.facts, &new.shared))
    }
}

fn facts_of<'a>(cells: &[&'a Seen<'_>]) -> Vec<&'a Facts> {
    cells.iter().map(|seen| &seen.facts).collect()
}

pub fn names_a_release(shared: &Facts) -> bool {
    shared.iter().any(|fact| fact.release().is_some())
}

/// Returns the releases that the failing cells have and the passing cells lack. If there are none, returns the
/// package's own versions, unless the night has shown that one of those is not to blame.
fn new_releases(package: &PackageName, failing: &[&Seen<'_>], passing: &[&Facts]) -> Facts {
    let releases = |seen: &&Seen<'_>| {
        let facts = seen.facts.iter().filter(|fact| fact.release().is_some());
        Facts::from_iter(facts.cloned())
    };
    let releases = Vec::from_iter(failing.iter().map(releases));
    let shared = separate(package, &Vec::from_iter(&releases), passing);
    if !shared.is_empty() && !passing.iter().any(|cell| fits(cell, &shared)) {
        return shared;
    }
    let own = |releases: &Facts| {
        releases
            .iter()
            .find(|it| it.is_release_of(package))
            .cloned()
    };
    releases
        .iter()
        .map(own)
        .collect::<Option<_>>()
        .unwrap_or_default()
}

/// If one fact separates the cells from the passing cells, returns the other facts that would do so too. The version
/// of the CUDA toolkit is left out, because it only repeats the CUDA release.
fn equally_telling(shared: &Facts, cells: &[&Seen<'_>], passing: &[Facts]) -> Facts {
    if shared.len() != 1 || passing.is_empty() {
        return Facts::new();
    }
    let cuda = &cells[0].result.cell.cuda;
    let mut facts = cells[0].facts.clone();
    facts.retain(|fact| {
        let is_toolkit = fact
            .release()
            .is_some_and(|it| Some(it.version.cut(2)) == *cuda);
        !shared.contains(fact)
            && !is_toolkit
            && cells.iter().all(|seen| seen.facts.contains(fact))
            && !passing.iter().any(|cell| cell.contains(fact))
    });
    facts
}

fn differ_in_one_answer(old: &CellGroup, new: &CellGroup) -> bool {
    let Some(first) = new.shared.difference(&old.shared).next() else {
        return false;
    };
    let mut different = old.shared.symmetric_difference(&new.shared);
    old.shared.iter().any(|fact| fact.is_alternative_to(first))
        && different.all(|fact| fact.is_alternative_to(first))
}

/// Returns the first line of the cell's error without its digits, because versions and line numbers differ.
fn symptom(result: &CellResult) -> String {
    let error = result.first_error();
    let line = error.lines().next().unwrap_or_default();
    line.replace(|c: char| c.is_ascii_digit(), "")
}
