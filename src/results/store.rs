//! Reads a results folder, merges several of them, and writes `results.json`.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::run::Run;
use crate::plan::CellId;
use crate::sys::{At, FsError, fs};

pub const RESULTS: &str = "results.json";
/// The size limit is in MiB. The results of 100,000 tests take about 10 MiB.
const MAX_SIZE: u64 = 256;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Fs(#[from] FsError),
    #[error("{} is not a results file in format {}, or needs a newer nvoverlay: {why}", path.display(), Run::FORMAT)]
    Format { path: PathBuf, why: String },
}

impl Run {
    /// Loads a run. `path` is a results folder, or the `results.json` in such a folder.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let path = if path.is_dir() {
            path.join(RESULTS)
        } else {
            path.to_owned()
        };
        let why =
            match serde_json::from_reader::<_, Self>(BufReader::new(fs::open(&path, MAX_SIZE)?)) {
                Ok(mut run) if run.format == Self::FORMAT => {
                    let results = run.cells.iter_mut().chain(&mut run.controls);
                    results.for_each(|it| it.find_inventory(path.parent().unwrap_or(&path)));
                    return Ok(run);
                }
                Ok(run) => format!("the file has format {}", run.format),
                Err(error) => error.to_string(),
            };
        Err(LoadError::Format { path, why })
    }

    /// Loads several runs as one. The paths of their logs become relative to the folder `out`.
    pub fn merge(paths: &[PathBuf], out: &Path) -> Result<Option<Self>, LoadError> {
        let mut merged = None::<Self>;
        for path in paths {
            let mut run = Self::load(path)?;
            let folder = std::path::absolute(
                if path.is_dir() {
                    path
                } else {
                    path.parent().unwrap_or(path)
                }
                .join("."),
            )
            .at(path)?;
            let way =
                pathdiff::diff_paths(folder.canonicalize().at(path)?, out.canonicalize().at(out)?)
                    .unwrap_or(folder);
            let results = run.cells.iter_mut().chain(&mut run.controls);
            let held = run.night.iter_mut().flat_map(|night| &mut night.held);
            let of_holds = held
                .flat_map(|it| &mut it.failure)
                .flat_map(|it| &mut it.logs);
            for log in results.flat_map(|cell| &mut cell.logs).chain(of_holds) {
                *log = way.join(&log).to_string_lossy().into_owned();
            }
            match &mut merged {
                None => merged = Some(run),
                Some(all) => all.absorb(run),
            }
        }
        Ok(merged)
    }

    fn absorb(&mut self, mut other: Self) {
        self.night = None;
        self.forget();
        other.forget();
        self.causes.append(&mut other.causes);
        self.started = other.started.min(std::mem::take(&mut self.started));
        self.complete &= other.complete;
        self.nothing_changed &= other.nothing_changed;
        self.build_only &= other.build_only;
        self.cells.append(&mut other.cells);
        other.findings.retain(|it| !self.findings.contains(it));
        self.findings.append(&mut other.findings);
        self.controls.append(&mut other.controls);
        self.postponed.append(&mut other.postponed);
        self.excluded.extend(other.excluded);
        let mut seen = std::collections::BTreeSet::new();
        self.excluded
            .retain(|cell| seen.insert(CellId::new(cell, &cell.full_version(), None)));
    }

    /// Removes the histories, because runs with different baselines may cover different nights.
    fn forget(&mut self) {
        self.nights.clear();
        self.night_names.clear();
        self.remembered.clear();
        self.changes = Default::default();
        for result in &mut self.cells {
            result.history.clear();
            result.history_versions.clear();
            for test in result.suites.iter_mut().flat_map(|suite| &mut suite.tests) {
                test.history.clear();
            }
        }
    }

    pub fn write_json(&self, folder: &Path) -> Result<(), FsError> {
        fs::replace_with(&folder.join(RESULTS), folder, |file| {
            Ok(serde_json::to_writer(file, self)?)
        })
    }
}
