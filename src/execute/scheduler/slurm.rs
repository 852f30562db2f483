//! A Slurm job array for each type of GPU. Nodes share the project, the results folder and this program.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::time::{Duration, Instant};

use super::polling::{Scheduler, Update};
use super::slurm_node::TaskFiles;
use crate::cuda::Gpu;
use crate::execute::error::HostError;
use crate::execute::job::Job;
use crate::execute::progress::Progress;
use crate::gentoo::{Digest, Name};
use crate::judge::Judgement;
use crate::report::{CellResult, Phase, Verdict};
use crate::sys::child::{self, shell_line};
use crate::sys::{At, fs};
use crate::text_type::Invalid;

const POLL: Duration = Duration::from_secs(1);
/// Slurm's default MaxArraySize allows indices up to 1000.
const ARRAY_SIZE: usize = 1000;
/// How long cancelled jobs get to write their results, and how long squeue may keep failing.
const PATIENCE: Duration = Duration::from_secs(120);
/// A shared file system can show a file a little after its job has left the queue.
const FILE_DELAY: Duration = Duration::from_secs(5);

/// `TYPE=SM[,DRIVER]`: a GRES type, and what to plan for. The login node has no GPU to ask.
#[derive(Debug, Clone)]
pub struct SlurmGpu {
    gres_type: Name,
    gpu: Gpu,
}

impl FromStr for SlurmGpu {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, gpu) = text.split_once('=').ok_or_else(|| {
            Invalid::new(
                text,
                "a type of GPU",
                "write it like h100=90 or h100=90,580.95.05",
            )
        })?;
        let (sm, driver) = gpu
            .split_once(',')
            .map_or((gpu, None), |(sm, driver)| (sm, Some(driver)));
        Ok(Self {
            gres_type: name.parse()?,
            gpu: Gpu {
                sm: sm.parse()?,
                driver: driver.map(str::parse).transpose()?,
            },
        })
    }
}

pub struct Slurm {
    gpus: Vec<SlurmGpu>,
    sbatch_arguments: Vec<String>,
    /// It ties jobs to the results folder, so that those of a killed run can be found.
    job_name: String,
    folder: PathBuf,
    tasks: Vec<Task>,
    last_answer: Instant,
    is_cancelled: bool,
}

struct Task {
    /// Its place among the run's jobs.
    place: usize,
    job: Job,
    /// Slurm's `job_index`, or why it refused the array.
    id: Result<String, HostError>,
    files: TaskFiles,
    state: String,
    gone_since: Option<Instant>,
}

impl Slurm {
    pub fn new(gpus: Vec<SlurmGpu>, sbatch_arguments: Vec<String>, results: &Path) -> Self {
        let digest = Digest::sha256(results.as_os_str().as_encoded_bytes());
        Self {
            gpus,
            sbatch_arguments,
            job_name: format!("nvoverlay-{digest:.12}"),
            folder: results.join("slurm"),
            tasks: Vec::new(),
            last_answer: Instant::now(),
            is_cancelled: false,
        }
    }

    /// Gives the array's id.
    fn submit_array(
        &self,
        gres_type: &Name,
        jobs: &[(usize, &Job)],
        folder: &Path,
    ) -> Result<String, HostError> {
        for (index, (_, job)) in jobs.iter().enumerate() {
            TaskFiles::new(folder, index).write_job(job)?;
        }
        let program = std::env::current_exe().at("nvoverlay")?;
        let script = format!(
            "exec {} run-job \"$SLURM_ARRAY_TASK_ID.job\"",
            shell_line([program.to_string_lossy()])
        );
        let mut sbatch = Command::new("sbatch");
        sbatch
            .args(&self.sbatch_arguments)
            .args(["--parsable", "--no-requeue", "--output=%a.out"])
            .args(["--job-name", &self.job_name, "--wrap", &script])
            .arg(format!("--array=0-{}", jobs.len() - 1))
            .arg(format!("--gres=gpu:{gres_type}:1"))
            .arg("--chdir")
            .arg(folder);
        // On a federation the id is followed by the cluster's name.
        let answer = child::output(&mut sbatch)?;
        Ok(answer
            .trim()
            .split(';')
            .next()
            .unwrap_or_default()
            .to_owned())
    }

    /// The state of each task that is still in the queue, by `job_index`.
    fn queue(&self) -> Result<HashMap<String, String>, HostError> {
        let options = ["--me", "--noheader", "--array", "--format=%i %T"];
        let table = child::output(
            Command::new("squeue")
                .args(options)
                .args(["--name", &self.job_name]),
        )?;
        let rows = table.lines().filter_map(|line| line.split_once(' '));
        Ok(rows
            .map(|(id, state)| (id.to_owned(), state.to_lowercase()))
            .collect())
    }

    /// Returns once the jobs have ended, and with that have removed their containers.
    fn empty_queue(&self) -> Result<(), HostError> {
        let started = Instant::now();
        let user = rustix::process::getuid().as_raw().to_string();
        while !self.queue()?.is_empty() && started.elapsed() < PATIENCE {
            child::output(Command::new("scancel").args([
                "--user",
                &user,
                "--name",
                &self.job_name,
            ]))?;
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}

impl Scheduler for Slurm {
    fn gpus(&self) -> Vec<Gpu> {
        Gpu::kinds(self.gpus.iter().map(|kind| &kind.gpu))
    }

    fn submit(&mut self, jobs: &[Job]) {
        let cleared = self
            .empty_queue()
            .and_then(|()| Ok(fs::remove_dir(&self.folder)?));
        let mut waiting = Vec::from_iter(jobs.iter().enumerate());
        for kind in &self.gpus {
            let own = Vec::from_iter(waiting.extract_if(.., |(_, job)| job.gpu == kind.gpu));
            for array in own.chunks(ARRAY_SIZE) {
                let folder = self.folder.join(self.tasks.len().to_string());
                let array_id = cleared
                    .clone()
                    .and_then(|()| self.submit_array(&kind.gres_type, array, &folder));
                for (index, &(place, job)) in array.iter().enumerate() {
                    self.tasks.push(Task {
                        place,
                        job: job.clone(),
                        id: array_id.clone().map(|id| format!("{id}_{index}")),
                        files: TaskFiles::new(&folder, index),
                        state: String::new(),
                        gone_since: None,
                    });
                }
            }
        }
        self.last_answer = Instant::now();
    }

    fn poll(&mut self) -> Option<Vec<Update>> {
        if self.tasks.is_empty() {
            return None;
        }
        std::thread::sleep(POLL);
        let is_in_slurm = self.tasks.iter().any(|task| task.id.is_ok());
        let states = match self.queue() {
            Ok(states) => {
                self.last_answer = Instant::now();
                states
            }
            Err(_)
                if is_in_slurm && self.last_answer.elapsed() < PATIENCE && !self.is_cancelled =>
            {
                return Some(Vec::new());
            }
            Err(_) => HashMap::new(),
        };

        let mut updates = Vec::new();
        self.tasks.retain_mut(|task| {
            let progress = task.follow(&states);
            updates.extend(progress.map(|progress| Update::Progress(task.place, progress)));
            let result = task.result(self.is_cancelled);
            let goes_on = result.is_none() && !self.is_cancelled;
            updates.extend(result.map(|result| Update::Finished(task.place, Box::new(result))));
            goes_on
        });
        Some(updates)
    }

    fn cancel(&mut self) {
        // If Slurm does not answer, the next run cancels them.
        let _ = self.empty_queue();
        self.is_cancelled = true;
    }
}

impl Task {
    fn follow(&mut self, states: &HashMap<String, String>) -> Option<Progress> {
        let id = self.id.as_ref().ok()?;
        let Some(state) = states.get(id) else {
            self.gone_since.get_or_insert_with(Instant::now);
            return None;
        };
        if *state == self.state {
            return None;
        }
        self.state.clone_from(state);
        Some(Progress::Phase(format!("Slurm job {id} {state}")))
    }

    /// `None` while it may yet come.
    fn result(&self, is_cancelled: bool) -> Option<CellResult> {
        let fault = |message| {
            self.job
                .result(Judgement::machine_fault(Phase::Queue, message))
        };
        let id = match &self.id {
            Ok(id) => id,
            Err(refusal) => return Some(fault(refusal.to_string())),
        };
        let lost = |why| {
            fault(format!(
                "Slurm job {id} {why}; see {}",
                self.files.output().display()
            ))
        };
        let is_gone = self
            .gone_since
            .is_some_and(|since| since.elapsed() > FILE_DELAY);
        match self.files.read_result() {
            Some(result) if result.verdict == Verdict::Interrupted && !is_cancelled => {
                Some(CellResult {
                    logs: result.logs,
                    ..lost("was pre-empted, cancelled or out of time")
                })
            }
            Some(result) => Some(result),
            None if is_gone && !is_cancelled => {
                Some(lost("was lost: it left the queue with no result"))
            }
            None => None,
        }
    }
}
