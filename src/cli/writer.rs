//! The options and the output that `bump`, `drop` and `accept` share.

use itertools::join;

use super::generate::{RevisionArgs, open_for_writing};
use super::network::Batch;
use super::{CommandError, CommandResult, Context, remarks};
use crate::git::Repo;
use crate::project::{Bumped, Writer};

/// The options that say how a command records a changed lock.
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

impl WriteArgs {
    pub fn open(&self, context: &Context) -> Result<Writer, CommandError> {
        let (workspace, state) = open_for_writing(context)?;
        let mut writer = Writer::new(workspace, state, self.revisions.rules());
        if self.commit {
            let repo = Repo::open(&context.root)?;
            repo.ready_to_commit()?;
            let sign_off = self.signoff.then(|| repo.sign_off()).transpose()?;
            writer.commit_to(repo, Vec::from_iter(sign_off));
        }
        Ok(writer)
    }
}

fn summary(bumped: &Bumped) -> String {
    let mut parts = Vec::new();
    if !bumped.added.is_empty() {
        parts.push(format!("add {}", join(&bumped.added, ", ")));
    }
    if !bumped.dropped.is_empty() {
        parts.push(format!("drop {}", join(&bumped.dropped, ", ")));
    }
    if !parts.is_empty() {
        parts.join(", ")
    } else if bumped.changed {
        "lock updated".to_owned()
    } else if let Some(obstacle) = &bumped.not_followed {
        remarks::not_followed(obstacle)
    } else {
        remarks::nothing_new(&bumped.passed_over).to_owned()
    }
}

fn lines(bumped: &Bumped) -> String {
    let mut text = format!("{}: {}", bumped.package, summary(bumped));
    text += &remarks::lines(&bumped.passed_over, &bumped.notes);
    for commit in &bumped.commits {
        text += &format!("\n  commit {:.12} {}", commit.id, commit.summary);
    }
    text
}

pub fn finish(context: &Context, batch: &Batch<Bumped>) -> CommandResult {
    context
        .console
        .result(batch, || join(batch.packages.iter().map(lines), "\n"))?;
    Ok(batch.exit())
}
