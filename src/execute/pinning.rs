//! Makes a whole run use one container image and one copy of ::gentoo.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::json;

use super::choice::Choice;
use super::error::HostError;
use super::fleet::Fleet;
use super::images;
use super::pin::Pin;
use super::setup::{EngineKind, Setup};
use crate::gentoo::Digest;
use crate::sys::fs;

/// Returns the setup for every cell of the run, and the errors of failed pulls, which do not stop the run. All machines
/// of the run must be able to read `folder`. A run that is given the same folder gets the same choice.
pub fn pin(
    mut setup: Setup,
    fleet: &Fleet,
    folder: &Path,
    say: &dyn Fn(String),
) -> (Setup, Vec<HostError>) {
    let engine = EngineKind::choose(&setup);
    if matches!(engine, Ok(EngineKind::Bubblewrap)) && setup.tree.is_some() {
        return (setup, Vec::new());
    }
    let names = json!([setup.engine, setup.image, setup.tree, setup.tree_image]);
    let name = format!("images-{:.12}.json", Digest::sha256(names.to_string()));
    let mut pin = Pin {
        file: folder.join(&name),
        earlier: Choice::default(),
    };
    // A login node may have no container engine, so on a cluster the first job chooses.
    let is_cluster = matches!(fleet, Fleet::Slurm(..));
    if is_cluster {
        let last_run = setup.cache.join("images").join(name);
        if let Ok(last) = fs::read_json::<Pin>(&last_run) {
            pin.earlier = last.outcome();
        }
        // If this write fails, the only effect is that the next run may choose another image.
        let _ = fs::write_json(&last_run, &pin);
    }
    setup.pin = Some(pin);
    if let (false, Ok(engine)) = (is_cluster, engine) {
        // If no image is available at all, each cell will report that.
        let _ = images::choose(&setup, engine, say);
    }
    let failures = failed_pulls(&setup);
    (setup, failures)
}

/// Returns the errors of failed pulls, which do not stop the run. On a cluster they are known only after a job has run.
pub fn failed_pulls(setup: &Setup) -> Vec<HostError> {
    setup.choice().unwrap_or_default().failures
}

/// Returns the folder that contains each run's choice.
pub fn pin_folders(results: &Path) -> PathBuf {
    results.join("images")
}

/// Returns a folder below `results` that no other run has used, so that an earlier run's choice does not apply to this
/// run.
pub fn new_pin_folder(results: &Path) -> PathBuf {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    pin_folders(results).join(now.as_nanos().to_string())
}
