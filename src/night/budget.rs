//! Spends the rest of a night's time on the optional cells.
//!
//! The optional cells are those for the CUDA releases that `cuda: edges` leaves out. `steps.rs` calls this module last,
//! after it has published. The cell that has waited longest runs first, so every cell gets its turn over several
//! nights.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::NightError;
use super::bench::Bench;
use crate::plan::{Cell, Planned};
use crate::project::Snapshot;
use crate::results::{LastResult, Postponed, Run};
use crate::sys::{FsError, fs};
use crate::text_type::count;

pub struct Budget {
    /// The end of the budget. A night with no budget tests no optional cell, but still records its results for later
    /// nights.
    deadline: Option<Instant>,
    /// The file that stores the turns. The file is separate from the nights' folders, because old nights may be deleted
    /// before every cell has had a turn.
    file: PathBuf,
    /// The last turn of each cell, by the cell's name. The name leaves out the cell's dependencies, so a new dependency
    /// does not move the cell up the queue.
    turns: BTreeMap<String, Turn>,
}

/// The last time that a cell ran, or that its cached result was found to be still valid.
#[derive(Serialize, Deserialize)]
struct Turn {
    /// The number of the night. A later night has a higher number, even if the clock was wrong.
    night: u64,
    cell: Cell,
    result: LastResult,
}

impl Budget {
    /// Reads the turns from `file`. If the file is lost, every cell is due again, which is cheap because results are
    /// cached.
    pub fn new(deadline: Option<Instant>, file: PathBuf) -> Self {
        Self {
            deadline,
            turns: fs::read_json(&file).unwrap_or_default(),
            file,
        }
    }

    /// Tests the optional cells while there is time. `run` gets their results, and a list of the cells that were not
    /// reached.
    pub fn spend(
        &mut self,
        bench: &mut Bench<'_>,
        snapshot: &Snapshot,
        run: &mut Run,
        say: &dyn Fn(String),
    ) -> Result<(), NightError> {
        let first_new = run.cells.len();
        let has_work = !bench.optional.is_empty() && !bench.has_a_broken_machine();
        let tested = self
            .deadline
            .filter(|_| has_work)
            .map_or(Ok(()), |deadline| {
                let minutes = deadline.saturating_duration_since(Instant::now()).as_secs() / 60;
                let cells = count(bench.optional.len(), "cell");
                say(format!(
                    "the budget has {minutes} min left for {cells} between the oldest and newest CUDA releases"
                ));
                bench.test_until(deadline, snapshot, &self.batches(&bench.optional), run)
            });
        run.complete = !matches!(tested, Err(NightError::Interrupted));
        let done = Vec::from_iter(run.cells[first_new..].iter().map(|it| it.cell.to_string()));
        run.postponed
            .retain(|it| !done.contains(&it.cell.to_string()));
        self.remember(run, snapshot)?;
        tested
    }

    /// Records in `run` which cells are optional. If the night has a budget, each of them is listed as postponed until
    /// it has run.
    pub fn announce(&self, optional: &[Planned], run: &mut Run) {
        run.optional = optional.iter().map(|it| it.cell.clone()).collect();
        let postponed = |planned: Planned| Postponed {
            last: self.turn_of(&planned).map(|it| it.result.clone()),
            cell: planned.cell,
        };
        if self.deadline.is_some() {
            run.postponed = self
                .batches(optional)
                .into_iter()
                .flatten()
                .map(postponed)
                .collect();
        }
    }

    /// Groups the cells by the night of their last turn, oldest first. The cells of a group run together, so that they
    /// can share each CUDA toolkit's layers.
    fn batches(&self, optional: &[Planned]) -> Vec<Vec<Planned>> {
        let mut batches = BTreeMap::<_, Vec<_>>::new();
        for planned in optional {
            let night = self.turn_of(planned).map(|it| it.night);
            batches.entry(night).or_default().push(planned.clone());
        }
        batches.into_values().collect()
    }

    fn turn_of(&self, planned: &Planned) -> Option<&Turn> {
        self.turns.get(&planned.cell.to_string())
    }

    /// Records the turn of each cell in `run`. A cell that the machine could not run counts too, because otherwise that
    /// cell would use up the time of every night.
    fn remember(&mut self, run: &Run, snapshot: &Snapshot) -> Result<(), FsError> {
        let night = self
            .turns
            .values()
            .map(|it| it.night + 1)
            .max()
            .unwrap_or(0);
        for it in &run.cells {
            let result = LastResult {
                verdict: it.verdict,
                finished: it.finished.as_ref().unwrap_or(&run.started).clone(),
            };
            let cell = it.cell.clone();
            self.turns.insert(
                cell.to_string(),
                Turn {
                    night,
                    cell,
                    result,
                },
            );
        }
        let catalog = &snapshot.catalog;
        self.turns.retain(|_, Turn { cell, .. }| {
            catalog
                .versions_of(&cell.package)
                .chain(catalog.foreign())
                .any(|it| cell.is_of(it))
        });
        fs::write_json(&self.file, &self.turns)
    }
}
