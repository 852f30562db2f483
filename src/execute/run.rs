//! A whole run: its results folder, kept up to date as cells finish.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::job::Job;
use super::progress::Progress;
use super::scheduler::{Scheduler, Update, follow};
use super::setup::{Options, Setup};
use super::work_dir::remove_tree;
use crate::gentoo::Digest;
use crate::judge::Judgement;
use crate::plan::Planned;
use crate::report::{CellResult, LoadError, RESULTS, Run};
use crate::sys::{FileLock, FsError, fs, interrupt};

/// `results.json` is rewritten no more often than this. Each cell's own result is written at once.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub enum Event<'a> {
    Progress(&'a Job, Progress),
    Finished(&'a CellResult),
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("another run is writing to {}; wait for it, or give --results another folder", .0.display())]
    Busy(PathBuf),
    #[error("{0}\nMove it away, or give --results another folder.")]
    Foreign(#[from] LoadError),
    #[error(transparent)]
    Fs(#[from] FsError),
}

pub struct Night {
    pub results: PathBuf,
    pub overlay_commit: Option<String>,
    pub overlay_digest: Digest,
    pub setup: Setup,
    pub options: Options,
    /// The run is for the versions that have changed, and there are none.
    pub nothing_changed: bool,
}

impl Night {
    /// One for each cell that can run.
    pub fn jobs(&self, planned: &[Planned]) -> Vec<Job> {
        let runnable = planned.iter().filter(|planned| planned.cell.runnable);
        let job = |planned: &Planned| {
            Some(Job {
                id: planned.id.clone(),
                cell: planned.cell.clone(),
                gpu: planned.gpu.clone()?,
                build: planned.build.clone(),
                overlay_commit: self.overlay_commit.clone(),
                overlay_digest: self.overlay_digest.clone(),
                results: self.results.clone(),
                setup: self.setup.clone(),
                options: self.options.clone(),
            })
        };
        runnable.filter_map(job).collect()
    }

    /// Runs the cells and writes every report, however it ends.
    pub fn run(
        &self,
        planned: &[Planned],
        scheduler: &mut dyn Scheduler,
        baseline: Option<&Run>,
        events: impl Fn(Event<'_>),
    ) -> Result<Run, RunError> {
        let _lock = self.take_folder()?;
        let cells = planned.iter().map(|planned| &planned.cell);
        let excluded = cells.filter(|cell| !cell.runnable).cloned().collect();
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let mut run = Run::new(started, excluded);
        run.write_all(&self.results)?;
        interrupt::catch();

        let jobs = self.jobs(planned);
        // The job of each of the run's cells, which are in the order that they finish.
        let mut places = Vec::new();
        let mut saved = Instant::now();
        follow(scheduler, &jobs, |update| match update {
            Update::Progress(place, progress) => events(Event::Progress(&jobs[place], progress)),
            Update::Finished(place, result) => {
                events(Event::Finished(&result));
                places.push(place);
                run.cells.push(*result);
                if saved.elapsed() > SAVE_EVERY {
                    // The last write will report it if the disk is failing.
                    let _ = run.write_json(&self.results);
                    saved = Instant::now();
                }
            }
        });

        let mut finished: HashMap<_, _> = places.into_iter().zip(run.cells.drain(..)).collect();
        for (place, job) in jobs.iter().enumerate() {
            let never_started = || job.result(Judgement::never_started());
            run.cells
                .push(finished.remove(&place).unwrap_or_else(never_started));
        }
        run.complete = !interrupt::requested();
        run.nothing_changed = self.nothing_changed;
        run.analyse(baseline);
        run.write_all(&self.results)?;
        Ok(run)
    }

    /// The cells of a run that was cut off stay, and those whose inputs are unchanged will not run again.
    fn take_folder(&self) -> Result<FileLock, RunError> {
        if !self.results.exists() {
            fs::create_dir(&self.results)?;
            fs::replace(&self.results.join(".gitignore"), &self.results, "*\n")?;
        }
        let lock = FileLock::try_new(&self.results.join(".lock"))?
            .ok_or_else(|| RunError::Busy(self.results.clone()))?;
        if self.results.join(RESULTS).exists() {
            let earlier = Run::load(&self.results)?;
            if earlier.complete || self.options.clean {
                remove_tree(&self.results.join("cells"));
            }
        }
        Ok(lock)
    }
}
