//! Tests one cell on one GPU, in a temporary copy of its build, and stores the result.

use std::time::Instant;

use super::cache::Cache;
use super::cache_keys;
use super::cell_folder::{self, TESTS};
use super::engine::Mount;
use super::error::HostError;
use super::gpu::Device;
use super::hiding::copy_test_files;
use super::host::Host;
use super::job::Job;
use super::portage::{JobFiles, RESULTS};
use super::product::{self, Product};
use super::progress::Progress;
use super::step::{Container, StepKind, Steps, Stop};
use super::transcript::{BUILD, TEST, Transcript};
use crate::cuda::Gpu;
use crate::gentoo::Digest;
use crate::judge::{CellVerdict, Ending, Evidence, Step, judge};
use crate::plan::Reach;
use crate::results::{CellResult, Phase};
use crate::sys::{fs, interrupt};

/// A GPU, and the time at which it was taken for this cell.
pub struct TakenGpu<'a> {
    pub device: &'a Device,
    pub since: Instant,
}

/// Tests the cell, and always returns a result. Anything that stops the cell from running is blamed on the environment.
pub fn test(
    job: &Job,
    host: &Host,
    product: &Product,
    taken: &TakenGpu<'_>,
    progress: &dyn Fn(Progress),
) -> CellResult {
    if let Some(result) = earlier(job, host, product.key(), Some(&taken.device.gpu)) {
        return result;
    }
    host.remove(&job.folder());
    let transcript = Transcript::at(&job.folder(), TEST);
    let subject = job.build.target.cpv();
    let limit = job.options.timeout.0;
    let mut steps = Steps::new(host, transcript, subject, limit, progress);
    let error = match run_tests(job, product, taken.device, &mut steps) {
        Err(Stop::Machine(error)) => Some(error),
        Ok(()) | Err(Stop::Step) => None,
    };
    let gpu_seconds = taken.since.elapsed().as_secs_f64();
    let conclusion = Conclusion {
        steps: [product.steps.clone(), steps.taken].concat(),
        error,
        compiled: Some(product.key()),
        reach: &product.reach,
        device: Some(taken.device),
        seconds: product.seconds + gpu_seconds,
        gpu_seconds: Some(gpu_seconds),
    };
    conclusion.store(job, host)
}

fn run_tests(
    job: &Job,
    product: &Product,
    device: &Device,
    steps: &mut Steps<'_>,
) -> Result<(), Stop> {
    let folder = job.folder();
    product::copy_build(&product.folder, &folder, Cache::shared(&job.setup))?;
    let layers = product.receive(job, steps)?;

    // A web server may serve the results folder, so the tests write to another folder. Secrets are hidden when the
    // files are copied.
    let scratch = steps.host.work_dir()?;
    let tests = scratch.path().join(TESTS);
    fs::create_dir(&tests)?;
    // The container decides the id of the build user, so every user must be able to write here.
    fs::set_mode(&tests, 0o777)?;
    let mut mounts = vec![Mount::writable(&tests, RESULTS)];
    mounts.extend(job.kept_work(&folder)?);
    let files = JobFiles::for_testing(job, device).set("ebuild", &product.ebuild);
    let secrets = files.secrets();
    let ran = steps.run(Container {
        mounts,
        device: Some(device),
        is_attended: job.options.shell,
        ..Container::new(StepKind::Test, files, &layers.paths())
    });
    fs::create_dir(&folder.join(TESTS))?;
    copy_test_files(&secrets, &tests, &folder.join(TESTS))?;
    ran.map(drop)
}

/// Returns the result that is already in the cell's folder, if it is still valid. Such a result comes from an
/// interrupted run, or from the cache for `--reuse`.
pub fn earlier(job: &Job, host: &Host, compiled: &Digest, gpu: Option<&Gpu>) -> Option<CellResult> {
    let mut result = cell_folder::stored(&job.folder())?;
    let timed_out = result.provenance.timed_out;
    let fingerprint = cache_keys::fingerprint(job, host, compiled, gpu, timed_out);
    if result.provenance.fingerprint != Some(fingerprint) {
        return None;
    }
    result.reused = true;
    cell_folder::store(&job.folder(), &result).ok()?;
    Some(result)
}

/// Everything that is known about a cell when it ends.
pub struct Conclusion<'a> {
    pub steps: Vec<Step>,
    /// The error that stopped a step from running at all.
    pub error: Option<HostError>,
    /// The cache key of the cell's build. The key is known once Portage has resolved the build.
    pub compiled: Option<&'a Digest>,
    pub reach: &'a Reach,
    pub device: Option<&'a Device>,
    pub seconds: f64,
    pub gpu_seconds: Option<f64>,
}

impl Conclusion<'_> {
    pub fn store(self, job: &Job, host: &Host) -> CellResult {
        let folder = job.folder();
        let is_timed_out = |step: &Step| matches!(step.ending, Ending::TimedOut(_));
        let has_timed_out = self.steps.iter().any(is_timed_out);
        let mut result = job.result(match self.error {
            Some(_) if interrupt::requested() => CellVerdict::never_started(),
            Some(error) => CellVerdict::machine_fault(Phase::Start, error),
            None => judge(Evidence {
                subject: job.subject(),
                steps: self.steps,
                journal: cell_folder::journal(&folder),
            }),
        });
        result.seconds = self.seconds;
        result.gpu_seconds = self.gpu_seconds;
        let logs = [BUILD, TEST].map(|name| Transcript::at(&folder, name).log);
        let logs = logs.iter().filter(|log| log.exists());
        result.logs = logs
            .filter_map(|log| Some(log.strip_prefix(&job.results).ok()?.display().to_string()))
            .collect();

        let gpu = self.device.map(|device| &device.gpu).or(job.gpu.as_ref());
        for (package, version) in &self.reach.versions {
            if *package != job.cell.package {
                let known = result.cell.dependencies.entry(package.clone());
                known.or_insert_with(|| version.clone());
            }
        }
        let compiled = self.compiled.filter(|_| result.is_conclusive());
        let provenance = &mut result.provenance;
        if !self.reach.indirect.is_empty() {
            provenance.indirect = self.reach.indirect.clone();
        }
        provenance.timed_out = has_timed_out;
        provenance.fingerprint =
            compiled.map(|key| cache_keys::fingerprint(job, host, key, gpu, has_timed_out));
        provenance.engine = host.engine.to_string();
        provenance.image_id = Some(host.image_id.clone());
        provenance.gpu_name = self.device.map(|device| device.name.clone());
        provenance.driver = gpu.and_then(|gpu| gpu.driver.clone());

        match cell_folder::store(&folder, &result) {
            Ok(()) => result,
            Err(error) => job.result(CellVerdict::machine_fault(Phase::Report, error)),
        }
    }
}
