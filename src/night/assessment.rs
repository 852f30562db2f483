//! The gate, as a night applies it: what was wrong before a change does not count against it. Pure.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use crate::gate::{self, Applicant, Lack, Novelty};
use crate::gentoo::split_version;
use crate::plan::Cell;
use crate::results::{Blame, CellResult, Phase, Run, Verdict};

#[derive(Debug, Default)]
pub struct Assessment {
    pub objections: Vec<Objection>,
    /// The versions that are let through untested.
    pub waived: Vec<String>,
    /// Those that are let through with failures which they had before.
    pub still_failing: Vec<String>,
}

#[derive(Debug)]
pub enum Objection {
    /// This cell fails in a way that it did not before.
    Regression(Box<CellResult>),
    /// This cell says nothing, or nothing yet, of the change.
    NotJudged(Box<CellResult>),
    /// It fails as it did before, and shows nothing to work.
    Unproven(String),
    /// No cell can show the version to work.
    Untestable(String),
}

/// `before` has results from without the change, at least for the cells of `run` that failed.
pub fn assess(applicants: &[Applicant], run: &Run, before: &[CellResult]) -> Assessment {
    let mut assessment = Assessment::default();
    let findings = Findings { run, before };
    for applicant in applicants {
        let cells = run
            .cells
            .iter()
            .filter(|it| gate::ran_on_inputs(it, applicant));
        let cells = Vec::from_iter(cells);
        let objection = |result: &&CellResult| findings.objection(result, applicant);
        let objections = Vec::from_iter(cells.iter().filter_map(objection));
        if !objections.is_empty() {
            assessment.objections.extend(objections);
        } else if cells.iter().any(|result| result.verdict == Verdict::Failed) {
            assessment.weigh_old_failures(applicant, &cells);
        } else if let Some(lack) = gate::lack(applicant, std::slice::from_ref(run)) {
            assessment.weigh_lack(applicant, &lack);
        }
    }
    assessment
}

impl Assessment {
    fn weigh_old_failures(&mut self, applicant: &Applicant, cells: &[&CellResult]) {
        if applicant.novelty == Novelty::Dependencies || cells.iter().any(|it| shows_life(it)) {
            self.still_failing.push(applicant.to_string());
        } else {
            let why = format!("{applicant} fails as the version before does, and no test passes");
            self.objections.push(Objection::Unproven(why));
        }
    }

    /// A published version that cannot be tested here does not keep its dependencies back.
    fn weigh_lack(&mut self, applicant: &Applicant, lack: &Lack) {
        let why = format!("{applicant}: {lack}");
        if *lack == Lack::HandWritten && !applicant.has_waiver {
            self.objections.push(Objection::Unproven(why));
        } else if applicant.has_waiver || applicant.novelty == Novelty::Dependencies {
            self.waived.push(applicant.to_string());
        } else {
            self.objections.push(Objection::Untestable(why));
        }
    }
}

struct Findings<'a> {
    run: &'a Run,
    before: &'a [CellResult],
}

impl Findings<'_> {
    fn objection(&self, now: &CellResult, applicant: &Applicant) -> Option<Objection> {
        let not_judged = |result: &CellResult| Objection::NotJudged(result.clone().into());
        if !is_conclusive(now) {
            return (!applicant.has_waiver || now.verdict.is_judged()).then(|| not_judged(now));
        }
        if now.verdict != Verdict::Failed {
            return None;
        }
        match counterpart(&now.cell, self.before, |result| &result.cell) {
            Some(before) if !is_conclusive(before) => Some(not_judged(before)),
            Some(before) if is_no_worse(now, before) => {
                let why = format!(
                    "{} fails as it did before, but no test passed on that GPU",
                    now.cell
                );
                self.may_be_the_gpu(now).then_some(Objection::Unproven(why))
            }
            // With nothing to compare, another package's fault is no evidence against this one.
            None if now
                .failure
                .iter()
                .any(|it| it.blame == Some(Blame::Dependency)) =>
            {
                Some(not_judged(now))
            }
            _ => Some(Objection::Regression(now.clone().into())),
        }
    }

    /// A GPU on which every test fails must not pass for one that has old failures.
    fn may_be_the_gpu(&self, failed: &CellResult) -> bool {
        let all = self.run.cells.iter().chain(self.before);
        let mut same_gpu = all.filter(|result| result.cell.gpu == failed.cell.gpu);
        failed.failed_in_test_phase() && !same_gpu.any(shows_a_working_gpu)
    }
}

fn has_a_passing_test(result: &CellResult) -> bool {
    result.tests().any(|(_, test)| test.outcome.is_pass())
}

pub fn shows_a_working_gpu(result: &CellResult) -> bool {
    !result.reused && has_a_passing_test(result)
}

fn shows_life(result: &CellResult) -> bool {
    let has_no_tests = result.verdict == Verdict::Built && result.suites.is_empty();
    has_no_tests || has_a_passing_test(result) && !result.provenance.leaves_tests_out()
}

/// A server may have its file back tomorrow.
fn is_conclusive(result: &CellResult) -> bool {
    let failed_to_fetch = result.failure.iter().any(|it| it.phase == Phase::Fetch);
    result.verdict.is_judged() && !failed_to_fetch
}

/// Of `earlier`, the cell that is most like `cell`, with no later version or CUDA release.
pub fn counterpart<'a, T>(
    cell: &Cell,
    earlier: &'a [T],
    cell_of: fn(&T) -> &Cell,
) -> Option<&'a T> {
    let comparable = earlier.iter().filter(|it| {
        let other = cell_of(it);
        other.package == cell.package
            && other.gpu == cell.gpu
            && other.version <= cell.version
            && other.cuda <= cell.cuda
    });
    comparable.max_by_key(|it| {
        let other = cell_of(it);
        let other_flags = other.flags.symmetric_difference(&cell.flags).count();
        (&other.version, &other.cuda, Reverse(other_flags))
    })
}

fn is_no_worse(now: &CellResult, before: &CellResult) -> bool {
    if before.verdict != Verdict::Failed {
        return false;
    }
    match (now.failed_in_test_phase(), before.failed_in_test_phase()) {
        (true, true) => faults(now).is_subset(&faults(before)),
        // It gets further than it did. A new version has no such excuse for its failing tests.
        (true, false) => now.cell.version == before.cell.version,
        (false, true) => false,
        (false, false) => stop(now) == stop(before),
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fault<'a> {
    Test {
        suite: &'a str,
        name: &'a str,
    },
    Suite(&'a str),
    /// Of the test phase as a whole.
    Phase,
}

fn faults(result: &CellResult) -> BTreeSet<Fault<'_>> {
    let failed = result.tests().filter(|(_, test)| test.outcome.is_failure());
    let mut faults = BTreeSet::from_iter(failed.map(|(suite, test)| Fault::Test {
        suite: &suite.name,
        name: &test.name,
    }));
    let broken = result.suites.iter().filter(|suite| suite.problem.is_some());
    faults.extend(broken.map(|suite| Fault::Suite(&suite.name)));
    if faults.is_empty() {
        faults.insert(Fault::Phase);
    }
    faults
}

/// Where a build stopped, whatever the versions.
#[derive(PartialEq, Eq)]
struct BuildStop<'a> {
    phase: &'a Phase,
    package: Option<&'a str>,
}

fn stop(result: &CellResult) -> Option<BuildStop<'_>> {
    let failure = result.failure.as_ref()?;
    let package = failure.package.as_deref().and_then(split_version);
    Some(BuildStop {
        phase: &failure.phase,
        package: package.map(|(name, _)| name),
    })
}

impl fmt::Display for Objection {
    /// One line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = |result: &CellResult| {
            let error = result.first_error();
            error.lines().next().unwrap_or_default().to_owned()
        };
        match self {
            Self::Regression(result) => write!(f, "{} fails: {}", result.cell, error(result)),
            Self::NotJudged(result) => {
                write!(f, "{} could not be tested: {}", result.cell, error(result))
            }
            Self::Unproven(why) | Self::Untestable(why) => f.write_str(why),
        }
    }
}
