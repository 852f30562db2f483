//! Holds each failure against its control. An old failure excuses exactly the same failure, and nothing else.

use super::applicant::Applicant;
use super::control::Control;
use super::evidence::Evidence;
use super::fault::{Fault, failed_to_build, message};
use super::objection::{Objection, Reason, Want};
use crate::plan::Catalog;
use crate::results::{Blame, CellResult, Lineage, Phase, Verdict};

/// A test that has turned flaky gets this many more runs with the change, and as many without it.
const REPEATS: usize = 10;
/// At most this many cells that once passed are run again, to see whether a GPU works.
const CANARIES: usize = 3;

/// What the results of one version's cells come to.
#[derive(Default)]
pub struct Failures {
    pub objections: Vec<Objection>,
    /// Some cell fails just as it did before the change.
    pub has_old_ones: bool,
    /// The version's waiver has covered a cell that could not be tested.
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

/// The runs of one cell.
struct Runs<'a> {
    /// The conclusive runs that were not taken from the cache.
    fresh: Vec<&'a CellResult>,
    reused: Vec<&'a CellResult>,
    inconclusive: Option<&'a CellResult>,
}

/// A cell that has a fault, beside its control.
struct Case<'a> {
    now: Runs<'a>,
    control: Option<(Control, Runs<'a>)>,
}

enum Answer {
    /// The control has the same fault.
    Old,
    /// The fault did not come back.
    Chance,
    /// The fault stands, unless one more run of the cell says otherwise.
    RunAgain,
    /// The fault stands, unless one more run of the control says otherwise.
    RunControl,
    Stands,
}

impl<'a> Runs<'a> {
    fn new(results: impl Iterator<Item = &'a CellResult> + Clone) -> Self {
        let conclusive = results.clone().filter(|it| it.is_conclusive());
        let (reused, fresh) = conclusive.partition(|it| it.reused);
        Self {
            fresh,
            reused,
            inconclusive: results.filter(|it| !it.is_conclusive()).last(),
        }
    }

    /// Lists the runs that count. A failed build from the cache counts only until the cell has run again.
    fn counted(&self) -> Vec<&'a CellResult> {
        let counts = |it: &&&CellResult| self.fresh.is_empty() || !failed_to_build(it);
        let reused = self.reused.iter().filter(counts).take(1);
        self.fresh.iter().chain(reused).copied().collect()
    }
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
        let runs = now.counted();
        let with_run =
            |run: &'a CellResult| Fault::all_in(run).into_iter().map(move |it| (it, run));
        let mut faults = Vec::from_iter(runs.into_iter().flat_map(with_run));
        // A new version in which nothing passes lacks proof, whatever its control does.
        faults.retain(|(fault, _)| applicant.is_consumer() || *fault != Fault::NothingPassed);
        faults.sort_by(|one, other| one.0.cmp(&other.0));
        faults.dedup_by(|one, other| one.0 == other.0);
        if faults.is_empty() {
            return;
        }

        let control = self.control(applicant, first);
        let case = Case { now, control };
        let mut old = None;
        let mut objections = Vec::new();
        for (fault, result) in faults {
            match case.answer(&fault, result) {
                Answer::Chance => {}
                Answer::Old => old = old.or((result.verdict == Verdict::Failed).then_some(result)),
                answer => objections.push(case.objection(applicant, &fault, result, &answer)),
            }
        }
        // One fault that is certain makes further runs of the cell pointless.
        let rank = |it: &Objection| (it.want.is_some(), it.is_doubt());
        if let Some(objection) = objections.into_iter().min_by_key(rank) {
            failures.objections.push(objection);
        } else if let Some(failed) = old {
            failures.has_old_ones = true;
            if let Some(doubt) = self.doubt_the_gpu(applicant, failed) {
                failures.add_unless_waived(applicant, doubt);
            }
        }
    }

    /// A consumer whose distfile the server lacks could not be installed before the change either.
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
            && runs.fresh.is_empty()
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
        let control = Control::of(failed, applicant.listed, self.before)?;
        let earlier = self.before.find(&control.path)?;
        let runs = Runs::new(self.evidence.results().filter(|result| {
            // A cell that Portage could not resolve has no indirect dependencies to tell the two overlays apart by.
            let is_ambiguous = || {
                result.stopped_in(&Phase::Resolve) && result.ran_on(applicant.listed, self.after)
            };
            result.ran_on(earlier, self.before)
                && control.is(&result.cell, result.provenance.driver.as_ref(), self.before)
                && result.provenance.filters == failed.provenance.filters
                && !is_ambiguous()
        }));
        Some((control, runs))
    }

    /// A GPU on which every test fails must not pass for one that only has old failures.
    fn doubt_the_gpu(&self, applicant: &Applicant<'_>, failed: &CellResult) -> Option<Objection> {
        let results = self.evidence.results();
        let on_it = results.filter(|result| result.cell.gpu == failed.cell.gpu);
        let fresh = on_it.clone().filter(|result| !result.reused);
        if failed_to_build(failed) || fresh.clone().any(CellResult::has_a_passing_test) {
            return None;
        }
        let is_current = |result: &CellResult| {
            let mut versions = self.after.versions_of(&result.cell.package);
            versions.any(|listed| result.ran_on(listed, self.after))
        };
        let canaries = on_it.filter(|result| result.has_a_passing_test() && is_current(result));
        let canary = canaries
            .take(CANARIES)
            .find(|canary| !fresh.clone().any(|it| is_same_cell(it, canary)));
        let want = canary.map(|canary| Want::Again(canary.clone().into(), 0));
        let reason = Reason::GpuInDoubt(failed.clone().into());
        Some(Objection::new(applicant.listed, reason, want))
    }
}

impl Case<'_> {
    /// `result` is a run that has the fault.
    fn answer(&self, fault: &Fault, result: &CellResult) -> Answer {
        let now = fault.count_in(&self.now.counted());
        if self.now.fresh.is_empty() {
            return Answer::RunAgain;
        }
        if fault.is_of_the_build() && !now.is_steady {
            return Answer::Chance;
        }
        let controls = self.control.as_ref().map(|(_, runs)| runs.fresh.as_slice());
        let old = fault.count_in(controls.unwrap_or_default());
        if let Some(controls) = controls {
            let Some(control) = controls.first() else {
                return Answer::RunControl;
            };
            let never_built = controls.iter().all(|it| failed_to_build(it));
            // A version that now gets as far as its tests has lost nothing.
            let gets_further =
                !fault.is_of_the_build() && control.cell.version == result.cell.version;
            // A compiler can crash by chance, so a control's build must fail twice, or with the very same error.
            let has_same_error = old.is_steady && message(control) == message(result);
            if never_built
                && controls.len() == 1
                && !has_same_error
                && !control.provenance.timed_out
            {
                return Answer::RunControl;
            }
            if never_built && (old.is_steady || gets_further) {
                return Answer::Old;
            }
            if !fault.is_of_the_build() && old.seen > 0 && (old.is_steady || !now.is_steady) {
                return Answer::Old;
            }
        }

        // A cell that ran out of time would only do so again.
        let enough = match old.seen {
            _ if result.provenance.timed_out => 1,
            1.. if !fault.is_of_the_build() => 1 + REPEATS,
            _ => 2,
        };
        match (now.is_steady, now.seen) {
            (true, _) if now.runs < enough => Answer::RunAgain,
            (true, _) => Answer::Stands,
            (false, 1) if now.runs <= REPEATS => Answer::RunAgain,
            (false, 1) => Answer::Chance,
            (false, _) if controls.is_some_and(|runs| runs.len() < REPEATS) => Answer::RunControl,
            (false, _) => Answer::Stands,
        }
    }

    fn objection(
        &self,
        applicant: &Applicant<'_>,
        fault: &Fault,
        result: &CellResult,
        answer: &Answer,
    ) -> Objection {
        let (want, obstacle) = match (answer, &self.control) {
            (Answer::RunAgain, _) => {
                let want = Want::Again(result.clone().into(), self.now.fresh.len());
                (Some(want), self.now.inconclusive)
            }
            (Answer::RunControl, Some((control, runs))) => {
                let want = Want::Control(control.clone(), runs.fresh.len());
                (Some(want), runs.inconclusive)
            }
            // With nothing to compare, another package's fault is no evidence against this one.
            (_, None)
                if result
                    .failure
                    .iter()
                    .any(|it| it.blame == Some(Blame::Dependency)) =>
            {
                (None, Some(result))
            }
            _ => (None, None),
        };
        if let Some(obstacle) = obstacle {
            let reason = Reason::Inconclusive(obstacle.clone().into());
            return Objection::new(applicant.listed, reason, None);
        }
        let mut how = fault.describe(result);
        let now = fault.count_in(&self.now.counted());
        if !now.is_steady {
            how += &format!(", in {} of {} runs", now.seen, now.runs);
        }
        Objection::new(
            applicant.listed,
            Reason::Failure(result.clone().into(), how),
            want,
        )
    }
}

/// A cell that stopped before Portage had resolved it lists fewer dependencies than one that ran.
fn is_same_cell(one: &CellResult, other: &CellResult) -> bool {
    let is_within = |part: &CellResult, whole: &CellResult| {
        let mut dependencies = part.cell.dependencies.iter();
        !part.is_conclusive()
            && dependencies.all(|(name, it)| whole.cell.dependencies.get(name) == Some(it))
    };
    let has_same_dependencies = one.cell.dependencies == other.cell.dependencies
        || is_within(one, other)
        || is_within(other, one);
    one.cell.version == other.cell.version
        && one.provenance.driver == other.provenance.driver
        && has_same_dependencies
        && Lineage::of(&one.cell) == Lineage::of(&other.cell)
}
