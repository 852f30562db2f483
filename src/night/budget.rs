//! Spends what is left of a night's time on the cells between the edges, each in its turn.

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
    /// A night with no budget tests no optional cell, and still remembers its results for one that has.
    deadline: Option<Instant>,
    /// The turns have a file of their own, since one round of the matrix can outlast the nights that are kept.
    file: PathBuf,
    /// The key is a cell's name. That leaves out its dependencies, so a new one does not move the cell up the queue.
    turns: BTreeMap<String, Turn>,
}

/// The last time that a cell ran, or that its result was found to hold.
#[derive(Serialize, Deserialize)]
struct Turn {
    /// A later night has a higher number, whatever the clock said.
    night: u64,
    cell: Cell,
    result: LastResult,
}

impl Budget {
    /// If the file is lost, the round starts again. The cache makes that cheap.
    pub fn new(deadline: Option<Instant>, file: PathBuf) -> Self {
        Self {
            deadline,
            turns: fs::read_json(&file).unwrap_or_default(),
            file,
        }
    }

    /// Tests the bench's optional cells while there is time. The `run` gets their results, and a list of the rest.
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
                    "the budget has {minutes} min left for {cells} between the edges"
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

    /// Tells the run which cells are optional. With a budget, they all count as postponed until it reaches them.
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

    /// Cells whose turn was on the same night go together, so that they can share each toolkit's layers.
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

    /// A cell that the machine could not run has had its turn too, or it would take every night's time.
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
