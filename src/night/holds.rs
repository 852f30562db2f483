//! The conditions that a hold depends on. A hold lasts only while the cause of its failure may still be there.

use itertools::join;

use super::NightError;
use super::bench::Bench;
use super::candidate::Candidate;
use crate::gate::Objection;
use crate::gentoo::Digest;
use crate::lock::{FailedCell, Hold, HoldReason};
use crate::plan::Links;
use crate::project::Snapshot;
use crate::results::Verdict;

/// Returns a digest of the build inputs of every ebuild that the release affects, including its consumers' ebuilds.
pub fn inputs(passing: &Snapshot, with_it: &Snapshot) -> Digest {
    // Dependencies through other repositories are left out, because a night may not know all of them that an earlier
    // night knew. The failed cell's fingerprint covers them.
    let catalog = &with_it.catalog;
    let touched = catalog.changed_since(&passing.catalog, &Links::default());
    let touched = touched.keys().filter_map(|path| catalog.find(path));
    Digest::sha256(join(touched.map(|listed| catalog.inputs(listed)), " "))
}

pub fn reason(candidate: &Candidate, objection: &Objection, base: &Snapshot) -> HoldReason {
    let owner = base.workspace.project.owner_of(&objection.package);
    let is_own = *owner == candidate.owner
        && objection.version.with_revision(0) == candidate.release.version;
    match (objection.is_regression(), is_own) {
        _ if objection.findings().is_some() => HoldReason::Findings,
        (true, true) => HoldReason::Failed,
        (true, false) => HoldReason::BreaksConsumer,
        (false, _) => HoldReason::Untestable,
    }
}

pub fn failed_cell(objection: &Objection, bench: &Bench<'_>) -> Option<FailedCell> {
    let result = objection.result()?;
    Some(FailedCell {
        cell: bench.plan_of(result).id.digest_for_any_driver(),
        fingerprint: result.provenance.fingerprint.clone()?,
        is_update: result.cell.update_from.is_some(),
    })
}

/// Checks whether everything that the hold's cell depended on is unchanged. `passing` is the project with the
/// candidates that tonight keeps.
pub fn stands(
    hold: &Hold,
    base: &Snapshot,
    passing: &Snapshot,
    with_it: &Snapshot,
    bench: &mut Bench<'_>,
) -> Result<bool, NightError> {
    let Some(failed) = hold.failed.as_ref() else {
        return Ok(false);
    };
    if hold.inputs != inputs(passing, with_it) {
        return Ok(false);
    }
    // A night that lacks the cell's GPU must not let the release through.
    let result = bench.probe(base, with_it, failed)?;
    let Some(result) = result.filter(|it| it.is_conclusive()) else {
        // The plan of an update test follows the GPUs at hand, so the search must check tonight's plan.
        return Ok(!failed.is_update || result.is_some());
    };
    let has_recovered = !result.reused && result.verdict != Verdict::Failed;
    Ok(result.provenance.fingerprint.as_ref() == Some(&failed.fingerprint) && !has_recovered)
}
