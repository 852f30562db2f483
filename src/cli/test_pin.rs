//! Makes a whole run of `test` use the same container image and the same ::gentoo repository.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::console::Console;
use crate::execute::{self, Fleet, HostError, Setup};
use crate::results::visible;
use crate::sys::{At, FsError, fs};

pub struct PinnedRun {
    pub setup: Setup,
    folder: PathBuf,
    /// The number of failed pulls that were already shown.
    shown: usize,
    _scratch: TempDir,
}

impl PinnedRun {
    pub fn new(
        setup: Setup,
        fleet: &Fleet,
        results: &Path,
        console: &Console,
    ) -> Result<Self, FsError> {
        let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
        let folder = match fleet {
            Fleet::Slurm(..) => execute::new_pin_folder(results),
            _ => scratch.path().to_owned(),
        };
        let say = |line: String| console.progress(visible(&line));
        let (setup, failures) = execute::pin(setup, fleet, &folder, &say);
        warn(&failures, console);
        Ok(Self {
            setup,
            folder,
            shown: failures.len(),
            _scratch: scratch,
        })
    }

    /// Shows the pulls that failed on a node, and removes the files in which earlier runs recorded their images.
    pub fn finish(&self, results: &Path, console: &Console) {
        let failures = execute::failed_pulls(&self.setup);
        warn(failures.get(self.shown..).unwrap_or_default(), console);
        let runs = std::fs::read_dir(execute::pin_folders(results)).into_iter();
        for run in runs.flatten().flatten().map(|it| it.path()) {
            let is_a_runs = run
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit));
            if is_a_runs && run != self.folder {
                let _ = fs::remove_dir(&run);
            }
        }
    }
}

fn warn(failures: &[HostError], console: &Console) {
    for failure in failures {
        console.progress(format_args!("warning: {}", visible(&failure.to_string())));
    }
}
