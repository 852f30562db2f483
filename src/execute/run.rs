//! A whole run: its results folder, kept up to date as cells finish.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use super::work_dir::remove_tree;
use super::{Job, Options, Scheduler, Setup};
use crate::gentoo::Digest;
use crate::plan::Planned;
use crate::report::{CellResult, LoadError, RESULTS, Run, Verdict};
use crate::sys::{FileLock, FsError, fs, interrupt};

/// `results.json` is rewritten no more often than this. Each cell's own result is written at once.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub enum Event<'a> {
    Phase(&'a Job, &'a str),
    /// A line of a container's output.
    Output(&'a [u8]),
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
}

impl Night {
    pub fn jobs(&self, planned: &[Planned]) -> Vec<Job> {
        planned
            .iter()
            .filter_map(|planned| Job::new(planned, self))
            .collect()
    }

    /// Runs the cells and writes every report, however it ends.
    pub fn run(
        &self,
        planned: &[Planned],
        scheduler: &Scheduler,
        baseline: Option<&Run>,
        events: &(dyn Fn(Event<'_>) + Sync),
    ) -> Result<Run, RunError> {
        if !self.results.exists() {
            fs::create_dir(&self.results)?;
            fs::replace(&self.results.join(".gitignore"), &self.results, "*\n")?;
        }
        let _lock = FileLock::try_new(&self.results.join(".lock"))?
            .ok_or_else(|| RunError::Busy(self.results.clone()))?;
        // The cells of a night that was cut off stay, and those whose inputs are unchanged will not run again.
        let earlier = self
            .results
            .join(RESULTS)
            .exists()
            .then(|| Run::load(&self.results))
            .transpose()?;
        if earlier.is_some_and(|run| run.complete || self.options.clean) {
            remove_tree(&self.results.join("cells"));
        }

        let excluded = planned
            .iter()
            .map(|planned| &planned.cell)
            .filter(|cell| !cell.runnable)
            .cloned()
            .collect();
        let run = Run::new(
            humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            excluded,
        );
        run.write_all(&self.results)?;
        interrupt::catch();

        let (jobs, progress) = (self.jobs(planned), Mutex::new((run, Instant::now())));
        scheduler.run(&jobs, &|event| {
            if let Event::Finished(result) = event {
                let (run, saved) = &mut *progress.lock().expect("no holder panics");
                run.cells.push(result.clone());
                if saved.elapsed() > SAVE_EVERY {
                    // The last write will report it if the disk is failing.
                    let _ = run.write_json(&self.results);
                    *saved = Instant::now();
                }
            }
            events(event);
        });

        let mut run = progress.into_inner().expect("no holder panics").0;
        let finished = std::mem::take(&mut run.cells);
        let mut finished: std::collections::BTreeMap<_, _> = finished
            .into_iter()
            .map(|result| (result.id(), result))
            .collect();
        let unstarted = |job: &Job| {
            job.result(
                Verdict::Interrupted,
                "queue",
                "the run was interrupted before this cell",
            )
        };
        run.cells = jobs
            .iter()
            .map(|job| finished.remove(&job.id).unwrap_or_else(|| unstarted(job)))
            .collect();
        run.complete = !interrupt::requested();
        run.analyse(baseline);
        run.write_all(&self.results)?;
        Ok(run)
    }
}
