//! One reason why a change may not be published.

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
    /// The objection is about this package.
    pub package: PackageName,
    /// The version includes the revision.
    pub version: Version,
    /// The path is the version's in the catalog.
    pub path: String,
    /// The name is the version's, as people read it.
    name: String,
    pub reason: Reason,
    /// Another run could remove the objection.
    pub want: Option<Want>,
}

#[derive(Debug, Clone)]
pub enum Reason {
    /// The version could be installed, and no longer can.
    Stranded(Stranded),
    /// A cell fails in the way that the text gives, and nothing excuses that.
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

/// A run that the gate asks for. The number is how many such runs it already has.
#[derive(Debug, Clone)]
pub enum Want {
    Again(Box<CellResult>, usize),
    Control(Control, usize),
    /// The control is wanted only for its inventory and its count of tests, so its first run may come from the cache.
    Predecessor(Control, usize),
    /// The update to the objection's version. With no number, it has never run, and may come from the cache.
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

    /// Returns the result that shows the objection, if one does.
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

    /// Checks whether the change is known to break something. No waiver covers that.
    pub fn is_regression(&self) -> bool {
        matches!(
            self.reason,
            Reason::Stranded(_) | Reason::Failure(..) | Reason::Findings(_)
        )
    }

    /// Checks whether the objection may go by itself, once a machine or a server has recovered.
    pub fn is_doubt(&self) -> bool {
        matches!(self.reason, Reason::Inconclusive(_) | Reason::GpuInDoubt(_))
    }
}

impl fmt::Display for Objection {
    /// The text is one line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Reason::Stranded(stranded) => write!(f, "{stranded}, which the overlay does not meet"),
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
