//! A reason not to publish a change.
//!
//! Each check in the gate reports a problem as an [`Objection`]. If one more run could remove the reason, the
//! `Objection` names that run in a [`Want`]. `night/wants.rs` plans those runs.

use std::fmt;

use itertools::join;

use super::control::Control;
use super::fault::first_line;
use super::proof::Lack;
use crate::gentoo::{PackageName, Version};
use crate::plan::{Listed, Stranded};
use crate::results::{CellResult, Findings};
use crate::text_type::count;

#[derive(Debug, Clone)]
pub struct Objection {
    /// The package that has the problem.
    pub package: PackageName,
    /// The version that has the problem, with its revision.
    pub version: Version,
    /// The path of that version in the catalog.
    pub path: String,
    /// The name of that version, as it appears in messages.
    name: String,
    pub reason: Reason,
    /// The run that could remove this reason, if there is one.
    pub want: Option<Want>,
}

#[derive(Debug, Clone)]
pub enum Reason {
    /// The version could be installed before the change, and now cannot.
    Stranded(Stranded),
    /// A cell fails, and nothing excuses the failure. The text says how the cell fails.
    Failure(Box<CellResult>, String),
    /// A cell could not be tested, so nothing is known yet.
    Inconclusive(Box<CellResult>),
    /// A cell fails, but the GPU may be failing every test.
    GpuInDoubt(Box<CellResult>),
    /// Some of the findings hold the version, and nobody has accepted them.
    Findings(Box<Findings>),
    /// No cell shows that the version works.
    Lack(Lack),
}

/// A run that the gate asks for. The number says how many such runs the gate already has.
#[derive(Debug, Clone)]
pub enum Want {
    Again(Box<CellResult>, usize),
    Control(Control, usize),
    /// A run of the control, only to learn what it installs and how many tests pass. The first run may come from the
    /// cache.
    Predecessor(Control, usize),
    /// The update test for the new version. `None` means that the test has never run, and may come from the cache.
    Update(Option<usize>),
}

impl Objection {
    pub(super) fn new(listed: &Listed, reason: Reason, want: Option<Want>) -> Self {
        Self {
            package: listed.package.clone(),
            version: listed.version.clone(),
            path: listed.path.clone(),
            name: listed.to_string(),
            reason,
            want,
        }
    }

    /// Returns the result of the cell that failed or could not be tested, if this reason is about such a cell.
    pub fn result(&self) -> Option<&CellResult> {
        match &self.reason {
            Reason::Failure(result, _) | Reason::Inconclusive(result) => Some(result),
            _ => None,
        }
    }

    pub fn findings(&self) -> Option<&Findings> {
        match &self.reason {
            Reason::Findings(findings) => Some(findings),
            _ => None,
        }
    }

    /// Checks whether the change is known to break something. No waiver covers such a change.
    pub fn is_regression(&self) -> bool {
        matches!(
            self.reason,
            Reason::Stranded(_) | Reason::Failure(..) | Reason::Findings(_)
        )
    }

    /// Checks whether this reason may go away by itself, when a machine or a server has recovered.
    pub fn is_doubt(&self) -> bool {
        matches!(self.reason, Reason::Inconclusive(_) | Reason::GpuInDoubt(_))
    }
}

impl fmt::Display for Objection {
    /// Writes the reason in one line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Reason::Stranded(stranded) => {
                write!(f, "{stranded}, which the overlay does not provide")
            }
            Reason::Failure(result, how) => write!(f, "{} fails: {how}", result.cell),
            Reason::Inconclusive(result) => {
                let error = result.first_error();
                let cell = &result.cell;
                write!(f, "{cell} could not be tested: {}", first_line(&error))
            }
            Reason::GpuInDoubt(result) => {
                let cell = &result.cell;
                write!(f, "{cell} fails, but no test passed on that GPU")
            }
            Reason::Findings(findings) => {
                write!(f, "{}: {}", self.name, join(findings.holding().take(1), ""))?;
                match findings.holding().skip(1).count() {
                    0 => Ok(()),
                    more => write!(f, " (and {})", count(more, "more finding")),
                }
            }
            Reason::Lack(lack) => write!(f, "{}: {lack}", self.name),
        }
    }
}
