//! Checks whether a version has a test result that the gate accepts.
//!
//! `decision.rs` calls this module after `excuse.rs` has excused all of the version's failures. Having no new failure
//! is not enough, because the version may not have been tested at all. A [`Lack`] says which result is missing.

use std::fmt;

use super::applicant::Applicant;
use super::evidence::Evidence;
use crate::plan::Listed;
use crate::results::{CellResult, Run, Verdict};

/// The kind of test result that is missing for a version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lack {
    RunUnfinished,
    Narrowed,
    NoTestRan,
    FailsAsBefore,
    OtherInputs,
    /// No cell of the version could run. The text gives the reason for one of those cells.
    Excluded(String),
    HandWritten,
    Untested,
    /// No cell built the version against the new dependency that the text names.
    NotBuiltAgainst(String),
    NoInventory,
    NotCompared,
    NoUpdate,
}

/// Says why the gate accepts none of these results for the version. Returns `None` if the gate accepts one.
pub fn lack(
    applicant: &Applicant<'_>,
    results: &[(&CellResult, &Run)],
    evidence: &Evidence<'_>,
) -> Option<Lack> {
    let mut first = None;
    for (result, run) in results {
        first.get_or_insert(shortcoming(applicant, result, run)?);
    }
    first.or_else(|| Some(why_no_cell(applicant.listed, evidence)))
}

/// Checks whether one of these results comes from a build against `dependency`. A build for which Portage refused
/// `dependency` counts too.
pub fn was_built_against(
    applicant: &Applicant<'_>,
    results: &[(&CellResult, &Run)],
    dependency: &Listed,
) -> bool {
    let mut with_it = results.iter().filter(|(it, _)| it.cell.offers(dependency));
    with_it.any(|(result, run)| match shortcoming(applicant, result, run) {
        None | Some(Lack::FailsAsBefore) => true,
        Some(Lack::NoTestRan) => result.cell.build_only || result.tests().next().is_some(),
        Some(_) => false,
    })
}

fn shortcoming(applicant: &Applicant<'_>, result: &CellResult, run: &Run) -> Option<Lack> {
    if !run.complete {
        return Some(Lack::RunUnfinished);
    }
    let has_no_tests = !applicant.listed.runs_suites && result.suites.is_empty();
    if result.verdict == Verdict::Built && has_no_tests {
        return None;
    }
    if result.provenance.leaves_tests_out() {
        return Some(Lack::Narrowed);
    }
    // A consumer need not pass a test that it never passed, or that no GPU at hand can run.
    let did_all_it_can = result.cell.build_only || result.tests().next().is_some();
    match result.verdict {
        _ if result.has_a_passing_test() => None,
        Verdict::Passed => None,
        Verdict::Failed => (!applicant.is_consumer()).then_some(Lack::FailsAsBefore),
        _ if applicant.is_consumer() && did_all_it_can => None,
        _ => Some(Lack::NoTestRan),
    }
}

fn why_no_cell(listed: &Listed, evidence: &Evidence<'_>) -> Lack {
    let mut excluded = evidence.runs.iter().flat_map(|run| &run.excluded);
    if let Some(cell) = excluded.rfind(|cell| cell.is_of(listed)) {
        return Lack::Excluded(cell.reason.clone().unwrap_or_default());
    }
    if evidence.results().any(|result| result.cell.is_of(listed)) {
        return Lack::OtherInputs;
    }
    if listed.is_hand_written() {
        Lack::HandWritten
    } else {
        Lack::Untested
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RunUnfinished => f.write_str("its test run was cut off before the end"),
            Self::Narrowed => f.write_str("it was tested with --filter or --sm, so tests were left out"),
            Self::NoTestRan => f.write_str("it was built, and none of its tests ran"),
            Self::FailsAsBefore => {
                f.write_str("it fails in the same way as the previous version, and none of its tests passes")
            }
            Self::OtherInputs => {
                f.write_str("it was tested only in another state of the overlay, with other build inputs")
            }
            Self::Excluded(reason) => write!(f, "none of its cells could run: {reason}"),
            Self::HandWritten => {
                f.write_str("it has no spec, and was not tested; give its name to `nvoverlay test`")
            }
            Self::Untested => f.write_str("it was not tested"),
            Self::NoInventory => {
                f.write_str("its results lack the record of installed files, which belongs beside each cell's logs")
            }
            Self::NotCompared => {
                f.write_str("its installed files were not compared with those of the previous version")
            }
            Self::NoUpdate => f.write_str("the update test for this version was not run"),
            Self::NotBuiltAgainst(new) => write!(f, "it was not tested against {new}"),
        }
    }
}
