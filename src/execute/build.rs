//! Builds a package once for all the cells that share the build. These containers have no GPU.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::builder::Builder;
use super::cache::Cache;
use super::cell::{self, Conclusion};
use super::error::HostError;
use super::host::Host;
use super::job::{Job, KEPT_WORK};
use super::product::{self, Built};
use super::progress::Progress;
use super::step::{Steps, Stop};
use super::transcript::{BUILD, Transcript};
use super::update;
use crate::results::CellResult;
use crate::sys::FsError;

/// The cells that share one build. The list is never empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuildJob(pub Vec<Job>);

/// A build that has succeeded, and the cells that still have to test it.
pub struct ToTest {
    pub built: Built,
    pub cells: Vec<Job>,
}

impl BuildJob {
    /// Groups the jobs by build. The groups are sorted by CUDA release, so that the builds which use the layers of one
    /// CUDA toolkit run together.
    pub fn group(jobs: &[Job]) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for job in jobs.iter().cloned() {
            let is_its_build = |other: &Job| {
                other.build == job.build && other.options.build_only == job.options.build_only
            };
            match groups.iter_mut().find(|it| is_its_build(it.first())) {
                Some(group) => group.0.push(job),
                None => groups.push(Self(vec![job])),
            }
        }
        groups.sort_by_key(|group| group.first().cell.cuda.clone());
        groups
    }

    pub fn first(&self) -> &Job {
        &self.0[0]
    }

    pub fn place(&self) -> usize {
        self.first().place
    }

    /// Runs the build, and returns the cells that still have to be tested.
    ///
    /// `finish` gets the result of each cell that needs no GPU. Those are the cells with an earlier result, and all
    /// cells if the build fails or the run only builds.
    pub fn run(
        &self,
        host: &Host,
        progress: &dyn Fn(Progress),
        finish: &dyn Fn(&Job, CellResult),
    ) -> Option<ToTest> {
        let started = Instant::now();
        let job = self.first();
        host.remove(&job.build_folder());
        let transcript = Transcript::at(&job.build_folder(), BUILD);
        let subject = job.build.target.cpv();
        let mut steps = Steps::new(host, transcript, subject, job.options.timeout.0, progress);

        if let Some(plan) = &job.update {
            finish(job, update::run(job, plan.clone(), &mut steps));
            return None;
        }

        let builder = Builder::new(job, &mut steps);
        let key = builder.as_ref().ok().map(|builder| builder.key.clone());
        let reach = builder.as_ref().map(Builder::reach).unwrap_or_default();
        let mut cells = Vec::new();
        for cell in &self.0 {
            match key
                .as_ref()
                .and_then(|key| cell::earlier(cell, host, key, cell.gpu.as_ref()))
            {
                Some(result) => finish(cell, result),
                None => cells.push(cell.clone()),
            }
        }
        if cells.is_empty() {
            return None;
        }

        let machine_fault = match builder.and_then(|builder| builder.build(&mut steps, started)) {
            Ok(built) if !job.options.build_only => return Some(ToTest { built, cells }),
            Ok(_) | Err(Stop::Step) => None,
            Err(Stop::Machine(error)) => Some(error),
        };
        for cell in &cells {
            host.remove(&cell.folder());
            let handed = hand_over_files(job, cell).map_err(HostError::from);
            let conclusion = Conclusion {
                steps: steps.taken.clone(),
                error: machine_fault.clone().or(handed.err()),
                compiled: key.as_ref(),
                reach: &reach,
                device: None,
                seconds: started.elapsed().as_secs_f64(),
                gpu_seconds: None,
            };
            finish(cell, conclusion.store(cell, host));
        }
        None
    }
}

/// Gives a cell the build's log and its record of installed files. The first cell also gets the build folder, if that
/// was kept.
fn hand_over_files(builder: &Job, cell: &Job) -> Result<(), FsError> {
    let from = builder.build_folder();
    let to = cell.folder();
    product::copy_build(&from, &to, Cache::shared(&cell.setup))?;
    let _ = std::fs::rename(from.join(KEPT_WORK), to.join(KEPT_WORK));
    Ok(())
}
