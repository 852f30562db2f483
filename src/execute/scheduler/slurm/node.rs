//! The code that runs inside a Slurm job. The job reads its work from the shared folder, and writes its answer there.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::device::assigned_device;
use super::mailbox::{Letters, wait_for};
use super::questions::NodeQuestions;
use crate::execute::build::{BuildJob, ToTest};
use crate::execute::cell::{self, TakenGpu};
use crate::execute::error::HostError;
use crate::execute::host::Host;
use crate::execute::job::Job;
use crate::execute::product::{Built, Product};
use crate::execute::step::{Steps, Stop};
use crate::execute::transcript::{BUILD, Transcript};
use crate::execute::variables;
use crate::judge::CellVerdict;
use crate::results::{CellResult, Phase};
use crate::sys::{fs, interrupt};

#[derive(Serialize, Deserialize)]
pub enum Assignment {
    Build(BuildJob),
    Test(Box<(Job, Product)>),
    Examine(Box<NodeQuestions>),
}

impl Assignment {
    /// Returns the variables that the job needs. Their values must not be written to the job's file.
    pub fn environment(&self) -> Vec<(String, String)> {
        let job = match self {
            Self::Build(build) => build.first(),
            Self::Test(test) => &test.0,
            Self::Examine(_) => return Vec::new(),
        };
        variables::environment(&job.options.env).collect()
    }
}

/// The answer that a build job or a test job leaves for the login node.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub job_id: String,
    /// The results of the finished cells, keyed by the position of each cell's job.
    pub results: BTreeMap<usize, CellResult>,
    /// The output of a build, for its cells that still have to be tested.
    pub product: Option<Product>,
}

impl Answer {
    fn new(results: BTreeMap<usize, CellResult>, product: Option<Product>) -> Self {
        Self {
            job_id: std::env::var("SLURM_JOB_ID").unwrap_or_default(),
            results,
            product,
        }
    }
}

/// Does the work that this file describes. A test runs on the GPU that Slurm gave to the job. The job fails only if it
/// leaves no answer, so that the login node knows not to wait for one.
pub fn run_assigned(file: &Path) -> Result<(), HostError> {
    interrupt::catch();
    let letters = Letters::beside(file);
    wait_for(file)?;
    if !letters.claim()? {
        return Ok(());
    }
    let answer = letters.answer();
    Ok(match fs::read_json(file)? {
        Assignment::Build(job) => fs::write_json(&answer, &build(&job)),
        Assignment::Test(work) => {
            let (job, product) = &*work;
            let result = test(job, product);
            let result = result.unwrap_or_else(|error| fault(job, Phase::Preflight, &error));
            fs::write_json(&answer, &Answer::new([(job.place, result)].into(), None))
        }
        Assignment::Examine(questions) => fs::write_json(&answer, &questions.answer()),
    }?)
}

fn fault(job: &Job, phase: Phase, error: &HostError) -> CellResult {
    job.result(if interrupt::requested() {
        CellVerdict::never_started()
    } else {
        CellVerdict::machine_fault(phase, error)
    })
}

fn prepare(job: &Job) -> Result<Host, HostError> {
    wait_for(&job.setup.overlay)?;
    Host::prepare(&job.setup)
}

fn build(build: &BuildJob) -> Answer {
    let results = RefCell::new(BTreeMap::new());
    let finish = |job: &Job, result| drop(results.borrow_mut().insert(job.place, result));
    let refuse = |cells: &[Job], phase: Phase, error: HostError| {
        for job in cells {
            finish(job, fault(job, phase.clone(), &error));
        }
    };
    let mut product = None;
    match prepare(build.first()) {
        Err(error) => refuse(&build.0, Phase::Preflight, error),
        Ok(host) => {
            if let Some(ToTest { built, cells }) = build.run(&host, &|_| {}, &finish) {
                match send(&built, build.first(), &host) {
                    Ok(()) => product = Some(built.product),
                    Err(error) => refuse(&cells, Phase::Report, error),
                }
            }
            host.trim_cache();
        }
    }
    Answer::new(results.into_inner(), product)
}

fn send(built: &Built, job: &Job, host: &Host) -> Result<(), HostError> {
    let transcript = Transcript::at(&built.product.folder, BUILD);
    let limit = job.options.timeout.0;
    let mut steps = Steps::new(host, transcript, String::new(), limit, &|_| {});
    built.send(&mut steps).map_err(|stop| match stop {
        Stop::Machine(error) => error,
        Stop::Step => {
            let why = steps.taken.pop().map(|step| step.fault());
            let why = why.unwrap_or_default();
            HostError::plain(format!("cannot pack the build: {why}"))
        }
    })
}

fn test(job: &Job, product: &Product) -> Result<CellResult, HostError> {
    let since = Instant::now();
    let device = &assigned_device(job.gpu.as_ref())?;
    let host = prepare(job)?;
    for layer in &product.layers {
        wait_for(&product.parcel(layer))?;
    }
    let result = cell::test(job, &host, product, &TakenGpu { device, since }, &|_| {});
    host.trim_cache();
    Ok(result)
}
