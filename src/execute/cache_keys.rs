//! Where binary packages and results are cached: each under a key made of all that they depend on.

use std::path::PathBuf;

use serde_json::json;

use super::gpu::Device;
use super::host::Host;
use super::job::Job;
use crate::gentoo::Digest;

/// Portage itself tells binary packages of other versions and flags apart, but not those from another
/// eclass, patch, compiler or CUDAARCHS.
pub fn binary_packages(job: &Job, host: &Host) -> PathBuf {
    let key = json!([
        host.image_id,
        host.tree_id,
        job.build.dependencies,
        job.build.dependency_inputs,
        job.gpu.sm,
        job.options.env
    ]);
    job.setup
        .cache
        .join("packages")
        .join(format!("{:.24}", Digest::sha256(key.to_string())))
}

pub fn fingerprint(job: &Job, host: &Host, device: &Device) -> Digest {
    let options = &job.options;
    let inputs = json!([
        env!("CARGO_PKG_VERSION"),
        job.build.inputs,
        host.tree_id,
        host.engine,
        host.image_id
    ]);
    let cell = json!([
        job.build.target,
        job.build.dependencies,
        device.name,
        device.gpu
    ]);
    let how = json!([
        options.env,
        options.debug,
        options.filters,
        options.run_skipped,
        options.rules_sm,
        options.seed
    ]);
    Digest::sha256(format!("{inputs}{cell}{how}"))
}

pub fn results(job: &Job, fingerprint: &Digest) -> PathBuf {
    job.setup
        .cache
        .join("results")
        .join(format!("{fingerprint:.24}"))
}
