//! A Slurm task's own side: it reads its job from the shared folder, and leaves its result there.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::execute::cell;
use crate::execute::error::HostError;
use crate::execute::gpu::{Device, devices};
use crate::execute::host::Host;
use crate::execute::job::Job;
use crate::judge::Judgement;
use crate::report::{CellResult, Phase};
use crate::sys::{At, FsError, fs, interrupt};

/// In MiB.
const MAX_FILE: u64 = 256;

/// They differ from the job's file only in their extension.
pub struct TaskFiles {
    job: PathBuf,
}

impl TaskFiles {
    pub fn new(folder: &Path, index: usize) -> Self {
        Self {
            job: folder.join(format!("{index}.job")),
        }
    }

    pub fn output(&self) -> PathBuf {
        self.job.with_extension("out")
    }

    pub fn write_job(&self, job: &Job) -> Result<(), FsError> {
        write_json(&self.job, job)
    }

    pub fn read_result(&self) -> Option<CellResult> {
        serde_json::from_slice(&fs::read(&self.result(), MAX_FILE).ok()?).ok()
    }

    fn result(&self) -> PathBuf {
        self.job.with_extension("result")
    }
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FsError> {
    let folder = path.parent().unwrap_or(path);
    fs::replace_with(path, folder, |file| Ok(serde_json::to_writer(file, value)?))
}

/// Runs the job in this file, on the GPU that Slurm gave it.
pub fn run_assigned(file: &Path) -> Result<(), HostError> {
    interrupt::catch();
    let files = TaskFiles {
        job: file.to_owned(),
    };
    let job: Job = serde_json::from_slice(&fs::read(file, MAX_FILE)?).at(file)?;
    let result = match prepare(&job) {
        Ok((host, device)) => cell::run(&job, &host, &device, &|_| {}),
        Err(error) => job.result(Judgement::machine_fault(Phase::Preflight, error)),
    };
    Ok(write_json(&files.result(), &result)?)
}

fn prepare(job: &Job) -> Result<(Host, Device), HostError> {
    let device = devices()?.swap_remove(0);
    if device.gpu.sm != job.gpu.sm {
        let problem = format!("Slurm gave an {}, not an {}", device.gpu.sm, job.gpu.sm);
        return Err(HostError::new(problem, "Correct --slurm."));
    }
    Ok((Host::prepare(&job.setup)?, device))
}
