//! `nvoverlay verify`.

use std::collections::BTreeMap;

use itertools::join;
use serde::Serialize;

use super::network::{Batch, Distdir, Network, lock_owners};
use super::{CommandError, CommandResult, Context};
use crate::bump::{BumpError, Workspace};
use crate::fetch::{FetchError, Wanted};
use crate::gentoo::{DistName, PackageName};

/// Download the distfiles again, and compare them with the locks. They are not kept
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nvoverlay verify sci-ml/cudnn-frontend")]
pub struct Args {
    /// The default is every package, which for the built-in ones is over 100 GB
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    #[command(flatten)]
    distdir: Distdir,
    #[command(flatten)]
    network: Network,
}

#[derive(Serialize)]
struct Verified<'a> {
    package: &'a PackageName,
    file: &'a DistName,
}

fn explain(error: FetchError) -> CommandError {
    match error {
        FetchError::Mismatch { name, conflict, .. } => BumpError::Changed {
            name: name.to_string(),
            conflict,
        }
        .into(),
        error => error.into(),
    }
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let Workspace { project, locks } = &Workspace::load(&context.root)?;
        let client = self.network.client(context)?;
        let owners = lock_owners(project, &self.packages)?;
        let mut batch = Batch::new();
        for package in &owners {
            let files = locks[package]
                .files()
                .map(|file| (&file.name, (file, file.digests.keys().copied().collect())));
            let files: BTreeMap<_, _> = files.collect();
            let wanted = files.values().map(|(file, hashes)| Wanted {
                name: &file.name,
                url: &file.url,
                by_hand: file.role.is_fetch_restricted(),
                expected: Some(file.entry()),
                hashes,
                fresh: true,
                keep: false,
                inspect: false,
            });
            let results = self
                .distdir
                .downloader(&client, context)
                .fetch_all(&wanted.collect::<Vec<_>>());
            for (file, result) in files.keys().zip(results) {
                batch.record(
                    context,
                    package,
                    result.map(|_| Verified { package, file }).map_err(explain),
                );
            }
        }
        context.console.result(&batch, || {
            join(
                batch
                    .packages
                    .iter()
                    .map(|it| format!("{}: {} matches", it.package, it.file)),
                "\n",
            )
        })?;
        Ok(batch.exit())
    }
}
