//! The things that a maintainer should look at: differences from a baseline, and skip rules that are out of date.

use std::fmt;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::start::RunStart;
use crate::gentoo::PackageName;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub new_failures: Vec<Change>,
    #[serde(default)]
    pub still_failing: Vec<Change>,
    pub fixed: Vec<Change>,
    pub flaky: Vec<Change>,
    pub vanished: Vec<Change>,
    /// The cells that did not finish, because the run was cut off.
    #[serde(default)]
    pub not_reached: Vec<Change>,
    pub newly_skipped: Vec<Change>,
    /// The skip rules that match no test.
    pub stale_skips: Vec<Change>,
    /// The skipped tests that passed when the user asked to run them anyway.
    pub needless_skips: Vec<Change>,
    pub suggested_skips: Vec<Suggestion>,
}

/// A change of one test. A change with no `suite` is about the whole cell.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub cell: String,
    /// The cell's index in the run's `cells`, if the run has the cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    pub suite: Option<String>,
    pub test: Option<String>,
    /// The run in which the cell began to fail, if the cell is still failing.
    #[serde(flatten)]
    pub since: Option<RunStart>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suggestion {
    pub package: PackageName,
    pub yaml: String,
}

#[derive(Serialize)]
pub struct Section<'a> {
    pub title: &'static str,
    pub changes: &'a [Change],
}

impl Changes {
    /// Returns the lists that are not empty.
    pub fn sections(&self) -> Vec<Section<'_>> {
        let all = [
            ("New failures", &self.new_failures),
            ("Still failing", &self.still_failing),
            ("Fixed", &self.fixed),
            ("Flaky", &self.flaky),
            ("Vanished", &self.vanished),
            ("Not reached", &self.not_reached),
            ("Newly skipped", &self.newly_skipped),
            ("Skip rules that match no test", &self.stale_skips),
            ("Skipped tests that pass", &self.needless_skips),
        ];
        all.into_iter()
            .filter(|(_, changes)| !changes.is_empty())
            .map(|(title, changes)| Section { title, changes })
            .collect()
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [Some(&self.cell), self.suite.as_ref(), self.test.as_ref()];
        f.write_str(&join(parts.into_iter().flatten(), ": "))?;
        match &self.since {
            Some(start) => write!(f, ", since {start}"),
            None => Ok(()),
        }
    }
}
