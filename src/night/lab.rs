//! The machines on which a night's cells run.
//!
//! `bench.rs` runs every cell through the trait [`Lab`]. [`Machines`] implements the trait with real test runs, and
//! `worlds/` implements it with a simulation.

use std::time::Instant;

use super::NightError;
use super::folder::Tries;
use crate::cuda::Gpu;
use crate::execute::{self, Fleet, HostError, RunNews, RunOptions, Setup, TestRun};
use crate::plan::{Planned, Question};
use crate::project::Snapshot;
use crate::results::CellResult;
use crate::spec::Description;
use crate::sys::interrupt;

/// Something that can run cells: real machines, or a simulated machine in tests.
pub trait Lab {
    fn gpus(&self) -> Vec<Gpu>;

    /// Asks Portage about ebuilds that have no spec.
    fn describe(
        &self,
        snapshot: &Snapshot,
        questions: &[Question],
    ) -> Result<Vec<Description>, HostError>;

    /// Runs the cells, and returns a result for each, in the same order. An update test starts from the overlay
    /// `published`.
    fn run(
        &mut self,
        snapshot: &Snapshot,
        published: Option<&Snapshot>,
        cells: &[Planned],
        manner: &Manner,
    ) -> Result<Vec<CellResult>, NightError>;

    /// Sets a deadline for all later runs. A cell whose build has not begun by the deadline ends as interrupted.
    fn set_deadline(&mut self, deadline: Instant);

    fn is_out_of_time(&self) -> bool;
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Manner {
    /// A result from an earlier night may be reused, if nothing that the result depends on has changed.
    Reuse,
    Fresh,
    /// The machine is known to be broken, so nothing is built. The text says what is wrong.
    Refuse(String),
}

pub struct Machines<'a> {
    pub fleet: &'a Fleet,
    pub setup: Setup,
    pub options: RunOptions,
    pub tries: Tries,
    pub deadline: Option<Instant>,
    pub say: &'a dyn Fn(String),
    pub watch: &'a mut dyn FnMut(RunNews<'_>),
}

impl Lab for Machines<'_> {
    fn gpus(&self) -> Vec<Gpu> {
        self.fleet.gpus()
    }

    fn describe(
        &self,
        snapshot: &Snapshot,
        questions: &[Question],
    ) -> Result<Vec<Description>, HostError> {
        execute::describe(&self.setup, &snapshot.overlay, questions, self.say)
    }

    fn run(
        &mut self,
        snapshot: &Snapshot,
        published: Option<&Snapshot>,
        cells: &[Planned],
        manner: &Manner,
    ) -> Result<Vec<CellResult>, NightError> {
        if interrupt::requested() {
            return Err(NightError::Interrupted);
        }
        let name = self.tries.begin()?;
        let test_run = TestRun {
            results: self.tries.night.join(&name),
            overlay: &snapshot.overlay,
            catalog: &snapshot.catalog,
            published: published.map(|it| &it.overlay),
            overlay_commit: None,
            overlay_digest: snapshot.digest.clone(),
            setup: self.setup.clone(),
            options: RunOptions {
                reuse: *manner == Manner::Reuse,
                ..self.options.clone()
            },
            nothing_changed: false,
            deadline: self.deadline,
        };
        let mut scheduler = match manner {
            Manner::Refuse(why) => {
                Fleet::Broken(Vec::new(), HostError::plain(why)).scheduler(&test_run.results)
            }
            Manner::Reuse | Manner::Fresh => self.fleet.scheduler(&test_run.results),
        };
        let mut run = test_run.run(cells, &mut *scheduler, &mut *self.watch)?;
        if !run.complete {
            return Err(NightError::Interrupted);
        }
        for log in run.cells.iter_mut().flat_map(|result| &mut result.logs) {
            *log = format!("{name}/{log}");
        }
        Ok(run.cells)
    }

    fn set_deadline(&mut self, deadline: Instant) {
        self.deadline = Some(deadline);
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|it| Instant::now() >= it)
    }
}
