//! Prepares this machine for a run: finds the container engine, gets the run's image, and unpacks ::gentoo.

use std::io::Write;

use super::engine::root_folder_id;
use super::error::HostError;
use super::host::{Host, check_tree};
use super::images::{self, Source};
use super::setup::{EngineKind, Setup};
use super::work_dir::WorkDir;
use crate::results::visible;

/// Prints a line of progress. Only `plan`, `doctor` and Slurm jobs print here, because `pin` has already pulled the
/// images for a run on this machine.
fn say(line: String) {
    let _ = writeln!(std::io::stderr(), "{}", visible(&line));
}

impl Host {
    pub fn prepare(setup: &Setup) -> Result<Self, HostError> {
        let engine = EngineKind::choose(setup)?;
        setup.tree.as_deref().map(check_tree).transpose()?;
        let choice = images::choose(setup, engine, &say)?;
        if setup.pin.is_none() {
            let warning = |failure: &HostError| format!("warning: {}", failure.problem);
            choice.failures.iter().map(warning).for_each(say);
        }

        let source = Source::of_image(setup, engine, &say);
        let (image_id, image_folder) = match source.zip(choice.image.as_ref()) {
            Some((source, wanted)) => {
                let image = source.exactly(wanted)?;
                let folder = image.by_digest.is_some().then(|| source.folder(&image));
                (image.id, folder.transpose()?)
            }
            None => (root_folder_id(&setup.image)?, None),
        };
        let mut host = Self::with_image(setup.clone(), engine, image_id)?;
        host.image_folder = image_folder;
        if let Some(wanted) = &choice.tree {
            let source = Source::of_tree(setup, engine, &say)?;
            let image = source.exactly(wanted)?;
            let folder = source.folder(&image)?;
            host.setup.tree = Some(images::unpacked(&source, &image, &folder)?);
            host.tree_folder = Some(folder);
        }
        host.choice = choice;
        WorkDir::reap(&setup.cache, host.remover())?;
        images::sweep(&setup.cache);
        Ok(host)
    }
}
