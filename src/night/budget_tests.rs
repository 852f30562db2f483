//! Tests of nights with a budget, on the shipped specs. The fake machine counts its time in cells.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use super::NightError;
use super::bench::Bench;
use super::budget::Budget;
use super::coverage::Coverage;
use super::lab::{Lab, Manner};
use crate::cuda::Gpu;
use crate::execute::HostError;
use crate::plan::{Links, Matrix, Planned, Question, Selection};
use crate::project::{Snapshot, Workspace};
use crate::results::{CellResult, Verdict};
use crate::sample;
use crate::spec::{CudaChoice, Description};

/// A fake machine with no cache. Having no cache is the worst case, because every result is out of date by the next
/// night.
struct Forgetful {
    cells_left: usize,
    has_deadline: bool,
}

impl Lab for Forgetful {
    fn gpus(&self) -> Vec<Gpu> {
        vec![Gpu::with_any_driver("90".parse().unwrap())]
    }

    fn describe(&self, _: &Snapshot, _: &[Question]) -> Result<Vec<Description>, HostError> {
        Ok(Vec::new())
    }

    fn run(
        &mut self,
        _: &Snapshot,
        _: Option<&Snapshot>,
        cells: &[Planned],
        _: &Manner,
    ) -> Result<Vec<CellResult>, NightError> {
        let run = |planned| {
            let mut result = sample::result(planned);
            if self.is_out_of_time() {
                result.verdict = Verdict::Interrupted;
            }
            self.cells_left = self.cells_left.saturating_sub(1);
            result
        };
        Ok(cells.iter().map(run).collect())
    }

    fn set_deadline(&mut self, _: Instant) {
        self.has_deadline = true;
    }

    fn is_out_of_time(&self) -> bool {
        self.has_deadline && self.cells_left == 0
    }
}

#[test]
fn a_week_reaches_every_cell_and_none_gets_a_second_turn_before_all_have_had_one() {
    let shipped = Workspace::load(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    let snapshot = Snapshot::generate(shipped).unwrap();
    let (ebuilds, links) = (snapshot.ebuilds(), Links::default());
    let matrix = Matrix::new(
        &snapshot.workspace.project,
        &ebuilds,
        &[],
        &snapshot.catalog,
        &links,
    );
    let names = |cuda| {
        let selection = Selection {
            cuda: vec![cuda],
            ..Selection::default()
        };
        let cells = matrix.plan(&selection, &[Gpu::with_any_driver("90".parse().unwrap())]);
        Vec::from_iter(
            cells
                .iter()
                .filter(|it| it.cell.runnable)
                .map(|it| it.cell.to_string()),
        )
    };
    let (all, edges) = (names(CudaChoice::All), names(CudaChoice::Edges));
    let cells_a_night = edges.len() + (all.len() - edges.len()).div_ceil(7);

    let folder = tempfile::tempdir().unwrap();
    let mut runs = BTreeMap::from_iter(all.iter().map(|name| (name.clone(), 0)));
    for night in 1..=9 {
        let mut lab = Forgetful {
            cells_left: cells_a_night,
            has_deadline: false,
        };
        let mut bench = Bench::new(&mut lab, Coverage::default(), Links::default());
        let mut run = bench.test_everything(&snapshot, &snapshot).unwrap();
        let mut budget = Budget::new(Some(Instant::now()), folder.path().join("turns.json"));
        budget.announce(&bench.optional, &mut run);
        budget
            .spend(&mut bench, &snapshot, &mut run, &drop)
            .unwrap();

        assert_eq!(run.cells.len(), cells_a_night);
        assert_eq!(run.postponed.len(), all.len() - cells_a_night);
        for result in &run.cells {
            *runs.get_mut(&result.cell.to_string()).unwrap() += 1;
        }
        let between = runs
            .iter()
            .filter(|it| !edges.contains(it.0))
            .map(|it| *it.1);
        let (least, most) = (between.clone().min().unwrap(), between.max().unwrap());
        assert!(
            most - least <= 1 && (night < 7 || least >= 1),
            "night {night}: {runs:?}"
        );
    }
}
