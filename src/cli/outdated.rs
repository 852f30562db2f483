//! `nvoverlay outdated`.

use itertools::join;

use super::console::{NOTABLE, paint};
use super::network::{Batch, Network, lock_owners};
use super::survey::survey;
use super::test_setup::SetupArgs;
use super::{CommandResult, Context, Exit, remarks, terms};
use crate::bump::{self, PackageStatus};
use crate::fetch::in_parallel;
use crate::follow::Depth;
use crate::project::Workspace;
use crate::results::visible;

/// The number of feeds that are read at once. The number is high because reading a feed is mostly waiting.
const PARALLEL_FEEDS: usize = 16;

const EXAMPLES: &str = "\
Examples:
  nvoverlay outdated
  nvoverlay outdated cudnn --json";

/// Show which packages have newer releases upstream. The exit code is 1 if there is something to bump
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::PASSED_OVER], EXAMPLES))]
pub struct Args {
    /// The packages to check [default: every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    setup: SetupArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let mut workspace = Workspace::load(&context.root)?;
        let client = self.network.client(context)?;
        let mut owners = lock_owners(&workspace.project, &self.packages)?;
        let mut batch = Batch::new();
        let say = |line: String| context.console.progress(visible(&line));
        survey(
            &mut workspace,
            &mut owners,
            Depth::Feed,
            &self.setup,
            (context, &say),
            &mut batch,
        );

        let Workspace { project, locks } = &workspace;
        let statuses = in_parallel(PARALLEL_FEEDS, &owners, |name| {
            bump::status(project, project.owner(name), &locks[name], &client)
        });
        for (name, status) in owners.iter().zip(statuses) {
            batch.record(context, name, status);
        }

        let width = owners.iter().map(|name| name.len()).max().unwrap_or(0);
        let line = |status: &PackageStatus| {
            let state = if let Some(obstacle) = &status.not_followed {
                remarks::not_followed(obstacle)
            } else if status.newer.is_empty() {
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
