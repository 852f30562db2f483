//! Holds each applicant against the cells that ran on its inputs.

use std::fmt;

use super::applicant::{Applicant, Proof};
use crate::plan::Cell;
use crate::results::{Blame, CellResult, Failure, Run, Verdict};

/// Why a version cannot be published.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lack {
    /// With the cell and its failure. No waiver covers this.
    Failed(String),
    RunUnfinished,
    Narrowed,
    NoTestRan,
    /// With the cell and what stopped it.
    NotJudged(String),
    OtherInputs,
    /// With the reason of one of its cells.
    Excluded(String),
    HandWritten,
    Untested,
}

#[derive(Debug)]
pub struct Refusal<'a>(pub Vec<(&'a Applicant, Lack)>);

/// Gives the applicants that only their waiver lets through.
pub fn decide<'a>(
    applicants: &'a [Applicant],
    runs: &[Run],
) -> Result<Vec<&'a Applicant>, Refusal<'a>> {
    let mut waived = Vec::new();
    let mut refused = Vec::new();
    for applicant in applicants {
        match lack(applicant, runs) {
            None => {}
            Some(lack @ Lack::Failed(_)) => refused.push((applicant, lack)),
            Some(_) if applicant.has_waiver => waived.push(applicant),
            Some(lack) => refused.push((applicant, lack)),
        }
    }
    if refused.is_empty() {
        Ok(waived)
    } else {
        Err(Refusal(refused))
    }
}

/// For the published commit.
pub fn waiver_trailer(version: impl fmt::Display) -> String {
    format!("Waived: {version}")
}

/// `None` if these runs are proof.
pub fn lack(applicant: &Applicant, runs: &[Run]) -> Option<Lack> {
    let mut cells = Vec::new();
    for run in runs {
        let own = run
            .cells
            .iter()
            .filter(|result| ran_on_inputs(result, applicant));
        cells.extend(own.map(|result| (result, run)));
    }
    if let Some((failed, _)) = cells
        .iter()
        .find(|(result, _)| result.verdict == Verdict::Failed)
    {
        return Some(Lack::Failed(describe(failed)));
    }

    let mut first = None;
    for (result, run) in cells {
        // A cell that lacks nothing is the proof.
        let lack = shortcoming(result, run, applicant.needs)?;
        first.get_or_insert(lack);
    }
    let lack = failure_as_dependency(applicant, runs).or(first);
    Some(lack.unwrap_or_else(|| why_no_cell(applicant, runs)))
}

/// Results do not say which inputs a dependency had, so this counts only where the version has no proof of its own.
fn failure_as_dependency(applicant: &Applicant, runs: &[Run]) -> Option<Lack> {
    let version = Some(applicant.to_string());
    let blames_it =
        |failure: &Failure| failure.blame == Some(Blame::Dependency) && failure.package == version;
    let mut ran = runs.iter().flat_map(|run| &run.cells);
    let failed = ran.find(|result| result.failure.as_ref().is_some_and(blames_it))?;
    Some(Lack::Failed(describe(failed)))
}

fn is_of_version(cell: &Cell, applicant: &Applicant) -> bool {
    cell.repository.is_none()
        && cell.package == applicant.package
        && cell.version == applicant.version.with_revision(0)
}

pub fn ran_on_inputs(result: &CellResult, applicant: &Applicant) -> bool {
    let from = &result.provenance;
    let same_inputs = match &from.inputs {
        Some(inputs) => *inputs == applicant.inputs,
        None => applicant.generated_overlay.as_ref() == Some(&from.overlay_digest),
    };
    same_inputs && is_of_version(&result.cell, applicant)
}

/// Why a cell that did not fail is no proof.
fn shortcoming(result: &CellResult, run: &Run, needs: Proof) -> Option<Lack> {
    if !result.verdict.is_judged() {
        return Some(Lack::NotJudged(describe(result)));
    }
    if !run.complete {
        return Some(Lack::RunUnfinished);
    }
    if needs != Proof::PassingTests && result.suites.is_empty() {
        return None;
    }
    if result.provenance.leaves_tests_out() {
        return Some(Lack::Narrowed);
    }
    (result.verdict != Verdict::Passed).then_some(Lack::NoTestRan)
}

fn why_no_cell(applicant: &Applicant, runs: &[Run]) -> Lack {
    let mut ran = runs.iter().flat_map(|run| &run.cells);
    if ran.any(|result| is_of_version(&result.cell, applicant)) {
        return Lack::OtherInputs;
    }
    let mut excluded = runs.iter().flat_map(|run| &run.excluded);
    match excluded.rfind(|cell| is_of_version(cell, applicant)) {
        Some(cell) => Lack::Excluded(cell.reason.clone().unwrap_or_default()),
        None if applicant.needs == Proof::AnyTests => Lack::HandWritten,
        None => Lack::Untested,
    }
}

fn describe(result: &CellResult) -> String {
    let failure = result
        .failure
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    format!(
        "{}: {}",
        result.cell,
        failure.lines().next().unwrap_or_default()
    )
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(cell) => write!(f, "a package is at fault in {cell}"),
            Self::RunUnfinished => f.write_str("its run was cut off before the end"),
            Self::Narrowed => f.write_str("it ran with --filter or --sm, so tests were left out"),
            Self::NoTestRan => f.write_str("it was built, and none of its tests ran"),
            Self::NotJudged(cell) => write!(f, "no cell came to a verdict, such as {cell}"),
            Self::OtherInputs => {
                f.write_str("it was tested only in another state of the overlay, with other inputs")
            }
            Self::Excluded(reason) => write!(f, "none of its cells could run: {reason}"),
            Self::HandWritten => {
                f.write_str("it has no spec, and was not tested; name it to `nvoverlay test`")
            }
            Self::Untested => f.write_str("it was not tested"),
        }
    }
}

impl fmt::Display for Refusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not published: these versions are new or changed, and lack proof")?;
        for (applicant, lack) in &self.0 {
            write!(f, "\n  {applicant}: {lack}")?;
        }
        if self
            .0
            .iter()
            .any(|(_, lack)| !matches!(lack, Lack::Failed(_)))
        {
            f.write_str("\nTest them, or name one that cannot be tested here with --waive ATOM.")?;
        }
        if self
            .0
            .iter()
            .any(|(_, lack)| matches!(lack, Lack::Failed(_)))
        {
            f.write_str("\nNo waiver covers a version that failed: mend, mask or drop it.")?;
        }
        Ok(())
    }
}
