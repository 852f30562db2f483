//! Compares what a new version installs with what its predecessor installed, cell by cell.
//!
//! `installs.rs` calls this module for each new version. For each cell, the module finds a build of the predecessor
//! (`control.rs`), or asks for one. It then applies the rules in `findings/` and `collisions.rs`, and marks the
//! findings that a person has accepted in the lock.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::collisions::Collisions;
use super::control::Control;
use super::evidence::Evidence;
use super::findings::{Promise, compare, lost_tests};
use super::objection::{Objection, Reason, Want};
use super::proof::Lack;
use crate::gentoo::UseFlag;
use crate::inventory::Inventory;
use crate::plan::{Listed, Matrix};
use crate::project::Snapshot;
use crate::resolve::Ebuild;
use crate::results::{CellResult, Effect, Finding, FindingKind, Findings, ReleaseId, Verdict};

pub struct Inspector<'a> {
    before: &'a Snapshot,
    after: &'a Snapshot,
    evidence: &'a Evidence<'a>,
    earlier_ebuilds: OnceCell<Vec<Ebuild<'a>>>,
}

pub struct Inspection {
    pub findings: Findings,
    /// One reason not to publish for each comparison that could not be made yet.
    pub gaps: Vec<Objection>,
}

/// The earlier build that a cell is compared with, or the reason why there is none.
enum Predecessor<'a> {
    Built(&'a CellResult, &'a Inventory),
    /// There is no earlier version, or it cannot be built with this cell's settings.
    Unavailable,
    Awaited(Reason, Option<Box<Want>>),
}

impl<'a> Inspector<'a> {
    pub fn new(before: &'a Snapshot, after: &'a Snapshot, evidence: &'a Evidence<'a>) -> Self {
        let earlier_ebuilds = OnceCell::new();
        Self {
            before,
            after,
            evidence,
            earlier_ebuilds,
        }
    }

    /// Makes the findings for a new version. `built` has the version's cells that got as far as installing it. `ebuild`
    /// is `None` for a hand-written version.
    pub fn inspect(
        &self,
        listed: &Listed,
        ebuild: Option<&Ebuild<'_>>,
        built: &[&'a CellResult],
    ) -> Inspection {
        let earlier = self
            .before
            .catalog
            .predecessor_of(listed, &self.after.catalog);
        let mut findings = Vec::new();
        let mut gaps = Vec::new();
        let mut inventories = Vec::new();
        let mut is_compared = false;
        for &result in built {
            let Some(new) = result.inventory.get() else {
                gaps.push(Objection::new(
                    listed,
                    Reason::Lack(Lack::NoInventory),
                    None,
                ));
                continue;
            };
            inventories.push((result, new));
            let old = match self.predecessor(listed, result) {
                Predecessor::Built(control, old) => {
                    findings.extend(self.lost_tests(control, result));
                    is_compared = true;
                    Some(old)
                }
                // A hand-written version has no spec. Only its earlier version can show what the maintainer has chosen
                // to leave out, so without that build no rule is applied.
                Predecessor::Unavailable if ebuild.is_none() && earlier.is_some() => continue,
                Predecessor::Unavailable => None,
                Predecessor::Awaited(reason, want) => {
                    gaps.push(Objection::new(listed, reason, want.map(|it| *it)));
                    continue;
                }
            };
            findings.extend(compare(old, new, &self.promise(listed, ebuild, result)));
        }
        if let Some(earlier) = earlier.filter(|_| !is_compared && gaps.is_empty()) {
            let text = format!("{earlier} cannot be built here, so nothing was compared with it");
            findings.push(Finding::new(FindingKind::Unchecked, false, text));
        }
        findings.extend(
            ebuild
                .iter()
                .flat_map(|it| unknown_options(it, &inventories)),
        );
        let collisions = Collisions {
            before: self.before,
            after: &self.after.catalog,
            evidence: self.evidence,
            listed,
            cells: &inventories,
        };
        findings.extend(collisions.find(earlier));

        let accepted = accepted_findings(self.after, listed);
        for it in findings.iter_mut().filter(|it| it.effect == Effect::Holds) {
            if accepted.is_some_and(|all| all.contains(&it.text)) {
                (it.effect, it.yaml) = (Effect::Accepted, None);
            }
        }
        findings.sort();
        findings.dedup_by(|one, other| one.text == other.text);
        let findings = Findings {
            release: ReleaseId {
                package: listed.package.clone(),
                version: listed.release(),
            },
            follows: earlier.map(|it| it.version.clone()),
            findings,
        };
        Inspection { findings, gaps }
    }

    /// Finds the earlier build to compare with, which is the cell's control. If the control cannot run on the cell's
    /// GPU, a build of the control with no GPU is enough.
    fn predecessor(&self, listed: &Listed, result: &CellResult) -> Predecessor<'a> {
        let (before, after) = (&self.before.catalog, &self.after.catalog);
        let Some(control) = Control::of(result, listed, before, after) else {
            return Predecessor::Unavailable;
        };
        for control in [control.clone(), control.without_gpu()] {
            let runs = Vec::from_iter(
                self.evidence
                    .results()
                    .filter(|it| control.has_run(it, before)),
            );
            let inventory = |it: &&'a CellResult| {
                Some((*it, it.inventory.get().filter(|_| it.is_conclusive())?))
            };
            let passes = |it: &CellResult| it.tests().filter(|it| it.1.outcome.is_pass()).count();
            if let Some((run, old)) = runs
                .iter()
                .filter_map(inventory)
                .max_by_key(|it| passes(it.0))
            {
                return Predecessor::Built(run, old);
            }
            let failed = Vec::from_iter(runs.iter().filter(|it| it.verdict == Verdict::Failed));
            match (&failed[..], runs.first()) {
                // A compiler can crash by chance, so the build is tried again before the comparison is given up.
                ([only], _)
                    if only.is_conclusive() && !only.reused && !only.provenance.timed_out =>
                {
                    return awaited(control, 1);
                }
                ([_, ..], _) => return Predecessor::Unavailable,
                ([], Some(run)) if !run.verdict.is_judged() => {
                    return Predecessor::Awaited(Reason::Inconclusive((*run).clone().into()), None);
                }
                ([], _) if self.can_plan(&control) => return awaited(control, 0),
                ([], _) => {}
            }
        }
        Predecessor::Unavailable
    }

    fn can_plan(&self, control: &Control) -> bool {
        let Snapshot {
            workspace, catalog, ..
        } = self.before;
        if catalog
            .find(&control.path)
            .is_some_and(Listed::is_hand_written)
        {
            return !self.evidence.excludes(&control.as_impossible(catalog));
        }
        let specified = self.earlier_ebuilds.get_or_init(|| self.before.ebuilds());
        let matrix = Matrix::new(
            &workspace.project,
            specified,
            &[],
            catalog,
            &self.evidence.links,
        );
        control
            .plan(&matrix, catalog, control.gpu.as_slice())
            .is_some()
    }

    /// Compares the counts of passing tests, but only if both cells ran all their tests on the same GPU architecture.
    fn lost_tests(&self, old: &CellResult, new: &CellResult) -> Vec<Finding> {
        let is_whole =
            |it: &CellResult| !it.provenance.leaves_tests_out() && it.gpu_seconds.is_some();
        match old.cell.gpu == new.cell.gpu && is_whole(old) && is_whole(new) {
            true => lost_tests(old, new),
            false => Vec::new(),
        }
    }

    fn promise<'p>(
        &'p self,
        listed: &Listed,
        ebuild: Option<&'p Ebuild<'_>>,
        result: &'p CellResult,
    ) -> Promise<'p> {
        Promise {
            version: listed.release(),
            limits: ebuild.map(|it| &it.spec.cuda.limits[..]),
            compat: &self.after.workspace.project.compat,
            cuda: result.cell.cuda.as_ref(),
            is_for_jetson: result.cell.flags.iter().any(UseFlag::is_jetson),
            replaced: ebuild.and_then(|it| Some(&it.python.as_ref()?.replaced)),
        }
    }
}

/// Returns the texts of the findings that a person has accepted, or `None` for a hand-written version that is in no
/// lock.
pub fn accepted_findings<'a>(
    snapshot: &'a Snapshot,
    listed: &Listed,
) -> Option<&'a BTreeSet<String>> {
    let owner = snapshot.workspace.project.owner_of(&listed.package);
    let mut releases = snapshot.locks().get(owner)?.locked_and_held();
    Some(&releases.find(|it| it.version == listed.release())?.accepted)
}

fn awaited<'a>(control: Control, runs: usize) -> Predecessor<'a> {
    Predecessor::Awaited(
        Reason::Lack(Lack::NotCompared),
        Some(Want::Predecessor(control, runs).into()),
    )
}

/// Finds the spec's build options that the build did not read. A build may read an option only under some USE flags, so
/// an option is unknown only if no cell has read it.
fn unknown_options(ebuild: &Ebuild<'_>, cells: &[(&CellResult, &Inventory)]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for group in ebuild.spec.build.option_groups() {
        let is_given = |it: &&(&CellResult, _)| {
            group
                .condition
                .is_none_or(|test| test.flag.is_test() && test.on || test.holds(&it.0.cell.flags))
        };
        let cells = Vec::from_iter(cells.iter().filter(is_given));
        for name in group.options.keys().filter_map(|it| it.split(':').next()) {
            if !cells.is_empty()
                && cells
                    .iter()
                    .all(|it| it.1.records.unused_options.contains(name))
            {
                let text = format!("the build does not know the option {name}");
                findings.push(Finding::new(FindingKind::Option, true, text));
            }
        }
    }
    findings
}
