//! One reason why some cells failed.

use std::collections::BTreeSet;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::cell_result::Verdict;
use super::fact::Facts;
use super::start::RunStart;
use super::words::listing;
use crate::gentoo::PackageName;
use crate::text_type::count;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cause {
    pub title: String,
    /// The verdict of the cause's cells, which is `failed` or `environment`.
    pub verdict: Verdict,
    /// The facts that the cause's cells share and the passing cells lack. Two facts that answer the same question,
    /// such as two CUDA releases, are alternatives.
    pub shared: Facts,
    /// Other facts that separate the same cells from the passing cells just as well.
    pub also_shared: Facts,
    /// The packages that the cause's cells test.
    pub packages: BTreeSet<PackageName>,
    /// The indexes of the cause's cells in the run's `cells`. The error and the command come from the first cell.
    pub cells: Vec<usize>,
    pub first_error: String,
    /// The first run that had this cause.
    #[serde(flatten)]
    pub since: RunStart,
    pub command: String,
}

impl Cause {
    /// Returns a text such as `72 cells of a/b and a/c fail`.
    pub fn affected(&self) -> String {
        let verb = match self.verdict {
            Verdict::Failed if self.cells.len() == 1 => "fails",
            Verdict::Failed => "fail",
            _ => "could not be tested",
        };
        let cells = count(self.cells.len(), "cell");
        format!("{cells} of {} {verb}", listing(&self.packages))
    }

    /// Returns a sentence, without its full stop, if other facts explain the same cells just as well.
    pub fn alternatives(&self) -> Option<String> {
        let others = join(&self.also_shared, " or ");
        (!others.is_empty()).then(|| format!("The cause could also be {others}"))
    }

    /// Returns a text such as `72 cells of a/b and a/c fail, since 2026-01-01`, and then the alternatives.
    pub fn extent(&self) -> String {
        let extent = format!("{}, since {}", self.affected(), self.since);
        join([extent].into_iter().chain(self.alternatives()), ". ")
    }
}
