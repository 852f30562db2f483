//! A temporary copy of a project, in which changes can be tried.

use std::path::Path;

use tempfile::TempDir;

use crate::sys::Files;
use crate::sys::{At, FileEdits, FsError, fs};

/// Creates a temporary folder in `parent` that has `files` with `changes` applied.
pub fn copy(files: &Files, changes: &FileEdits, parent: &Path) -> Result<TempDir, FsError> {
    let copy = tempfile::tempdir_in(parent).at(parent)?;
    let unchanged = files
        .iter()
        .filter(|(path, _)| !changes.contains_key(*path));
    let changed = changes
        .iter()
        .filter_map(|(path, bytes)| Some((path, bytes.as_ref()?)));
    for (path, bytes) in unchanged.chain(changed) {
        fs::replace(&copy.path().join(path), copy.path(), bytes)?;
    }
    Ok(copy)
}
