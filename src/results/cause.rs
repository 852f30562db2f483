//! One reason for which cells failed.

use std::collections::BTreeSet;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::cell_result::Verdict;
use super::fact::Facts;
use super::time::day;
use super::words::listing;
use crate::gentoo::PackageName;
use crate::text_type::count;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cause {
    pub title: String,
    /// That of its cells: `failed` or `environment`.
    pub verdict: Verdict,
    /// What its cells share, and the passing ones lack. Two facts of one kind and name are alternatives.
    pub shared: Facts,
    /// Other facts that tell the same cells apart just as well.
    pub also_shared: Facts,
    /// Those that its cells test.
    pub packages: BTreeSet<PackageName>,
    /// Places in the run's `cells`. The error and the command are those of the first.
    pub cells: Vec<usize>,
    pub first_error: String,
    /// When the first night with it started.
    pub since: String,
    pub command: String,
}

impl Cause {
    /// Such as `72 cells of a/b and a/c fail, since 2026-01-01`.
    pub fn extent(&self) -> String {
        let is_one = self.cells.len() == 1;
        let verb = match self.verdict {
            Verdict::Failed if is_one => "fails",
            Verdict::Failed => "fail",
            _ => "could not be tested",
        };
        let cells = count(self.cells.len(), "cell");
        let packages = listing(&self.packages);
        let extent = format!("{cells} of {packages} {verb}, since {}", day(&self.since));
        if self.also_shared.is_empty() {
            return extent;
        }
        format!(
            "{extent}. It could also be {}",
            join(&self.also_shared, " or ")
        )
    }
}
