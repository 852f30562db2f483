//! Runs one cell on one GPU: preflight and fetch with the network, then the emerge without it.

use std::path::Path;
use std::time::Instant;

use super::cell_folder::{self, TESTS};
use super::error::HostError;
use super::gpu::Device;
use super::host::Host;
use super::job::Job;
use super::portage::Inputs;
use super::progress::Progress;
use super::step::Steps;
use super::work_dir::{StepKind, WorkDir, remove_tree};
use super::{cache, cache_keys};
use crate::gentoo::Digest;
use crate::judge::{Ebuild, Ending, Evidence, Judgement, judge};
use crate::report::{CellResult, Phase};
use crate::sys::fs;

/// Always gives a result: whatever keeps the cell from running is the environment's fault.
pub fn run(job: &Job, host: &Host, device: &Device, progress: &dyn Fn(Progress)) -> CellResult {
    let started = Instant::now();
    let fingerprint = cache_keys::fingerprint(job, host, device);
    if let Some(result) = earlier(job, &fingerprint) {
        return result;
    }
    let mut result = job.result(match collect_evidence(job, host, device, progress) {
        Ok(evidence) => judge(evidence),
        Err(error) => Judgement::machine_fault(Phase::Preflight, error),
    });
    result.seconds = started.elapsed().as_secs_f64();
    let logs = StepKind::ALL.into_iter().map(StepKind::log);
    result.logs = logs
        .filter(|log| job.folder().join(log).exists())
        .map(|log| format!("{}/{log}", job.relative_folder()))
        .collect();
    result.provenance.engine = host.engine.to_string();
    result.provenance.image_id = Some(host.image_id.clone());
    result.provenance.gpu_name = Some(device.name.clone());
    result.provenance.driver = device.gpu.driver.clone();
    let is_repeatable = is_repeatable(job, &result);
    result.provenance.fingerprint = is_repeatable.then(|| fingerprint.clone());

    if let Err(error) = cell_folder::store(&job.folder(), &result) {
        return job.result(Judgement::machine_fault(Phase::Report, error));
    }
    if is_repeatable {
        // A cache that cannot be written costs time, and nothing else.
        let entry = cache_keys::results(job, &fingerprint);
        remove_tree(&entry);
        let _ = cell_folder::copy(&job.folder(), &entry);
    }
    result
}

/// A server may have its file back tomorrow, and a cell that hit the time limit might finish under a longer one.
fn is_repeatable(job: &Job, result: &CellResult) -> bool {
    let failed_to_fetch = result
        .failure
        .as_ref()
        .is_some_and(|failure| failure.phase == Phase::Fetch);
    result.verdict.is_judged()
        && !failed_to_fetch
        && result.seconds < job.options.timeout.0.as_secs_f64()
}

/// The result of a night that was cut off or, on request, of any run with the same inputs.
fn earlier(job: &Job, fingerprint: &Digest) -> Option<CellResult> {
    let same = |folder: &Path| {
        cell_folder::stored(folder)
            .filter(|result| result.provenance.fingerprint.as_ref() == Some(fingerprint))
    };
    let mut result = match same(&job.folder()) {
        Some(result) => result,
        None if job.options.reuse => {
            let entry = cache_keys::results(job, fingerprint);
            let result = same(&entry)?;
            cache::mark_used(&entry);
            cell_folder::copy(&entry, &job.folder()).ok()?;
            result
        }
        None => return None,
    };
    result.reused = true;
    cell_folder::store(&job.folder(), &result).ok()?;
    Some(result)
}

fn collect_evidence(
    job: &Job,
    host: &Host,
    device: &Device,
    progress: &dyn Fn(Progress),
) -> Result<Evidence, HostError> {
    let folder = job.folder();
    remove_tree(&folder);
    let work = WorkDir::new(&job.setup.cache, host.engine)?;
    let packages = if job.options.clean {
        work.path().join("packages")
    } else {
        cache_keys::binary_packages(job, host)
    };
    cache::mark_used(&packages);
    let containers = Steps {
        host,
        setup: &job.setup,
        device,
        inputs: &Inputs::for_job(&work, job, device, packages)?,
        folder: &folder,
        started: Instant::now(),
        limit: job.options.timeout.0,
    };

    let mut steps = vec![containers.follow(StepKind::Fetch, progress)?];
    if steps[0].ending == Ending::Succeeded {
        steps.push(if job.options.shell {
            containers.attend()?
        } else {
            containers.follow(StepKind::Build, progress)?
        });
    }
    fs::set_mode(&folder.join(TESTS), 0o755)?;
    Ok(Evidence {
        subject: Ebuild {
            package: job.build.target.cpv(),
            repository: job.setup.overlay_name.clone(),
        },
        steps,
        journal: cell_folder::journal(&folder),
    })
}
