//! Runs one cell on one GPU: preflight and fetch with the network, then the emerge without it.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::time::Instant;

use super::build_log::BuildLog;
use super::gpu::Device;
use super::host::Host;
use super::portage::{Inputs, set_mode};
use super::work_dir::{WorkDir, remove_tree};
use super::{Event, HostError, Job, cache, evidence};
use crate::gentoo::Digest;
use crate::report::{CellResult, Failure, Verdict};
use crate::sys::child::{self, Ending};
use crate::sys::{At, fs};

pub const RESULT: &str = "result.json";
/// In MiB.
const MAX_RESULT: u64 = 256;
/// How the CUDA runtime and driver word error 34.
const STUB_DRIVER: [&str; 3] = [
    "driver is a stub library",
    "cudaErrorStubLibrary",
    "CUDA_ERROR_STUB_LIBRARY",
];

/// The result that a cell left in its folder.
pub fn stored(folder: &Path) -> Option<CellResult> {
    serde_json::from_slice(&fs::read(&folder.join(RESULT), MAX_RESULT).ok()?).ok()
}

pub fn store(job: &Job, result: &CellResult) -> Result<(), HostError> {
    let folder = job.folder();
    fs::create_dir(&folder)?;
    Ok(fs::replace_with(&folder.join(RESULT), &folder, |file| {
        Ok(serde_json::to_writer(file, result)?)
    })?)
}

/// Always gives a result: whatever keeps the cell from running is the environment's fault.
pub fn run(job: &Job, host: &Host, device: &Device, events: &dyn Fn(Event<'_>)) -> CellResult {
    let (started, fingerprint) = (Instant::now(), cache::fingerprint(job, host, device));
    if let Some(result) = earlier(job, &fingerprint) {
        return result;
    }
    let mut result = attempt(job, host, device, events)
        .unwrap_or_else(|error| job.result(Verdict::Environment, "preflight", error));
    result.seconds = started.elapsed().as_secs_f64();
    let logs = ["fetch.log", "build.log"]
        .into_iter()
        .filter(|log| job.folder().join(log).exists());
    result.logs = logs
        .map(|log| format!("{}/{log}", job.relative_folder()))
        .collect();
    let from = &mut result.provenance;
    (from.engine, from.image_id) = (host.engine.to_string(), Some(host.image_id.clone()));
    (from.gpu_name, from.driver) = (Some(device.name.clone()), device.gpu.driver.clone());
    // A cell that hit the time limit might finish under a longer one.
    let repeatable = result.verdict.is_judged() && started.elapsed() < job.options.timeout.0;
    from.fingerprint = repeatable.then(|| fingerprint.clone());

    if let Err(error) = store(job, &result) {
        return job.result(Verdict::Environment, "report", error);
    }
    if repeatable {
        // A cache that cannot be written costs time, and nothing else.
        let entry = cache::results(job, &fingerprint);
        remove_tree(&entry);
        let _ = cache::copy_cell(&job.folder(), &entry);
    }
    result
}

/// The result of a night that was cut off or, on request, of any run with the same inputs.
fn earlier(job: &Job, fingerprint: &Digest) -> Option<CellResult> {
    let same = |folder: &Path| {
        stored(folder).filter(|result| result.provenance.fingerprint.as_ref() == Some(fingerprint))
    };
    let entry = cache::results(job, fingerprint);
    let mut result = same(&job.folder()).or_else(|| {
        let result = job.options.reuse.then(|| same(&entry))??;
        cache::mark_used(&entry);
        cache::copy_cell(&entry, &job.folder())
            .ok()
            .map(|()| result)
    })?;
    result.reused = true;
    store(job, &result).ok().map(|()| result)
}

fn attempt(
    job: &Job,
    host: &Host,
    device: &Device,
    events: &dyn Fn(Event<'_>),
) -> Result<CellResult, HostError> {
    let (folder, deadline) = (job.folder(), Instant::now() + job.options.timeout.0);
    remove_tree(&folder);
    let work = WorkDir::new(&job.setup.cache, host.engine)?;
    let packages = if job.options.clean {
        work.path().join("packages")
    } else {
        cache::binary_packages(job, host)
    };
    cache::mark_used(&packages);
    let inputs = Inputs::for_job(&work, job, device, packages)?;

    let follow = |step: &str, log: &mut BuildLog| -> Result<Ending, HostError> {
        let path = folder.join(format!("{step}.log"));
        let (mut file, mut written) = (File::create(&path).at(&path)?, Ok(()));
        let ending = child::follow(
            host.step(&job.setup, &inputs, device, step, false)?,
            deadline,
            |line| {
                written =
                    std::mem::replace(&mut written, Ok(())).and_then(|()| file.write_all(line));
                events(Event::Output(line));
                log.read(line)
                    .into_iter()
                    .for_each(|phase| events(Event::Phase(job, &phase)));
            },
        )?;
        if !matches!(ending, Ending::Exited(status) if status.code().is_some()) {
            host.engine.engine().remove(&work.container(step));
        }
        Ok(written.at(&path).map(|()| ending)?)
    };
    let mut log = BuildLog::new("preflight");
    events(Event::Phase(job, "preflight"));
    let mut ending = follow("fetch", &mut log)?;
    let notes = std::mem::take(&mut log.notes);
    if matches!(ending, Ending::Exited(status) if status.success()) {
        log = BuildLog::new("start");
        ending = if job.options.shell {
            attend(job, host, device, &inputs, &mut log)?
        } else {
            follow("build", &mut log)?
        };
    }
    set_mode(&folder.join("tests"), 0o755)?;

    let mut result = CellResult {
        notes,
        suites: evidence::suites(&folder.join("tests")),
        ..job.result(Verdict::Passed, "", "")
    };
    (result.verdict, result.failure) = judge(job, &result, ending, &log);
    Ok(result)
}

/// Builds on the user's terminal, where a failure leaves them a shell.
fn attend(
    job: &Job,
    host: &Host,
    device: &Device,
    inputs: &Inputs<'_>,
    log: &mut BuildLog,
) -> Result<Ending, HostError> {
    let status = child::attend(&mut host.step(&job.setup, inputs, device, "build", true)?)?;
    let path = job.folder().join("build.log");
    std::fs::rename(job.folder().join("tests/build.log"), &path).at(&path)?;
    for line in BufReader::new(fs::open(&path, u64::from(u32::MAX))?).split(b'\n') {
        log.read(&line.at(&path)?);
    }
    Ok(Ending::Exited(status))
}

/// The tests decide where they ran, and the emerge's exit status is the cross-check.
fn judge(
    job: &Job,
    result: &CellResult,
    ending: Ending,
    log: &BuildLog,
) -> (Verdict, Option<Failure>) {
    let in_tests = |verdict, message: String| {
        (
            verdict,
            Some(Failure {
                phase: "test".to_owned(),
                package: None,
                message,
            }),
        )
    };
    let diagnosis = match ending {
        Ending::Interrupted => {
            return (
                Verdict::Interrupted,
                Some(log.failure("the run was interrupted")),
            );
        }
        Ending::TimedOut => {
            let verdict = if log.is_before_build() {
                Verdict::Environment
            } else {
                Verdict::Failed
            };
            return (
                verdict,
                Some(log.failure(format!(
                    "the cell's time limit of {} ran out",
                    job.options.timeout
                ))),
            );
        }
        // Nothing in the container can kill its first process: that was the kernel or an operator.
        Ending::Exited(status) if status.code().is_none_or(|code| code == 137) => {
            return (
                Verdict::Environment,
                Some(log.failure("the container was killed from outside")),
            );
        }
        Ending::Exited(status) => (!status.success()).then(|| log.diagnose()),
    };

    let failed: Vec<_> = result
        .tests()
        .filter(|(_, test)| test.outcome.is_failure())
        .collect();
    let broken = result
        .suites
        .iter()
        .find_map(|suite| Some(format!("{}: {}", suite.name, suite.problem.as_ref()?)));
    let any_passed = result.tests().any(|(_, test)| test.outcome.is_pass());
    match (diagnosis, failed.first(), broken) {
        (Some((Verdict::Environment, failure)), ..) => (Verdict::Environment, Some(failure)),
        _ if failed
            .iter()
            .any(|(_, test)| STUB_DRIVER.iter().any(|words| test.message.contains(words))) =>
        {
            in_tests(
                Verdict::Environment,
                "CUDA error 34: a stub of libcuda was loaded in place of the driver".to_owned(),
            )
        }
        (_, Some((suite, test)), _) => {
            let more = if failed.len() > 1 {
                format!(", and {} more", failed.len() - 1)
            } else {
                String::new()
            };
            in_tests(
                Verdict::Failed,
                format!("{}: {}: {}{more}", suite.name, test.name, test.outcome),
            )
        }
        (_, None, Some(problem)) => in_tests(Verdict::Failed, problem),
        (Some((verdict, failure)), None, None) => (verdict, Some(failure)),
        (None, None, None) if any_passed => (Verdict::Passed, None),
        // A filter that is meant for other packages leaves this one with no tests.
        (None, None, None)
            if !job
                .build
                .target
                .flags
                .iter()
                .any(|test| test.flag.is_test())
                || result.tests().next().is_none() && !job.options.filters.is_empty() =>
        {
            (Verdict::Built, None)
        }
        (None, None, None) => in_tests(
            Verdict::Failed,
            format!("no test passed ({})", result.tally()),
        ),
    }
}
