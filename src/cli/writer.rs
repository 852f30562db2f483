//! What `bump` and `drop` share: writing a lock, committing it, and saying what was done.

use itertools::join;
use serde::Serialize;

use super::generate::{RevisionArgs, open_for_writing};
use super::network::Batch;
use super::{CommandError, CommandResult, Context, remarks};
use crate::bump::{Committed, Committer, PassedOver, Proposal, Workspace};
use crate::gentoo::{PackageName, Version};
use crate::git::{Repo, Snapshot};
use crate::lock::{Lock, Locks};
use crate::overlay::{State, Update};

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
    passed_over: Vec<PassedOver>,
    notes: Vec<String>,
    commits: Vec<Committed>,
}

pub struct Writer<'a> {
    pub workspace: Workspace,
    /// The locks as they were at the start.
    before: Locks,
    /// Locks that go with every write, because the overlay cannot be rendered without them.
    mended: Locks,
    /// What came of writing the workspace as it is now. A lock with no change needs no other write.
    written: Option<Result<Update, CommandError>>,
    state: State,
    repo: Option<Repo>,
    trailers: Vec<String>,
    args: &'a WriteArgs,
}

impl WriteArgs {
    pub fn open(&self, context: &Context) -> Result<Writer<'_>, CommandError> {
        let (workspace, state) = open_for_writing(context)?;
        let repo = self.commit.then(|| Repo::open(&context.root)).transpose()?;
        repo.as_ref().map(Repo::ready_to_commit).transpose()?;
        let signing = repo.as_ref().filter(|_| self.signoff);
        Ok(Writer {
            trailers: Vec::from_iter(signing.map(Repo::sign_off).transpose()?),
            before: workspace.locks.clone(),
            mended: Locks::new(),
            written: None,
            workspace,
            state,
            repo,
            args: self,
        })
    }
}

impl Writer<'_> {
    /// HEAD, if this run commits.
    pub fn head(&self) -> Option<Snapshot<'_>> {
        self.repo.as_ref()?.head()
    }

    pub fn mend(&mut self, owner: &PackageName, proposal: &Proposal) -> Result<(), CommandError> {
        self.workspace
            .add_provisional_rows(&self.state, &proposal.provisional)?;
        self.mended.insert(owner.clone(), proposal.lock.clone());
        Ok(())
    }

    /// Its spec may be gone already.
    pub fn remove(&mut self, name: &PackageName) -> Result<Bumped, CommandError> {
        let file = self.workspace.project.packages.get(name);
        let lock = file.map(|file| &self.before[file.lock_owner()]);
        let dropped = lock
            .iter()
            .flat_map(|lock| lock.versions())
            .cloned()
            .collect();
        let update = self
            .workspace
            .remove(&self.state, name, self.args.revisions.rules())?;
        let commit = self
            .committer(&update)
            .map(|it| it.removal(name))
            .transpose()?;
        Ok(Bumped {
            package: name.clone(),
            added: Vec::new(),
            dropped,
            changed: true,
            passed_over: Vec::new(),
            notes: vec!["its spec is removed too".to_owned()],
            commits: Vec::from_iter(commit),
        })
    }

    pub fn write(
        &mut self,
        owner: &PackageName,
        proposal: Proposal,
    ) -> Result<Bumped, CommandError> {
        let old = &self.before[owner];
        let mut bumped = Bumped {
            package: owner.clone(),
            added: proposal.lock.beyond(old),
            dropped: old.beyond(&proposal.lock),
            changed: proposal.lock != *old,
            passed_over: proposal.passed_over,
            notes: proposal.notes,
            commits: Vec::new(),
        };
        self.workspace
            .add_provisional_rows(&self.state, &proposal.provisional)?;
        self.write_lock(owner, proposal.lock)?;
        if let Some(Ok(update)) = &self.written
            && let Some(committer) = self.committer(update)
        {
            bumped.commits.extend(committer.lock(owner)?);
        }
        Ok(bumped)
    }

    fn write_lock(&mut self, owner: &PackageName, lock: Lock) -> Result<(), CommandError> {
        let is_unchanged = lock == self.workspace.locks[owner];
        if let Some(written) = self.written.as_ref().filter(|_| is_unchanged) {
            return written.as_ref().map(drop).map_err(CommandError::clone);
        }
        let mut changes = self.mended.clone();
        changes.insert(owner.clone(), lock);
        match self
            .workspace
            .write(&self.state, changes, self.args.revisions.rules())
        {
            Ok(update) => {
                self.mended.clear();
                self.written = Some(Ok(update));
                Ok(())
            }
            Err(error) => {
                let failure = CommandError::from(error);
                self.written = is_unchanged.then(|| Err(failure.clone()));
                Err(failure)
            }
        }
    }

    fn committer<'a>(&'a self, update: &'a Update) -> Option<Committer<'a>> {
        Some(Committer {
            workspace: &self.workspace,
            update,
            repo: self.repo.as_ref()?,
            state: &self.state,
            trailers: &self.trailers,
        })
    }
}

impl Bumped {
    fn summary(&self) -> String {
        let changes = [("add", &self.added), ("drop", &self.dropped)];
        let changes = changes.iter().filter(|(_, versions)| !versions.is_empty());
        match join(
            changes.map(|(verb, versions)| format!("{verb} {}", join(*versions, ", "))),
            ", ",
        ) {
            summary if !summary.is_empty() => summary,
            _ if self.changed => "lock updated".to_owned(),
            _ => remarks::nothing_new(&self.passed_over).to_owned(),
        }
    }

    fn lines(&self) -> String {
        let commits = self
            .commits
            .iter()
            .map(|commit| format!("\n  commit {:.12} {}", commit.id, commit.summary));
        let remarks = remarks::lines(&self.passed_over, &self.notes);
        format!(
            "{}: {}{remarks}{}",
            self.package,
            self.summary(),
            join(commits, "")
        )
    }
}

pub fn finish(context: &Context, batch: &Batch<Bumped>) -> CommandResult {
    context.console.result(batch, || {
        join(batch.packages.iter().map(Bumped::lines), "\n")
    })?;
    Ok(batch.exit())
}
