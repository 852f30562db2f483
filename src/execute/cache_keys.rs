//! The keys that depend on this machine or on the user's options. `plan::Stack` makes those of layers from one.

use serde_json::json;

use super::host::Host;
use super::job::Job;
use super::portage::scripts_digest;
use crate::cuda::Gpu;
use crate::gentoo::Digest;

/// They set how fast a package is built, and not what comes of it.
const ONLY_SPEED: [&str; 2] = ["MAKEOPTS", "NINJAOPTS"];

fn digest(value: serde_json::Value) -> Digest {
    Digest::sha256(value.to_string())
}

/// What every package is built on and with.
pub fn ground(job: &Job, host: &Host) -> Digest {
    let mut variables = job.options.env.clone();
    variables.retain(|name, _| !ONLY_SPEED.contains(&name.as_str()));
    digest(json!([host.image_id, variables]))
}

/// Identifies the Portage that answers a question, and the scripts that ask it.
pub fn portage(host: &Host) -> Digest {
    digest(json!([scripts_digest(), host.image_id]))
}

/// Where a build's resolutions are kept. Each says by itself which parts of the repositories it depends on.
pub fn resolution(job: &Job, host: &Host) -> Digest {
    digest(json!([
        ground(job, host),
        job.build,
        job.setup.overlay_name,
        job.setup.accept_licenses
    ]))
}

/// A newer release may compile in another way. Layers of dependencies outlast it.
pub fn compiled(stack: &Digest) -> Digest {
    digest(json!([stack, scripts_digest()]))
}

/// Returns a digest of all that can change a cell's result. The time limit matters only to a cell that reached it.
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

/// Where a cell's last result is kept. It is known before any container runs, and on a machine with none.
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
