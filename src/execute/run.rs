//! Runs all cells of a test run, and keeps the results folder up to date as they finish.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::job::{Job, PUBLISHED, RUNNING};
use super::progress::Progress;
use super::reuse;
use super::scheduler::{Scheduler, Task, TaskNews, follow};
use super::setup::{EngineKind, RunOptions, Setup};
use super::work_dir::Remover;
use crate::gentoo::Digest;
use crate::judge::CellVerdict;
use crate::plan::{Catalog, Planned};
use crate::results::{CellResult, LoadError, RESULTS, Run};
use crate::sys::Files;
use crate::sys::{FileLock, FsError, fs, interrupt};

/// `results.json` is rewritten no more often than this. Each cell's own result is written at once.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub enum RunNews<'a> {
    /// The run has its folder, and no result yet.
    Began(&'a Run),
    Progress(Task, &'a Job, Progress),
    /// A cell has finished. The numbers are the count of finished cells, and the count of all cells in the run.
    Finished(&'a CellResult, usize, usize),
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("another run is writing to {}; wait for it, or give --results another folder", .0.display())]
    Busy(PathBuf),
    #[error("{0}\nMove that file away, or give --results another folder.")]
    Foreign(#[from] LoadError),
    #[error(transparent)]
    Fs(#[from] FsError),
}

pub struct TestRun<'a> {
    pub results: PathBuf,
    /// The files that the plan was made from.
    pub overlay: &'a Files,
    pub catalog: &'a Catalog,
    /// The files that the run's update tests start from, if the run has any update tests.
    pub published: Option<&'a Files>,
    pub overlay_commit: Option<String>,
    pub overlay_digest: Digest,
    pub setup: Setup,
    pub options: RunOptions,
    /// True if the run should test the versions that have changed, and no version has changed.
    pub nothing_changed: bool,
    /// No build begins after this time.
    pub deadline: Option<Instant>,
}

impl TestRun<'_> {
    /// Returns a job for each cell that can run.
    pub fn jobs(&self, planned: &[Planned]) -> Vec<Job> {
        let job = |(place, planned): (usize, &Planned)| Job {
            place,
            id: planned.id.clone(),
            cell: planned.cell.clone(),
            gpu: planned.gpu.clone(),
            build: planned.build.clone(),
            architectures: planned.architectures.clone(),
            update: planned.update.clone(),
            overlay_commit: self.overlay_commit.clone(),
            overlay_digest: self.overlay_digest.clone(),
            results: self.results.clone(),
            setup: Setup {
                overlay: self.snapshot(),
                ..self.setup.clone()
            },
            options: RunOptions {
                build_only: self.options.build_only || planned.cell.build_only,
                ..self.options.clone()
            },
        };
        let runnable = planned.iter().filter(|planned| planned.cell.runnable);
        runnable.enumerate().map(job).collect()
    }

    /// Runs the cells. However the run ends, `results.json` has the cells that have finished.
    pub fn run(
        &self,
        planned: &[Planned],
        scheduler: &mut dyn Scheduler,
        mut events: impl FnMut(RunNews<'_>),
    ) -> Result<Run, RunError> {
        let _lock = self.take_folder(scheduler)?;
        let cells = planned.iter().map(|planned| &planned.cell);
        let excluded = cells.filter(|cell| !cell.runnable).cloned().collect();
        let mut run = Run::starting_now(excluded);
        run.build_only = self.options.build_only;
        run.write_json(&self.results)?;
        events(RunNews::Began(&run));
        self.setup.copy_overlay(self.overlay, &self.snapshot())?;
        if let Some(published) = self.published {
            self.setup
                .copy_overlay(published, &self.results.join(RUNNING).join(PUBLISHED))?;
        }
        interrupt::catch();

        self.run_jobs(&self.jobs(planned), scheduler, &mut run, events);
        self.remove(&self.results.join(RUNNING));
        run.complete = !interrupt::requested();
        run.nothing_changed = self.nothing_changed;
        run.write_json(&self.results)?;
        Ok(run)
    }

    /// Runs the jobs and collects their results. Errors of the cache of results are ignored, because they only cost
    /// time.
    fn run_jobs(
        &self,
        jobs: &[Job],
        scheduler: &mut dyn Scheduler,
        run: &mut Run,
        mut events: impl FnMut(RunNews<'_>),
    ) {
        // An earlier result has no build folder to keep.
        let may_reuse = self.options.reuse && !self.options.keep_work;
        for job in jobs.iter().filter(|_| may_reuse) {
            let _ = reuse::offer(job);
        }
        // `places` has the job's position for each of `run.cells`, which are in the order in which they finished.
        let mut places = Vec::new();
        let mut saved: Option<Instant> = None;
        follow(scheduler, jobs, self.deadline, |news| match news {
            TaskNews::Progress(task @ (Task::Build(place) | Task::Test(place)), progress) => {
                events(RunNews::Progress(task, &jobs[place], progress));
            }
            TaskNews::Finished(place, mut result) => {
                result.find_inventory(&self.results);
                let from = &mut result.provenance;
                // The digest is current even for a reused result, because that result was found to be valid for the
                // overlay as it is now.
                from.indirect_inputs = self.catalog.inputs_behind(&from.indirect);
                events(RunNews::Progress(
                    Task::Test(place),
                    &jobs[place],
                    Progress::Ended,
                ));
                events(RunNews::Finished(&result, places.len() + 1, jobs.len()));
                if result.provenance.fingerprint.is_some() {
                    let _ = reuse::keep(&jobs[place]);
                }
                places.push(place);
                run.cells.push(*result);
                if saved.is_none_or(|saved| saved.elapsed() > SAVE_EVERY) {
                    // If the disk is failing, the last write of the run will report the error.
                    let _ = run.write_json(&self.results);
                    saved = Some(Instant::now());
                }
            }
        });

        let mut finished: HashMap<_, _> = places.into_iter().zip(run.cells.drain(..)).collect();
        for job in jobs {
            let never_started = || job.result(CellVerdict::never_started());
            run.cells
                .push(finished.remove(&job.place).unwrap_or_else(never_started));
        }
    }

    /// Locks the results folder and clears it. The cells of an interrupted run stay, and will not run again if the
    /// files and settings that they depend on are unchanged.
    fn take_folder(&self, scheduler: &mut dyn Scheduler) -> Result<FileLock, RunError> {
        if !self.results.exists() {
            fs::create_dir(&self.results)?;
            fs::replace(&self.results.join(".gitignore"), &self.results, "*\n")?;
        }
        let lock = FileLock::try_new(&self.results.join(".lock"))?
            .ok_or_else(|| RunError::Busy(self.results.clone()))?;
        let is_used = self.results.join(RESULTS).exists();
        let earlier = is_used.then(|| Run::load(&self.results)).transpose()?;
        scheduler.end_leftover_jobs();
        if earlier.is_some_and(|earlier| earlier.complete || self.options.clean) {
            self.remove(&self.results.join("cells"));
        }
        self.remove(&self.results.join(RUNNING));
        Ok(lock)
    }

    fn snapshot(&self) -> PathBuf {
        self.results.join(RUNNING).join("overlay")
    }

    fn remove(&self, folder: &Path) {
        let remover = Remover {
            engine: EngineKind::choose(&self.setup).unwrap_or(EngineKind::Bubblewrap),
            image: &self.setup.image,
        };
        remover.remove(folder);
    }
}
