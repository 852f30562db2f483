//! A Slurm job's own side: it reads its work from the shared folder, and leaves its results there.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::polling::Task;
use crate::execute::build::{BuildJob, ToTest};
use crate::execute::cell::{self, TakenGpu};
use crate::execute::error::HostError;
use crate::execute::gpu::{Device, devices};
use crate::execute::host::Host;
use crate::execute::job::Job;
use crate::execute::product::{Built, Product};
use crate::execute::step::{Steps, Stop};
use crate::execute::transcript::{BUILD, Transcript};
use crate::judge::Judgement;
use crate::results::{CellResult, Phase};
use crate::sys::{fs, interrupt};

#[derive(Serialize, Deserialize)]
pub enum Assignment {
    Build(BuildJob),
    Test {
        job: Box<Job>,
        /// The place of its build.
        build: usize,
    },
}

/// The folder through which the login node and the jobs talk.
pub struct Mailbox(pub PathBuf);

impl Mailbox {
    pub fn assignment(&self, task: Task) -> PathBuf {
        self.0.join(match task {
            Task::Build(place) => format!("build-{place}.job"),
            Task::Test(place) => format!("test-{place}.job"),
        })
    }

    pub fn output(&self, task: Task) -> PathBuf {
        self.assignment(task).with_extension("out")
    }

    pub fn product(&self, build: usize) -> PathBuf {
        self.assignment(Task::Build(build))
            .with_extension("product")
    }

    pub fn result(&self, place: usize) -> PathBuf {
        self.assignment(Task::Test(place)).with_extension("result")
    }

    /// If this fails, the login node finds the job gone, and points to its output.
    fn post(&self, job: &Job, result: &CellResult) {
        if let Err(error) = fs::write_json(&self.result(job.place), result) {
            eprintln!("{error}");
        }
    }

    fn post_fault(&self, job: &Job, phase: Phase, error: &HostError) {
        let judgement = if interrupt::requested() {
            Judgement::never_started()
        } else {
            Judgement::machine_fault(phase, error)
        };
        self.post(job, &job.result(judgement));
    }
}

/// Does the work in this file. A test runs on the GPU that Slurm gave it.
pub fn run_assigned(file: &Path) -> Result<(), HostError> {
    interrupt::catch();
    let mailbox = Mailbox(file.with_file_name(""));
    match fs::read_json(file)? {
        Assignment::Build(job) => build(&job, &mailbox),
        // Its build has failed, or has found an earlier result.
        Assignment::Test { job, .. } if mailbox.result(job.place).exists() => {}
        Assignment::Test { job, build } => match test(&job, &mailbox.product(build)) {
            Ok(result) => mailbox.post(&job, &result),
            Err(error) => mailbox.post_fault(&job, Phase::Preflight, &error),
        },
    }
    Ok(())
}

fn build(build: &BuildJob, mailbox: &Mailbox) {
    let refuse = |cells: &[Job], phase: Phase, error: HostError| {
        for job in cells {
            mailbox.post_fault(job, phase.clone(), &error);
        }
    };
    let host = match Host::prepare(&build.first().setup) {
        Ok(host) => host,
        Err(error) => return refuse(&build.0, Phase::Preflight, error),
    };
    let finish = |job: &Job, result| mailbox.post(job, &result);
    if let Some(ToTest { built, cells }) = build.run(&host, &|_| {}, &finish)
        && let Err(error) = send(&built, build, &host, mailbox)
    {
        refuse(&cells, Phase::Report, error);
    }
    host.trim_cache();
}

fn send(built: &Built, build: &BuildJob, host: &Host, mailbox: &Mailbox) -> Result<(), HostError> {
    let job = build.first();
    let transcript = Transcript::at(&built.product.folder, BUILD);
    let mut steps = Steps::new(
        host,
        transcript,
        String::new(),
        job.options.timeout.0,
        &|_| {},
    );
    match built.send(job, &mut steps) {
        Ok(()) => Ok(fs::write_json(
            &mailbox.product(build.place()),
            &built.product,
        )?),
        Err(Stop::Machine(error)) => Err(error),
        Err(Stop::Step) => {
            let why = steps
                .taken
                .pop()
                .map(|step| step.fault())
                .unwrap_or_default();
            Err(HostError::plain(format!("cannot pack the build: {why}")))
        }
    }
}

fn test(job: &Job, product: &Path) -> Result<CellResult, HostError> {
    let since = Instant::now();
    let product: Product = fs::read_json(product)?;
    let device = &assigned_device(job)?;
    let host = Host::prepare(&job.setup)?;
    let result = cell::test(job, &host, &product, &TakenGpu { device, since }, &|_| {});
    host.trim_cache();
    Ok(result)
}

fn assigned_device(job: &Job) -> Result<Device, HostError> {
    let device = devices()?.swap_remove(0);
    match &job.gpu {
        Some(wanted) if wanted.sm != device.gpu.sm => {
            let problem = format!("Slurm gave an {}, not an {}", device.gpu.sm, wanted.sm);
            Err(HostError::new(problem, "Correct --slurm."))
        }
        _ => Ok(device),
    }
}
