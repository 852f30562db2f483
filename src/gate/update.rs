//! Checks the results of the update test, which takes a machine from the published version to a new version.
//!
//! `plan/update.rs` plans that test. This module only reads its results, and asks for a run if one is needed.

use super::evidence::Evidence;
use super::objection::{Objection, Reason, Want};
use super::proof::Lack;
use crate::plan::{Catalog, Listed, UpdatePlan};
use crate::results::{CellResult, Failure, Finding, FindingKind, Verdict};

/// The update test must fail this many times before it holds a release, because a compiler can crash by chance.
const FAILURES: usize = 2;

/// If the update test passed, returns a finding for each part that the test had to leave out. Otherwise returns the
/// reason not to publish.
pub fn check(
    listed: &Listed,
    before: &Catalog,
    after: &Catalog,
    evidence: &Evidence<'_>,
) -> Result<Vec<Finding>, Box<Objection>> {
    let Some(earlier) = before.predecessor_of(listed, after) else {
        return Ok(Vec::new());
    };
    let inputs = Some(UpdatePlan::inputs(before, earlier, after, listed));
    let runs = Vec::from_iter(
        evidence
            .results()
            .filter(|it| it.provenance.inputs == inputs),
    );
    if let Some(works) = runs.iter().find(|it| it.verdict == Verdict::Built) {
        let finding = |note| Finding::new(FindingKind::Unchecked, false, note);
        return Ok(works.notes.iter().map(finding).collect());
    }
    let fresh = runs.iter().filter(|it| !it.reused).count();
    let boxed = |result: &CellResult| result.clone().into();
    let (reason, want) = match runs.last() {
        None => (Reason::Lack(Lack::NoUpdate), Some(Want::Update(None))),
        Some(last) if !last.is_conclusive() => (Reason::Inconclusive(boxed(last)), None),
        Some(last) => {
            let how = last.failure.as_ref().map(Failure::in_one_line);
            let is_settled = fresh >= FAILURES || fresh > 0 && last.provenance.timed_out;
            let want = (!is_settled).then_some(Want::Update(Some(fresh)));
            (Reason::Failure(boxed(last), how.unwrap_or_default()), want)
        }
    };
    Err(Objection::new(listed, reason, want).into())
}
