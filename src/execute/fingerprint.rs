//! Identifies the contents of a folder that is too large to read.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::Digest as _;

use crate::gentoo::Digest;

/// Returns a digest of the names, sizes, modes and modification times of the files. Like make and rsync, it does not
/// read their contents.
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
