//! Writes a run into its results folder, in every format.

use std::path::Path;

use super::junit;
use super::markdown::markdown;
use super::page::{self, Neighbours};
use crate::results::Run;
use crate::sys::{FsError, fs};

pub fn write_all(run: &Run, folder: &Path, neighbours: &Neighbours<'_>) -> Result<(), FsError> {
    run.write_json(folder)?;
    fs::replace_with(&folder.join("junit.xml"), folder, |file| {
        junit::write(run, file)
    })?;
    fs::replace(&folder.join("summary.md"), folder, markdown(run))?;
    write_page(run, folder, neighbours)
}

pub fn write_page(run: &Run, folder: &Path, neighbours: &Neighbours<'_>) -> Result<(), FsError> {
    fs::replace_with(&folder.join("index.html"), folder, |file| {
        page::write_run(run, neighbours, file)
    })
}
