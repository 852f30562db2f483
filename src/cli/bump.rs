//! `nvoverlay bump`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::generate::{RevisionArgs, open_for_writing};
use super::network::{Batch, Distdir, Network, lock_owners};
use super::{Context, Exit, Failure, Outcome};
use crate::bump::{self, Committed, Proposal, Request, Workspace};
use crate::gentoo::{PackageName, Version};
use crate::git::Repo;
use crate::lock::Locks;
use crate::overlay::State;
use crate::text_type::join;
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

/// How `bump` and `drop` record a changed lock.
#[derive(clap::Args)]
pub struct WriteArgs {
    /// Make a commit for each package that changed
    #[arg(long)]
    commit: bool,
    /// Add a Signed-off-by line to each commit
    #[arg(short, long, requires = "commit")]
    signoff: bool,
    #[command(flatten)]
    revisions: RevisionArgs,
}

#[derive(Serialize)]
pub struct Bumped {
    package: PackageName,
    added: Vec<Version>,
    dropped: Vec<Version>,
    /// The lock changed in some way, be it only a digest.
    changed: bool,
    notes: Vec<String>,
    commits: Vec<Committed>,
}

pub struct Writer<'a> {
    pub workspace: Workspace,
    /// The locks as they were at the start.
    before: Locks,
    /// Locks that go with every write, because the overlay cannot be rendered without them.
    mended: Locks,
    state: State,
    repo: Option<Repo>,
    args: &'a WriteArgs,
}

impl WriteArgs {
    pub fn open(&self, context: &Context) -> Result<Writer<'_>, Failure> {
        let (workspace, state) = open_for_writing(context)?;
        let repo = self.commit.then(|| Repo::open(&context.root)).transpose()?;
        repo.as_ref().map(Repo::ready_to_commit).transpose()?;
        Ok(Writer {
            before: workspace.locks.clone(),
            mended: Locks::new(),
            workspace,
            state,
            repo,
            args: self,
        })
    }
}

impl Writer<'_> {
    pub fn remove(&mut self, name: &PackageName) -> Result<Bumped, Failure> {
        let owner = self.workspace.project.package(name)?.lock_owner();
        let dropped = self.before[owner].versions().cloned().collect();
        let (update, sources) =
            self.workspace
                .remove(&self.state, name, self.args.revisions.choices())?;
        let commit = |repo| {
            self.workspace.commit_removal(
                repo,
                &self.state,
                name,
                sources,
                &update,
                self.args.signoff,
            )
        };
        Ok(Bumped {
            package: name.clone(),
            added: Vec::new(),
            dropped,
            changed: true,
            notes: vec!["its spec is removed too".to_owned()],
            commits: Vec::from_iter(self.repo.as_ref().map(commit).transpose()?),
        })
    }

    pub fn write(
        &mut self,
        owner: &PackageName,
        Proposal { lock, notes }: Proposal,
    ) -> Result<Bumped, Failure> {
        let old = &self.before[owner];
        let (added, dropped, changed) = (lock.beyond(old), old.beyond(&lock), lock != *old);
        let mut changes = self.mended.clone();
        changes.insert(owner.clone(), lock);
        let update = self
            .workspace
            .write(&self.state, changes, self.args.revisions.choices())?;
        self.mended.clear();
        let commit = |repo| {
            self.workspace
                .commit(repo, &self.state, owner, &update, self.args.signoff)
        };
        let commits = self
            .repo
            .as_ref()
            .map(commit)
            .transpose()?
            .unwrap_or_default();
        Ok(Bumped {
            package: owner.clone(),
            added,
            dropped,
            changed,
            notes,
            commits,
        })
    }
}

pub fn finish(context: &Context, batch: &Batch<Bumped>) -> Outcome {
    let lines = |bumped: &Bumped| {
        let changes = [("add", &bumped.added), ("drop", &bumped.dropped)]
            .into_iter()
            .filter(|(_, versions)| !versions.is_empty());
        let summary = match join(
            changes.map(|(verb, versions)| format!("{verb} {}", join(versions, ", "))),
            ", ",
        ) {
            summary if !summary.is_empty() => summary,
            _ => if bumped.changed {
                "lock updated"
            } else {
                "up to date"
            }
            .to_owned(),
        };
        let notes = bumped.notes.iter().map(|note| format!("\n  note: {note}"));
        let commits = bumped
            .commits
            .iter()
            .map(|commit| format!("\n  commit {:.12} {}", commit.id, commit.summary));
        format!(
            "{}: {summary}{}",
            bumped.package,
            join(notes.chain(commits), "")
        )
    };
    context
        .console
        .result(batch, || join(batch.packages.iter().map(lines), "\n"))?;
    Ok(batch.exit())
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let mut writer = self.writing.open(context)?;
        let owners = lock_owners(&writer.workspace.project, &self.packages)?;
        if self.to.is_some() && owners.len() > 1 {
            return Err(Exit::Input.because("--to takes one package"));
        }
        let (client, digests) = (
            self.network.client(context)?,
            self.digests.as_deref().map(Digests::load).transpose()?,
        );
        let downloader = &self.distdir.downloader(&client, context);
        let request = Request {
            to: self.to.as_ref(),
            digests: digests.as_ref(),
            accept: &self.accept,
            downloader,
        };

        let propose = |workspace: &Workspace, owner: &PackageName| {
            let Workspace { project, locks } = workspace;
            bump::propose(project, &project.packages[owner], &locks[owner], &request)
        };
        let mut early = BTreeMap::new();
        for owner in owners.iter().filter(|owner| !writer.workspace.fits(owner)) {
            let proposal = propose(&writer.workspace, owner);
            if let Ok(Proposal { lock, .. }) = &proposal {
                writer.mended.insert(owner.clone(), lock.clone());
            }
            early.insert(owner, proposal);
        }

        let mut batch = Batch::new();
        for owner in &owners {
            let proposal = early
                .remove(owner)
                .unwrap_or_else(|| propose(&writer.workspace, owner));
            batch.record(
                context,
                owner,
                proposal
                    .map_err(Failure::from)
                    .and_then(|proposal| writer.write(owner, proposal)),
            );
        }
        finish(context, &batch)
    }
}
