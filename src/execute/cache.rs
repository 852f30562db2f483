//! What outlives a run: binary packages and results, each under a key made of all that they depend on.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::json;
use sha2::Digest as _;

use super::Job;
use super::gpu::Device;
use super::host::Host;
use super::work_dir::remove_tree;
use crate::gentoo::Digest;
use crate::sys::{At, FsError, fs};

/// Entries that no run has used for this long are removed.
const UNUSED: Duration = Duration::from_secs(7 * 86_400);

/// From names, sizes and times, as make and rsync judge a file.
pub fn folder_fingerprint(folder: &Path) -> Digest {
    let mut hash = sha2::Sha256::new();
    let walk = walkdir::WalkDir::new(folder)
        .same_file_system(true)
        .sort_by_file_name()
        .into_iter();
    for entry in walk
        .filter_entry(|entry| entry.file_name() != ".git")
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
    {
        let facts = entry
            .metadata()
            .map(|it| (it.size(), it.mode(), it.mtime(), it.mtime_nsec()))
            .ok();
        hash.update(format!(
            "{:?} {facts:?}\n",
            entry.path().strip_prefix(folder)
        ));
    }
    Digest::from_bytes(&hash.finalize())
}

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

/// Copies a cell's result and logs, and not what the build left.
pub fn copy_cell(from: &Path, to: &Path) -> Result<(), FsError> {
    for part in ["tests", ""] {
        let (from, to) = (from.join(part), to.join(part));
        fs::create_dir(&to)?;
        let mut names: Vec<_> = std::fs::read_dir(&from)
            .at(&from)?
            .flatten()
            .filter(|it| it.file_type().is_ok_and(|it| it.is_file()))
            .collect();
        // The result goes last, so that a copy which has it is whole.
        names.sort_by_key(|entry| entry.file_name() == super::cell::RESULT);
        for entry in names {
            std::fs::copy(entry.path(), to.join(entry.file_name())).at(entry.path())?;
        }
    }
    Ok(())
}

/// Keeps `prune` from removing this entry for a while.
pub fn mark_used(entry: &Path) {
    let _ = std::fs::File::open(entry).and_then(|folder| folder.set_modified(SystemTime::now()));
}

pub fn prune(cache: &Path) {
    let entries = ["packages", "results"]
        .into_iter()
        .flat_map(|kind| std::fs::read_dir(cache.join(kind)))
        .flatten()
        .flatten();
    for entry in entries {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > UNUSED) {
            remove_tree(&entry.path());
        }
    }
}
