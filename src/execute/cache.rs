//! How long binary packages and results are kept.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::work_dir::remove_tree;

/// Entries that no run has used for this long are removed.
const UNUSED: Duration = Duration::from_secs(7 * 86_400);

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
