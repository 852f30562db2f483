//! Compares one fault of one cell with the runs of the cell's control.
//!
//! A failure in the control excuses exactly the same failure in the cell, and no other. `excuse.rs` collects the runs
//! of both, and asks this module about each fault. The answer says that the fault is new, old or chance, or that one
//! more run is needed to find out.

use super::applicant::Applicant;
use super::control::Control;
use super::fault::{Fault, Seen, failed_to_build, message};
use super::objection::{Objection, Reason, Want};
use crate::results::{Blame, CellResult};

/// A test that has turned flaky gets this many more runs with the change, and as many without it.
const REPEATS: usize = 10;

/// All the runs of one cell.
pub struct Runs<'a> {
    /// The runs that count. Each of them gave a conclusive result.
    pub counted: Vec<Seen<'a>>,
    /// The number of conclusive runs that were not taken from the cache.
    pub fresh: usize,
    pub inconclusive: Option<&'a CellResult>,
}

/// The runs of a cell that has a fault, and the runs of its control.
pub struct Case<'a> {
    pub now: Runs<'a>,
    pub control: Option<(Control, Runs<'a>)>,
}

/// The gate's conclusion about one fault. The variants are in order, from the most serious to the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Stands,
    /// The fault counts against the change, unless one more run of the control shows otherwise.
    RunControl,
    /// The fault counts against the change, unless one more run of the cell shows otherwise.
    RunAgain,
    /// The control has the same fault.
    Old,
    /// The fault did not come back.
    Chance,
}

impl<'a> Runs<'a> {
    /// Sorts the results of one cell. A test that failed in a cached run counts as having failed once. A failed build
    /// from the cache counts only until the cell has run again.
    pub fn new(results: impl Iterator<Item = &'a CellResult> + Clone) -> Self {
        let conclusive = results.clone().filter(|it| it.is_conclusive());
        let (reused, fresh): (Vec<_>, Vec<_>) = conclusive.partition(|it| it.reused);
        let reused = reused
            .into_iter()
            .find(|it| fresh.is_empty() || !failed_to_build(it));
        Self {
            fresh: fresh.len(),
            counted: fresh.into_iter().chain(reused).map(Seen::new).collect(),
            inconclusive: results.filter(|it| !it.is_conclusive()).last(),
        }
    }
}

impl Case<'_> {
    /// Decides whether the fault counts against the change. `result` is a run that has the fault.
    pub fn answer(&self, fault: &Fault, result: &CellResult) -> Answer {
        let now = fault.count_in(&self.now.counted);
        if self.now.fresh == 0 {
            return Answer::RunAgain;
        }
        if fault.is_of_the_build() && !now.is_steady {
            return Answer::Chance;
        }
        let controls = self
            .control
            .as_ref()
            .map(|(_, runs)| runs.counted.as_slice());
        let old = fault.count_in(controls.unwrap_or_default());
        if let Some(controls) = controls {
            let Some(Seen {
                result: control, ..
            }) = controls.first()
            else {
                return Answer::RunControl;
            };
            if let Fault::Skipped { suite, name } = fault
                && !controls.iter().any(|it| it.passed.contains(&(suite, name)))
            {
                return Answer::Old;
            }
            let never_built = controls.iter().all(|it| failed_to_build(it.result));
            // If the same version did not build before, and now gets as far as its tests, then nothing has got worse.
            let gets_further =
                !fault.is_of_the_build() && control.cell.version == result.cell.version;
            // A compiler can crash by chance, so the control's build must fail twice, or once with exactly the same
            // error.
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

        // A cell that ran out of time is not repeated, because it would only run out of time again.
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

    pub fn objection(
        &self,
        applicant: &Applicant<'_>,
        fault: &Fault,
        result: &CellResult,
        answer: &Answer,
    ) -> Objection {
        let (want, obstacle) = match (answer, &self.control) {
            (Answer::RunAgain, _) => {
                let want = Want::Again(result.clone().into(), self.now.fresh);
                (Some(want), self.now.inconclusive)
            }
            (Answer::RunControl, Some((control, runs))) => {
                let want = Want::Control(control.clone(), runs.fresh);
                (Some(want), runs.inconclusive)
            }
            // There is no control to compare with, so a dependency's fault is not evidence against this package.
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
        let now = fault.count_in(&self.now.counted);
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
