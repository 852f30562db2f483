//! Whether results show that a version works. The failures among them have been excused already.

use std::fmt;

use super::applicant::Applicant;
use super::evidence::Evidence;
use crate::plan::Listed;
use crate::results::{CellResult, Run, Verdict};

/// The evidence that is missing for a version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lack {
    RunUnfinished,
    Narrowed,
    NoTestRan,
    FailsAsBefore,
    OtherInputs,
    /// The text is the reason why one of its cells could not run.
    Excluded(String),
    HandWritten,
    Untested,
    /// No cell built the version against this new one.
    NotBuiltAgainst(String),
    NoInventory,
    NotCompared,
    NoUpdate,
}

/// Says why none of these results proves the version, or returns `None` if one does.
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

/// Checks whether one of these results is of a build against `dependency`, or of one for which Portage refused it.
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
            Self::RunUnfinished => f.write_str("its run was cut off before the end"),
            Self::Narrowed => f.write_str("it ran with --filter or --sm, so tests were left out"),
            Self::NoTestRan => f.write_str("it was built, and none of its tests ran"),
            Self::FailsAsBefore => {
                f.write_str("it fails as the version before does, and no test passes")
            }
            Self::OtherInputs => {
                f.write_str("it was tested only in another state of the overlay, with other inputs")
            }
            Self::Excluded(reason) => write!(f, "none of its cells could run: {reason}"),
            Self::HandWritten => {
                f.write_str("it has no spec, and was not tested; name it to `nvoverlay test`")
            }
            Self::Untested => f.write_str("it was not tested"),
            Self::NoInventory => {
                f.write_str("its results lack the inventory that belongs beside a cell's logs")
            }
            Self::NotCompared => {
                f.write_str("what it installs was not compared with the version before")
            }
            Self::NoUpdate => f.write_str("the update to it was not tried"),
            Self::NotBuiltAgainst(new) => write!(f, "it was not tested against {new}"),
        }
    }
}
