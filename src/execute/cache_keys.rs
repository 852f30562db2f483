//! The cache keys that depend on this machine or on the user's options. `plan::Stack` derives the keys of layers from
//! the key that `ground` returns.

use serde_json::json;

use super::host::Host;
use super::job::Job;
use super::portage::scripts_digest;
use crate::cuda::Gpu;
use crate::gentoo::Digest;

/// These variables change how fast a package is built, but not the result.
const ONLY_SPEED: [&str; 2] = ["MAKEOPTS", "NINJAOPTS"];

fn digest(value: serde_json::Value) -> Digest {
    Digest::sha256(value.to_string())
}

/// Returns a digest of the container image and of the variables that every package is built with.
pub fn ground(job: &Job, host: &Host) -> Digest {
    let mut variables = job.options.env.clone();
    variables.retain(|name, _| !ONLY_SPEED.contains(&name.as_str()));
    digest(json!([host.image_id, variables]))
}

/// Identifies the Portage that answers a question, and the scripts that ask it.
pub fn portage(host: &Host) -> Digest {
    digest(json!([scripts_digest(), host.image_id]))
}

/// Returns the key under which Portage's resolutions of a build are cached. The key does not cover the repositories,
/// because each resolution records which parts of them it depends on.
pub fn resolution(job: &Job, host: &Host) -> Digest {
    digest(json!([
        ground(job, host),
        job.build,
        job.setup.overlay_name,
        job.setup.accept_licenses
    ]))
}

/// Returns the key of a compiled layer. The key covers our scripts, because a newer release of nvoverlay may compile in
/// another way. The layers of dependencies stay valid across releases.
pub fn compiled(stack: &Digest) -> Digest {
    digest(json!([stack, scripts_digest()]))
}

/// Returns a digest of everything that can change a cell's result. The time limit is included only for a cell that
/// reached it.
pub fn fingerprint(
    job: &Job,
    host: &Host,
    compiled: &Digest,
    gpu: Option<&Gpu>,
    timed_out: bool,
) -> Digest {
    let version = env!("CARGO_PKG_VERSION");
    let limit = timed_out.then_some(job.options.timeout);
    digest(json!([
        version,
        result(job),
        host.engine,
        compiled,
        gpu,
        limit
    ]))
}

/// Returns the key under which a cell's last result is cached. The key can be computed before any container runs, and
/// on a machine with no container engine.
pub fn result(job: &Job) -> Digest {
    let options = &job.options;
    let how = json!([
        options.env,
        options.debug,
        options.filters,
        options.run_skipped,
        options.rules_sm,
        options.seed,
        options.build_only
    ]);
    digest(json!([job.id, job.build.inputs, job.setup.image, how]))
}
