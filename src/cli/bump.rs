//! `nvoverlay bump`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::network::{Batch, Distdir, Network, lock_owners};
use super::writer::{WriteArgs, finish};
use super::{CommandError, CommandResult, Context, Exit};
use crate::bump::{self, Demands, Request, Workspace};
use crate::gentoo::{PackageName, Version};
use crate::lock::Locks;
use crate::upstream::Digests;

const EXAMPLES: &str = "\
Examples:
  nvoverlay bump --commit
  nvoverlay bump dev-libs/cudnn --to 9.14.0.64
  nvoverlay bump tensorrt --to 10.16.1 --digests redistrib_10.16.1.json";

/// Lock new releases, then generate
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The default is every package
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    /// Lock this version, whatever the policy says, and drop none
    #[arg(long, value_name = "VERSION", requires = "packages")]
    to: Option<Version>,
    /// Take sizes and digests from a Manifest or a redistrib JSON, as a third party's word
    #[arg(long, value_name = "FILE")]
    digests: Option<PathBuf>,
    /// Trust the new contents of this distfile or tag, which has changed since it was locked
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
    #[command(flatten)]
    writing: WriteArgs,
    #[command(flatten)]
    distdir: Distdir,
    #[command(flatten)]
    network: Network,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let mut writer = self.writing.open(context)?;
        let owners = lock_owners(&writer.workspace.project, &self.packages)?;
        if self.to.is_some() && owners.len() > 1 {
            return Err(Exit::Input.because("--to takes one package"));
        }
        self.check_accepted(&writer.workspace.locks, &owners)?;
        let client = self.network.client(context)?;
        let digests = self.digests.as_deref().map(Digests::load).transpose()?;
        let downloader = &self.distdir.downloader(&client, context);
        let request = Request {
            to: self.to.as_ref(),
            digests: digests.as_ref(),
            accept: &self.accept,
            waits_for_archives: false,
            demands: &Demands::new(&writer.workspace.project, &writer.workspace.locks),
            downloader,
        };

        let propose = |workspace: &Workspace, owner: &PackageName| {
            let Workspace { project, locks } = workspace;
            bump::propose(project, &project.packages[owner], &locks[owner], &request)
        };
        let mut early = BTreeMap::new();
        for owner in &owners {
            if !writer.workspace.fits(owner) {
                let proposal = propose(&writer.workspace, owner);
                if let Ok(proposal) = &proposal {
                    writer.mend(owner, proposal)?;
                }
                early.insert(owner, proposal);
            }
        }

        let mut batch = Batch::new();
        for owner in &owners {
            match early
                .remove(owner)
                .unwrap_or_else(|| propose(&writer.workspace, owner))
            {
                Ok(mut proposal) => {
                    let question = proposal.question.take();
                    batch.record(context, owner, writer.write(owner, proposal));
                    if let Some(question) = question {
                        batch.record(context, owner, Err(question.into()));
                    }
                }
                Err(error) => batch.record(context, owner, Err(error.into())),
            }
        }
        finish(context, &batch)
    }

    fn check_accepted(&self, locks: &Locks, owners: &[PackageName]) -> Result<(), CommandError> {
        let releases = owners.iter().flat_map(|owner| &locks[owner].releases);
        let tags = releases
            .clone()
            .filter(|release| release.commit.is_some())
            .map(|release| &*release.label);
        let known = tags.chain(
            releases
                .flat_map(|release| &release.files)
                .map(|file| &*file.name),
        );
        match self
            .accept
            .iter()
            .find(|name| !known.clone().any(|known| known == *name))
        {
            Some(name) => Err(Exit::Input.because(format!(
                "--accept {name} matches no locked distfile or git tag of these packages"
            ))),
            None => Ok(()),
        }
    }
}
