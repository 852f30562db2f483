//! The test results that the gate bases its decision on.
//!
//! The caller collects the runs. The other modules of the gate look up results through [`Evidence`].

use crate::plan::{Catalog, Cell, Links, Listed};
use crate::results::{CellResult, Run};

pub struct Evidence<'a> {
    pub runs: &'a [Run],
    pub links: Links,
}

impl<'a> Evidence<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        let links = Run::links(runs);
        Self { runs, links }
    }

    pub(super) fn results(&self) -> impl Iterator<Item = &'a CellResult> + Clone + use<'a> {
        self.runs.iter().flat_map(Run::cells_and_controls)
    }

    pub(super) fn excludes(&self, cell: &Cell) -> bool {
        self.runs.iter().any(|run| run.excluded.contains(cell))
    }

    /// Lists the results that ran on the build inputs which this ebuild has in `catalog`. Each result comes with its
    /// run.
    pub(super) fn of(&self, listed: &Listed, catalog: &Catalog) -> Vec<(&'a CellResult, &'a Run)> {
        let with_run = |run: &'a Run| run.cells_and_controls().map(move |result| (result, run));
        let all = self.runs.iter().flat_map(with_run);
        all.filter(|(result, _)| result.ran_on(listed, catalog))
            .collect()
    }
}
