//! Slurm's commands, for the jobs of one results folder.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::cuda::Gpu;
use crate::execute::error::HostError;
use crate::execute::setup::RunOptions;
use crate::execute::variables;
use crate::gentoo::{Digest, Name};
use crate::sys::At;
use crate::sys::child::{self, shell_line};
use crate::text_type::Invalid;

/// How long cancelled jobs get to write their results, and how long squeue may keep failing.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// A job also starts containers, and stores and moves layers, which its own time limit does not count.
const SPARE_TIME: Duration = Duration::from_secs(30 * 60);

/// `[TYPE=]SM[,DRIVER]`: a GRES type, and what to plan for. The login node has no GPU to ask.
#[derive(Debug, Clone)]
pub struct SlurmGpu {
    gres_type: Option<Name>,
    pub gpu: Gpu,
}

impl FromStr for SlurmGpu {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, gpu) = text
            .split_once('=')
            .map_or((None, text), |(name, gpu)| (Some(name), gpu));
        let (sm, driver) = gpu
            .split_once(',')
            .map_or((gpu, None), |(sm, driver)| (sm, Some(driver)));
        let help = "write it like 90, h100=90 or h100=90,580.95.05";
        Ok(Self {
            gres_type: name.map(str::parse).transpose()?,
            gpu: Gpu {
                sm: sm
                    .parse()
                    .map_err(|_| Invalid::new(text, "a type of GPU", help))?,
                driver: driver.map(str::parse).transpose()?,
            },
        })
    }
}

/// The user's own arguments for sbatch.
#[derive(Clone)]
pub struct SbatchArguments {
    pub all: Vec<String>,
    /// These follow the others.
    pub builds: Vec<String>,
}

pub enum Need<'a> {
    Build,
    Test {
        gpu: &'a SlurmGpu,
        /// The id of its build's job.
        after: &'a str,
    },
}

impl Need<'_> {
    fn processors(&self) -> u32 {
        match self {
            Self::Build => 8,
            Self::Test { .. } => 4,
        }
    }

    fn memory(&self) -> &'static str {
        match self {
            Self::Build => "32G",
            Self::Test { .. } => "16G",
        }
    }

    fn conditions(&self) -> Vec<String> {
        let Self::Test { gpu, after } = self else {
            return Vec::new();
        };
        let kind = gpu.gres_type.as_ref().map(|name| format!(":{name}"));
        vec![
            format!("--gres=gpu{}:1", kind.unwrap_or_default()),
            format!("--dependency=afterok:{after}"),
            "--kill-on-invalid-dep=yes".to_owned(),
        ]
    }
}

pub struct Queued {
    pub state: String,
    pub reason: String,
}

pub struct SlurmClient {
    /// It ties jobs to the results folder, so that those of a killed run can be found.
    job_name: String,
    arguments: SbatchArguments,
}

impl SlurmClient {
    pub fn new(results: &Path, arguments: SbatchArguments) -> Self {
        let digest = Digest::sha256(results.as_os_str().as_encoded_bytes());
        Self {
            job_name: format!("nvoverlay-{digest:.12}"),
            arguments,
        }
    }

    /// Gives the job's id. Its output goes beside `assignment`.
    pub fn submit(
        &self,
        assignment: &Path,
        need: &Need<'_>,
        options: &RunOptions,
    ) -> Result<String, HostError> {
        let program = std::env::current_exe().at("nvoverlay")?;
        let words = [program.as_path(), "run-job".as_ref(), assignment];
        let script = format!("exec {}", shell_line(words.map(Path::to_string_lossy)));
        let mut sbatch = Command::new("sbatch");
        sbatch.envs(variables::environment(&options.env));
        sbatch.args(self.resources(need, options.timeout.0));
        sbatch.args(["--parsable", "--no-requeue"]);
        sbatch.args(["--job-name", &self.job_name, "--wrap", &script]);
        // Only the file's name, since sbatch reads a % in it.
        let output = assignment.with_extension("out");
        sbatch.arg("--chdir").arg(assignment.with_file_name(""));
        sbatch.arg("--output").args(output.file_name());

        let remedy = "Ask for what the cluster has with --sbatch, such as --sbatch=--cpus-per-task=2 --sbatch=--mem=8G.";
        let answer = child::output(&mut sbatch).map_err(|error| HostError::new(error, remedy))?;
        // On a federation the id is followed by the cluster's name.
        let id = answer.trim().split(';').next();
        Ok(id.unwrap_or_default().to_owned())
    }

    /// Of two settings, sbatch takes the later: the user's override the defaults, and not the GPU or the dependency.
    fn resources(&self, need: &Need<'_>, limit: Duration) -> Vec<String> {
        let mut users = self.arguments.all.clone();
        if let Need::Build = need {
            users.extend(self.arguments.builds.clone());
        }
        let minutes = (limit + SPARE_TIME).as_secs().div_ceil(60);
        let mut defaults = vec![
            format!("--cpus-per-task={}", need.processors()),
            format!("--time={minutes}"),
        ];
        // sbatch refuses --mem beside --mem-per-cpu.
        if !users.iter().any(|argument| argument.starts_with("--mem")) {
            defaults.push(format!("--mem={}", need.memory()));
        }
        [defaults, users, need.conditions()].concat()
    }

    /// By job id.
    pub fn queue(&self) -> Result<HashMap<String, Queued>, HostError> {
        let mut squeue = Command::new("squeue");
        squeue.args(["--me", "--noheader", "--format=%i %T %r"]);
        let table = child::output(squeue.args(["--name", &self.job_name]))?;
        let row = |line: &str| {
            let (id, rest) = line.split_once(' ')?;
            let (state, reason) = rest.split_once(' ')?;
            let state = state.to_lowercase();
            let reason = reason.to_owned();
            Some((id.to_owned(), Queued { state, reason }))
        };
        Ok(table.lines().filter_map(row).collect())
    }

    /// The jobs may have ended already.
    pub fn cancel(&self, ids: &[String]) {
        if !ids.is_empty() {
            let _ = child::output(Command::new("scancel").arg("--quiet").args(ids));
        }
    }

    /// Returns once the jobs have ended, and with that have removed their containers.
    pub fn empty_queue(&self) -> Result<(), HostError> {
        let started = Instant::now();
        let mut pause = Duration::from_secs(1);
        let user = rustix::process::getuid().as_raw().to_string();
        while !self.queue()?.is_empty() && started.elapsed() < PATIENCE {
            let ours = ["--user", &user, "--name", &self.job_name];
            child::output(Command::new("scancel").args(ours))?;
            std::thread::sleep(pause);
            pause *= 2;
        }
        Ok(())
    }
}
