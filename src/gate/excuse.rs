//! Finds the failures among one version's results, and checks whether a control excuses each of them.
//!
//! `decision.rs` calls this module for each changed version. The module groups the results by cell, lists each cell's
//! faults (`fault.rs`), finds the cell's control (`control.rs`), and asks `case.rs` about each fault. The most serious
//! answer decides for the cell. The module also notices a GPU on which no test passes, because that GPU may be broken.

use std::collections::BTreeMap;

use super::applicant::Applicant;
use super::case::{Answer, Case, Runs};
use super::control::Control;
use super::evidence::Evidence;
use super::fault::{Fault, Seen, failed_to_build};
use super::objection::{Objection, Reason, Want};
use crate::plan::Catalog;
use crate::results::{CellResult, Lineage, Phase, Verdict};

/// At most this many cells that once passed are run again, to see whether a GPU works.
const CANARIES: usize = 3;

/// The summary of the failures in one version's cells.
#[derive(Default)]
pub struct Failures {
    pub objections: Vec<Objection>,
    /// True if some cell fails in the same way as before the change.
    pub has_old_ones: bool,
    /// True if the version's waiver was used, to cover a cell that could not be tested.
    pub needs_its_waiver: bool,
}

impl Failures {
    fn add_unless_waived(&mut self, applicant: &Applicant<'_>, objection: Objection) {
        if applicant.has_waiver {
            self.needs_its_waiver = true;
        } else {
            self.objections.push(objection);
        }
    }
}

pub struct Comparison<'a> {
    pub before: &'a Catalog,
    pub after: &'a Catalog,
    pub evidence: &'a Evidence<'a>,
}

impl<'a> Comparison<'a> {
    pub fn failures(&self, applicant: &Applicant<'_>) -> Failures {
        let results = self.evidence.of(applicant.listed, self.after);
        let results = Vec::from_iter(results.into_iter().map(|(result, _)| result));
        let mut failures = Failures::default();
        let mut done: Vec<&CellResult> = Vec::new();
        for &result in &results {
            let same = results
                .iter()
                .copied()
                .filter(|it| is_same_cell(it, result));
            let is_superseded =
                !result.is_conclusive() && same.clone().any(CellResult::is_conclusive);
            if is_superseded || done.iter().any(|it| is_same_cell(it, result)) {
                continue;
            }
            done.push(result);
            let now = Runs::new(same);
            if result.is_conclusive() {
                self.weigh(applicant, result, now, &mut failures);
            } else {
                self.weigh_inconclusive(applicant, result, &mut failures);
            }
        }
        failures
    }

    fn weigh(
        &self,
        applicant: &Applicant<'_>,
        first: &'a CellResult,
        now: Runs<'a>,
        failures: &mut Failures,
    ) {
        let mut faults = BTreeMap::new();
        for Seen {
            result,
            lasting,
            flaky,
            ..
        } in &now.counted
        {
            for fault in lasting.iter().chain(flaky) {
                // A skipped test counts only in a consumer. A new version may have other tests than its control, and
                // other reasons to skip them.
                if applicant.is_consumer() || !matches!(fault, Fault::Skipped { .. }) {
                    faults.entry(fault.clone()).or_insert(*result);
                }
            }
        }
        if faults.is_empty() {
            return;
        }

        let control = self.control(applicant, first);
        let case = Case { now, control };
        let answers = faults
            .iter()
            .map(|(fault, result)| (case.answer(fault, result), fault, *result));
        let gravest = answers.min_by(|one, other| one.0.cmp(&other.0));
        match gravest.expect("there is a fault") {
            (Answer::Old, _, result) if result.verdict == Verdict::Failed => {
                failures.has_old_ones = true;
                if let Some(doubt) = self.doubt_the_gpu(applicant, result) {
                    failures.add_unless_waived(applicant, doubt);
                }
            }
            (Answer::Old | Answer::Chance, ..) => {}
            (answer, fault, result) => {
                // This cell has no control, so only other packages' tests can show that the GPU works.
                let is_alone = answer == Answer::Stands && case.control.is_none();
                let doubt = is_alone
                    .then(|| self.doubt_the_gpu(applicant, result))
                    .flatten();
                let objection =
                    doubt.unwrap_or_else(|| case.objection(applicant, fault, result, &answer));
                failures.objections.push(objection);
            }
        }
    }

    /// Handles a cell that could not be tested. Such a cell is a reason not to publish, with one exception: a consumer
    /// whose distfile is missing from the server in the control too. That consumer could not be installed before the
    /// change either.
    fn weigh_inconclusive(
        &self,
        applicant: &Applicant<'_>,
        result: &'a CellResult,
        failures: &mut Failures,
    ) {
        let missing = |result: &CellResult| {
            let failure = result.failure.as_ref();
            failure
                .filter(|_| result.verdict == Verdict::Failed)?
                .package
                .clone()
        };
        let mut want = None;
        if applicant.is_consumer()
            && missing(result).is_some()
            && let Some((control, runs)) = self.control(applicant, result)
            && runs.fresh == 0
        {
            if runs.inconclusive.and_then(missing) == missing(result) {
                failures.has_old_ones = true;
                return;
            }
            want = runs
                .inconclusive
                .is_none()
                .then_some(Want::Control(control, 0));
        }
        let reason = Reason::Inconclusive(result.clone().into());
        let objection = Objection::new(applicant.listed, reason, want);
        failures.add_unless_waived(applicant, objection);
    }

    fn control(
        &self,
        applicant: &Applicant<'_>,
        failed: &CellResult,
    ) -> Option<(Control, Runs<'a>)> {
        let control = Control::of(failed, applicant.listed, self.before, self.after)?;
        let runs = Runs::new(self.evidence.results().filter(|result| {
            // A cell that Portage could not resolve lists no indirect dependencies. So its result does not show whether
            // it ran before the change or after it.
            let is_ambiguous = || {
                result.stopped_in(&Phase::Resolve) && result.ran_on(applicant.listed, self.after)
            };
            !result.reused
                && control.has_run(result, self.before)
                && result.provenance.filters == failed.provenance.filters
                && !is_ambiguous()
        }));
        Some((control, runs))
    }

    /// Returns a reason not to publish if no fresh test has passed on the failed cell's GPU. Without this check, a
    /// broken GPU that fails every test would look like a GPU that only has old failures.
    fn doubt_the_gpu(&self, applicant: &Applicant<'_>, failed: &CellResult) -> Option<Objection> {
        let results = self.evidence.results();
        let on_it = results.filter(|result| result.cell.gpu == failed.cell.gpu);
        let fresh = on_it.clone().filter(|result| !result.reused);
        if failed_to_build(failed) || fresh.clone().any(CellResult::has_a_passing_test) {
            return None;
        }
        let canaries =
            on_it.filter(|result| result.has_a_passing_test() && result.is_current_in(self.after));
        let canary = canaries
            .take(CANARIES)
            .find(|canary| !fresh.clone().any(|it| is_same_cell(it, canary)));
        let want = canary.map(|canary| Want::Again(canary.clone().into(), 0));
        let reason = Reason::GpuInDoubt(failed.clone().into());
        Some(Objection::new(applicant.listed, reason, want))
    }
}

/// Checks whether two results are of the same cell. A cell that stopped before Portage had resolved it lists fewer
/// dependencies than a cell that ran, so the two lists need not be equal.
fn is_same_cell(one: &CellResult, other: &CellResult) -> bool {
    let is_within = |part: &CellResult, whole: &CellResult| {
        let mut dependencies = part.cell.dependencies.iter();
        !part.is_conclusive()
            && dependencies.all(|(name, it)| whole.cell.dependencies.get(name) == Some(it))
    };
    let has_same_dependencies = one.cell.dependencies == other.cell.dependencies
        || is_within(one, other)
        || is_within(other, one);
    one.cell.full_version() == other.cell.full_version()
        && one.provenance.driver == other.provenance.driver
        && has_same_dependencies
        && Lineage::of(&one.cell) == Lineage::of(&other.cell)
}
