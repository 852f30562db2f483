//! What a maintainer should look at: differences from a baseline, and skip lists that are no longer true.

use std::fmt;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::time::day;
use crate::gentoo::PackageName;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub new_failures: Vec<Change>,
    #[serde(default)]
    pub still_failing: Vec<Change>,
    pub fixed: Vec<Change>,
    pub flaky: Vec<Change>,
    pub vanished: Vec<Change>,
    /// Cells that a run which was cut off did not come to.
    #[serde(default)]
    pub not_reached: Vec<Change>,
    pub newly_skipped: Vec<Change>,
    /// Skips that match no test.
    pub stale_skips: Vec<Change>,
    /// Skipped tests that passed when they were tried.
    pub needless_skips: Vec<Change>,
    pub suggested_skips: Vec<Suggestion>,
}

/// A test or, with no suite, a whole cell.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub cell: String,
    /// The cell's place in the run's `cells`, if it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    pub suite: Option<String>,
    pub test: Option<String>,
    /// For a cell that is still failing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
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
    /// The lists that have something in them.
    pub fn sections(&self) -> Vec<Section<'_>> {
        let all = [
            ("New failures", &self.new_failures),
            ("Still failing", &self.still_failing),
            ("Fixed", &self.fixed),
            ("Flaky", &self.flaky),
            ("Vanished", &self.vanished),
            ("Not reached", &self.not_reached),
            ("Newly skipped", &self.newly_skipped),
            ("Skips that match no test", &self.stale_skips),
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
            Some(night) => write!(f, ", since {}", day(night)),
            None => Ok(()),
        }
    }
}
