//! Fetches the sources for a step in advance, because a container that builds from source has no network.

use std::path::PathBuf;

use super::distdir;
use super::portage::JobFiles;
use super::setup::Setup;
use super::step::{Container, StepKind, Steps, Stop};
use crate::plan::{Download, Member};

/// Checks whether the distfile is already downloaded. Only the size is compared, because Portage checks the digests
/// when it builds.
pub fn is_at_hand(setup: &Setup, file: &Download) -> bool {
    let found = setup.distdir.join(&file.name).metadata();
    found.is_ok_and(|found| found.len() == file.size)
}

pub fn fetch<'a>(
    steps: &mut Steps<'_>,
    files: &JobFiles,
    layers: &[PathBuf],
    members: impl IntoIterator<Item = &'a Member>,
) -> Result<(), Stop> {
    let setup = &steps.host.setup;
    let mut fetches = Vec::new();
    let mut downloads = Vec::new();
    for Member { merge, .. } in members {
        if merge.is_live || !merge.distfiles.iter().all(|file| is_at_hand(setup, file)) {
            // git-r3 clones into DISTDIR while it unpacks, and from there when it is offline.
            let phase = if merge.is_live { "unpack" } else { "fetch" };
            fetches.push(format!("{phase} {} {}", merge.atom(), merge.path));
            downloads.extend(&merge.distfiles);
        }
    }
    if !fetches.is_empty() {
        let files = files.clone().with_proxy().set_list("fetches", &fetches);
        steps.run(Container {
            network: true,
            ..Container::new(StepKind::Fetch, files, layers)
        })?;
    }
    for file in downloads {
        // If the file cannot be moved, this user's builds can still use it.
        let _ = distdir::share(&setup.distdir, &file.name);
    }
    Ok(())
}
