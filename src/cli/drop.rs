//! `nvoverlay drop`.

use super::network::Batch;
use super::test_setup::SetupArgs;
use super::writer::{WriteArgs, finish};
use super::{CommandResult, Context, terms};
use crate::bump::Proposal;
use crate::follow::Depth;
use crate::results::visible;
use crate::spec::Problems;

const EXAMPLES: &str = "\
Examples:
  nvoverlay drop dev-libs/cudnn-9.14.0.64 --commit
  nvoverlay drop --all dev-util/nvbit";

/// Remove versions, or whole packages, from the overlay
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::SPEC], EXAMPLES))]
pub struct Args {
    /// The versions to remove, such as dev-libs/foo-1.2. With --all, give package names instead
    #[arg(value_name = "PKG-VERSION", required = true)]
    versions: Vec<String>,
    /// Remove each named package completely, together with its spec. Give the names without a version
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    writing: WriteArgs,
    #[command(flatten)]
    setup: SetupArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let mut writer = self.writing.open(context)?;
        let mut batch = Batch::new();
        if self.all {
            let names = self
                .versions
                .iter()
                .map(|name| writer.package_to_remove(name));
            for name in Problems::all(names)? {
                batch.record(context, &name, writer.remove(&name));
            }
        } else {
            let locks = writer.locks_without(&self.versions)?;
            let owners = Vec::from_iter(locks.keys().cloned());
            let say = |line: String| context.console.progress(visible(&line));
            let setup = |it: &_| self.setup.setup(it);
            writer.workspace.survey(&owners, Depth::Drop, setup, &say)?;
            for (owner, lock) in locks {
                let proposal = Proposal {
                    lock,
                    ..Proposal::default()
                };
                batch.record(context, &owner, writer.write(&owner, proposal));
            }
        }
        finish(context, &batch)
    }
}
