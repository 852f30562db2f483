//! `nvoverlay verify`.

use itertools::join;
use serde::Serialize;

use super::network::{Batch, Distdir, Network, lock_owners};
use super::{CommandResult, Context, terms};
use crate::gentoo::{DistName, PackageName};
use crate::project::{self, Workspace};

const EXAMPLES: &str = "\
Example:
  nvoverlay verify sci-ml/cudnn-frontend";

/// Download the distfiles again, and compare them with the digests in the locks. The downloads are not kept
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::LOCK], EXAMPLES))]
pub struct Args {
    /// The packages to verify [default: every package, which downloads over 100 GB for the built-in packages]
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

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let Workspace { project, locks } = &Workspace::load(&context.root)?;
        let client = self.network.client(context)?;
        let owners = lock_owners(project, &self.packages)?;
        let mut batch = Batch::new();
        let downloader = self.distdir.downloader(&client, context);
        if owners.iter().any(|it| project.followed.contains_key(it)) {
            context.console.progress(format_args!(
                "note: hand-written packages are not verified, because no lock lists their distfiles"
            ));
        }
        for package in owners
            .iter()
            .filter(|it| project.packages.contains_key(*it))
        {
            let upstream = &project.packages[package].base.upstream;
            for result in project::verify(upstream, &locks[package], &downloader) {
                batch.record(
                    context,
                    package,
                    result.map(|file| Verified { package, file }),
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
