//! A cell's folder in the results. The folder has the cell's result, its logs, and the evidence for its verdict.

use std::io::BufReader;
use std::path::Path;

use super::cache::Cache;
use crate::judge::Journal;
use crate::results::CellResult;
use crate::sys::{At, FsError, fs};

/// The folder with a copy of what the test runner and the tests wrote.
pub const TESTS: &str = "tests";
pub const JOURNAL: &str = "journal.jsonl";
const RESULT: &str = "result.json";

pub fn stored(folder: &Path) -> Option<CellResult> {
    fs::read_json(&folder.join(RESULT)).ok()
}

pub fn store(folder: &Path, result: &CellResult) -> Result<(), FsError> {
    fs::write_json(&folder.join(RESULT), result)
}

pub fn journal(folder: &Path) -> Journal {
    let path = folder.join(TESTS).join(JOURNAL);
    match fs::optional(fs::open(&path, Journal::MAX_MIB)) {
        Ok(Some(file)) => Journal::read(BufReader::new(file)),
        Ok(None) => Journal::default(),
        Err(error) => Journal::unreadable(error.cause),
    }
}

/// Copies a cell's result and logs, but not a build folder that was kept.
pub fn copy(from: &Path, to: &Path, cache: Cache<'_>) -> Result<(), FsError> {
    for part in [TESTS, ""] {
        let from = from.join(part);
        let to = to.join(part);
        let Some(entries) = fs::optional(std::fs::read_dir(&from).at(&from))? else {
            continue;
        };
        fs::create_dir(&to)?;
        let mut names: Vec<_> = entries
            .flatten()
            .filter(|it| it.file_type().is_ok_and(|it| it.is_file()))
            .collect();
        // The result is copied last, so a copy that has the result is complete.
        names.sort_by_key(|entry| entry.file_name() == RESULT);
        for entry in names {
            cache.copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
