//! `nvoverlay bump`.

use std::path::PathBuf;

use super::network::{Batch, Network, lock_owners};
use super::survey::survey;
use super::test_setup::SetupArgs;
use super::writer::{WriteArgs, finish};
use super::{CommandResult, Context, Exit, terms};
use crate::bump::Request;
use crate::follow::Depth;
use crate::gentoo::Version;
use crate::results::visible;
use crate::upstream::Digests;

const EXAMPLES: &str = "\
Examples:
  nvoverlay bump --commit
  nvoverlay bump dev-libs/cudnn --to 9.14.0.64
  nvoverlay bump tensorrt --to 10.16.1 --digests redistrib_10.16.1.json";

/// Add upstream's new releases to the locks, and write their ebuilds
#[derive(clap::Args)]
#[command(after_help = terms::after_help(
    &[terms::SPEC, terms::LOCK, terms::PASSED_OVER],
    EXAMPLES
))]
pub struct Args {
    /// The packages to bump [default: every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    /// Add this version, even if the spec's `releases` policy would not take it, and drop no version
    #[arg(long, value_name = "VERSION", requires = "packages")]
    to: Option<Version>,
    /// Take sizes and digests from this Manifest or NVIDIA redistrib file (a JSON list of archives). The lock marks
    /// them as third-party
    #[arg(long, value_name = "FILE")]
    digests: Option<PathBuf>,
    /// Trust the new contents of this distfile or git tag, which upstream has changed after it was locked
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
    #[command(flatten)]
    writing: WriteArgs,
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    setup: SetupArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let mut writer = self.writing.open(context)?;
        let mut owners = lock_owners(&writer.workspace.project, &self.packages)?;
        if self.to.is_some() && owners.len() > 1 {
            return Err(Exit::Input.because("--to takes one package; name only one"));
        }
        writer.workspace.check_accepted(&self.accept, &owners)?;
        let client = self.network.client(context)?;
        let digests = self.digests.as_deref().map(Digests::load).transpose()?;
        let downloader = &self.setup.distdir.downloader(&client, context);
        let request = Request {
            to: self.to.as_ref(),
            digests: digests.as_ref(),
            accept: &self.accept,
            waits_for_archives: false,
            downloader,
        };

        let mut batch = Batch::new();
        let say = |line: String| context.console.progress(visible(&line));
        let workspace = &mut writer.workspace;
        let portage = survey(
            workspace,
            &mut owners,
            Depth::Bump,
            &self.setup,
            (context, &say),
            &mut batch,
        );
        writer.bump(&owners, &request, portage.as_ref(), |owner, result| {
            batch.record(context, owner, result);
        })?;
        finish(context, &batch)
    }
}
