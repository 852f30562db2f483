//! A Slurm job array for each type of GPU. Nodes share the project, the results folder and this program.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::time::{Duration, Instant};

use crate::cuda::Gpu;
use crate::execute::host::Host;
use crate::execute::{Event, HostError, Job, cell, devices};
use crate::gentoo::{Digest, Name};
use crate::report::{CellResult, Verdict};
use crate::sys::child::{self, shell_line};
use crate::sys::{At, fs, interrupt};
use crate::text_type::Invalid;

const POLL: Duration = Duration::from_secs(1);
/// Slurm's default MaxArraySize allows indices up to 1000.
const ARRAY_SIZE: usize = 1000;
/// How long cancelled jobs get to write their results, and how long squeue may keep failing.
const PATIENCE: Duration = Duration::from_secs(120);
/// A shared file system can show a file a little after its job has left the queue.
const FILE_DELAY: Duration = Duration::from_secs(5);
/// In MiB.
const MAX_FILE: u64 = 256;

/// `TYPE=SM[,DRIVER]`: a GRES type, and what to plan for. The login node has no GPU to ask.
#[derive(Debug, Clone)]
pub struct SlurmGpu {
    gres_type: Name,
    pub(super) gpu: Gpu,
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

/// Runs on a node: one job from its file, on the GPU that Slurm gave it. Leaves the result beside the file.
pub fn run_assigned(file: &Path) -> Result<(), HostError> {
    interrupt::catch();
    let job: Job = serde_json::from_slice(&fs::read(file, MAX_FILE)?).at(file)?;
    let ready = || {
        let device = devices()?.swap_remove(0);
        if device.gpu.sm != job.gpu.sm {
            return Err(HostError::new(
                format!("Slurm gave an {}, not an {}", device.gpu.sm, job.gpu.sm),
                "Correct --slurm.",
            ));
        }
        Ok((Host::prepare(&job.setup)?, device))
    };
    let result = match ready() {
        Ok((host, device)) => cell::run(&job, &host, &device, &|_| {}),
        Err(error) => job.result(Verdict::Environment, "preflight", error),
    };
    let folder = file.parent().unwrap_or(file);
    Ok(fs::replace_with(
        &file.with_extension("result"),
        folder,
        |file| Ok(serde_json::to_writer(file, &result)?),
    )?)
}

struct Task<'a> {
    job: &'a Job,
    /// Without an extension.
    file: std::path::PathBuf,
    state: String,
    gone_since: Option<Instant>,
}

pub fn run(
    gpus: &[SlurmGpu],
    arguments: &[String],
    jobs: &[Job],
    events: &(dyn Fn(Event<'_>) + Sync),
) {
    let Some(first) = jobs.first() else { return };
    // The name ties jobs to the results folder, so that those of a killed run can be found.
    let name = format!(
        "nvoverlay-{:.12}",
        Digest::sha256(first.results.as_os_str().as_encoded_bytes())
    );
    let folder = first.results.join("slurm");
    let cleared = cancel(&name).and_then(|()| Ok(fs::remove_dir(&folder)?));

    let mut by_type = BTreeMap::<_, Vec<_>>::new();
    for job in jobs {
        by_type
            .entry(
                gpus.iter()
                    .find(|kind| kind.gpu.sm == job.gpu.sm)
                    .map(|kind| &kind.gres_type),
            )
            .or_default()
            .push(job);
    }
    let mut tasks = HashMap::new();
    let arrays = by_type.iter().flat_map(|(kind, jobs)| {
        jobs.chunks(ARRAY_SIZE)
            .filter_map(move |jobs| Some(((*kind)?, jobs)))
    });
    for (number, (gres_type, jobs)) in arrays.enumerate() {
        let folder = folder.join(number.to_string());
        match cleared
            .clone()
            .and_then(|()| submit(&name, gres_type, arguments, jobs, &folder))
        {
            Ok(id) => tasks.extend(jobs.iter().enumerate().map(|(index, job)| {
                (
                    format!("{id}_{index}"),
                    Task {
                        job,
                        file: folder.join(index.to_string()),
                        state: String::new(),
                        gone_since: None,
                    },
                )
            })),
            Err(error) => {
                jobs.iter().for_each(|job| {
                    events(Event::Finished(&job.result(
                        Verdict::Environment,
                        "queue",
                        &error,
                    )));
                });
            }
        }
    }
    follow(&name, tasks, events);
}

fn submit(
    name: &str,
    gres_type: &Name,
    arguments: &[String],
    jobs: &[&Job],
    folder: &Path,
) -> Result<String, HostError> {
    for (index, job) in jobs.iter().enumerate() {
        fs::create_dir(folder)?;
        fs::replace_with(&folder.join(format!("{index}.job")), folder, |file| {
            Ok(serde_json::to_writer(file, job)?)
        })?;
    }
    let program = std::env::current_exe().at("nvoverlay")?;
    let script = format!(
        "exec {} run-job \"$SLURM_ARRAY_TASK_ID.job\"",
        shell_line([program.to_string_lossy()])
    );
    let mut sbatch = Command::new("sbatch");
    sbatch.args(arguments).args([
        "--parsable",
        "--no-requeue",
        "--output=%a.out",
        "--job-name",
        name,
        "--wrap",
        &script,
    ]);
    sbatch
        .args([
            format!("--array=0-{}", jobs.len() - 1),
            format!("--gres=gpu:{gres_type}:1"),
        ])
        .arg("--chdir")
        .arg(folder);
    // On a federation the id is followed by the cluster's name.
    Ok(child::output(&mut sbatch)?
        .trim()
        .split(';')
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// The state of each task that is still in the queue, by `job_index`.
fn queue(name: &str) -> Result<HashMap<String, String>, HostError> {
    let table = child::output(Command::new("squeue").args([
        "--me",
        "--noheader",
        "--array",
        "--format=%i %T",
        "--name",
        name,
    ]))?;
    Ok(table
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(id, state)| (id.to_owned(), state.to_lowercase()))
        .collect())
}

/// Returns once the jobs have ended, and with that have removed their containers.
fn cancel(name: &str) -> Result<(), HostError> {
    let (started, user) = (
        Instant::now(),
        rustix::process::getuid().as_raw().to_string(),
    );
    while !queue(name)?.is_empty() && started.elapsed() < PATIENCE {
        child::output(Command::new("scancel").args(["--user", &user, "--name", name]))?;
        std::thread::sleep(POLL);
    }
    Ok(())
}

fn follow(name: &str, mut tasks: HashMap<String, Task<'_>>, events: &(dyn Fn(Event<'_>) + Sync)) {
    let mut last_answer = Instant::now();
    while !tasks.is_empty() {
        std::thread::sleep(POLL);
        let interrupted = interrupt::requested();
        let states = match if interrupted {
            cancel(name).and_then(|()| queue(name))
        } else {
            queue(name)
        } {
            Err(_) if last_answer.elapsed() < PATIENCE && !interrupted => continue,
            answer => answer
                .inspect(|_| last_answer = Instant::now())
                .unwrap_or_default(),
        };
        tasks.retain(|id, task| {
            if let Some(state) = states.get(id).filter(|state| **state != task.state) {
                task.state.clone_from(state);
                events(Event::Phase(task.job, &format!("Slurm job {id} {state}")));
            }
            let gone = !states.contains_key(id)
                && task.gone_since.get_or_insert_with(Instant::now).elapsed() > FILE_DELAY;
            let lost = |why: &str| {
                let message = format!(
                    "Slurm job {id} {why}; see {}",
                    task.file.with_extension("out").display()
                );
                task.job.result(Verdict::Environment, "queue", message)
            };
            let written = fs::read(&task.file.with_extension("result"), MAX_FILE).ok();
            let result = match written
                .and_then(|json| serde_json::from_slice::<CellResult>(&json).ok())
            {
                Some(result) if result.verdict == Verdict::Interrupted && !interrupted => {
                    CellResult {
                        logs: result.logs,
                        ..lost("was pre-empted, cancelled or out of time")
                    }
                }
                Some(result) => result,
                None if gone && !interrupted => lost("was lost: it left the queue with no result"),
                None => return !interrupted,
            };
            events(Event::Finished(&result));
            false
        });
    }
}
