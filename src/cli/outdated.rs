//! `nvoverlay outdated`.

use itertools::join;
use rayon::prelude::*;

use super::console::{NOTABLE, paint};
use super::network::{Batch, Network, lock_owners};
use super::{CommandResult, Context, Exit, remarks};
use crate::bump::{self, PackageStatus};
use crate::project::Workspace;

/// Compare the locked versions with upstream's. Exits with 1 if there is something to bump
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nvoverlay outdated\n  nvoverlay outdated cudnn --json")]
pub struct Args {
    /// The default is every package
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    #[command(flatten)]
    network: Network,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let Workspace { project, locks } = &Workspace::load(&context.root)?;
        let client = self.network.client(context)?;
        let owners = lock_owners(project, &self.packages)?;
        let statuses = owners
            .par_iter()
            .map(|name| bump::status(project, &project.packages[name], &locks[name], &client));
        let mut batch = Batch::new();
        for (name, status) in owners.iter().zip(statuses.collect::<Vec<_>>()) {
            batch.record(context, name, status);
        }

        let width = owners.iter().map(|name| name.len()).max().unwrap_or(0);
        let line = |status: &PackageStatus| {
            let state = if status.newer.is_empty() {
                remarks::nothing_new(&status.passed_over).to_owned()
            } else {
                paint(NOTABLE, format!("-> {}", join(&status.newer, ", ")))
            };
            let newest = status
                .locked
                .last()
                .map_or("none".to_owned(), ToString::to_string);
            let remarks = remarks::lines(&status.passed_over, &status.notes);
            format!("{:width$}  {newest:12} {state}{remarks}", status.package)
        };
        context
            .console
            .result(&batch, || join(batch.packages.iter().map(line), "\n"))?;
        let behind = batch.packages.iter().any(|status| !status.newer.is_empty());
        Ok(batch
            .exit()
            .max(if behind { Exit::Finding } else { Exit::Fine }))
    }
}
