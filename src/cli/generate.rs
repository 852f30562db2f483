//! `nvoverlay generate`.

use itertools::join;
use serde_json::json;

use super::{CommandError, CommandResult, Context, Exit, terms};
use crate::lock::Locks;
use crate::overlay::{State, Update};
use crate::project::{ProjectError, Revisions, Workspace, WriteRules};
use crate::text_type::count;

/// The output lists at most this many changed files. The total still counts all of them.
const MAX_LISTED: usize = 200;

const EXAMPLES: &str = "\
Examples:
  nvoverlay generate --dry-run
  nvoverlay generate --revbump";

/// Write overlay/ from the specs and their locks
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::SPEC, terms::LOCK], EXAMPLES))]
pub struct Args {
    /// Print the changes as a diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Overwrite generated files that were edited by hand, and remove a package even if others depend on it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    revisions: RevisionArgs,
}

#[derive(clap::Args)]
pub struct RevisionArgs {
    /// If a committed ebuild would now install something different, give it a new revision
    #[arg(long)]
    revbump: bool,
    /// If a committed ebuild would now install something different, keep its revision, so that users do not rebuild it
    #[arg(long, conflicts_with = "revbump")]
    in_place: bool,
}

impl RevisionArgs {
    pub fn rules(&self) -> WriteRules {
        let revisions = if self.revbump {
            Revisions::Bump
        } else if self.in_place {
            Revisions::InPlace
        } else {
            Revisions::Ask
        };
        WriteRules {
            revisions,
            force: false,
        }
    }
}

/// Takes the file lock that allows this process to change the project.
pub fn acquire_state(context: &Context) -> Result<State, CommandError> {
    // A folder that is not a project must not get a state folder. Loading the folder gives the right error first.
    if !context.root.join("specs").is_dir() {
        Workspace::load(&context.root)?;
    }
    Ok(State::acquire(&context.root)?)
}

/// Takes the file lock that allows changes, and only then reads the project.
pub fn open_for_writing(context: &Context) -> Result<(Workspace, State), CommandError> {
    let state = acquire_state(context)?;
    Ok((Workspace::load(&context.root)?, state))
}

/// Reads the project, and fails if the overlay on disk is out of date.
pub fn open_current(context: &Context) -> Result<(Workspace, Update), CommandError> {
    let workspace = Workspace::load(&context.root)?;
    let update = workspace.current()?;
    Ok((workspace, update))
}

pub fn listing(update: &Update) -> String {
    let lines = update.changes.iter().take(MAX_LISTED).map(|change| {
        format!(
            "{} {}{}\n",
            change.action,
            update.location.path(&change.path),
            if change.hand_edited {
                " (edited by hand)"
            } else {
                ""
            }
        )
    });
    join(lines, "")
}

pub fn note_unlocked(context: &Context, workspace: &Workspace) {
    for (name, file) in &workspace.project.packages {
        let lock = &workspace.locks[file.lock_owner()];
        for version in file
            .base
            .stable
            .values()
            .flatten()
            .filter(|it| lock.release(it).is_none())
        {
            context.console.progress(format_args!(
                "note: the spec of {name} lists {version} as stable, but the lock has no such version"
            ));
        }
    }
    for (name, _) in workspace.locks.iter().filter(|(name, lock)| {
        lock.releases.is_empty() && !workspace.project.followed.contains_key(*name)
    }) {
        let has_feed = !workspace.project.packages[name].base.upstream.is_absent();
        let version = if has_feed { "" } else { " --to VERSION" };
        context.console.progress(format_args!(
            "note: {name} has no locked release yet; run `nvoverlay bump {name}{version}`"
        ));
    }
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let rules = WriteRules {
            force: self.force,
            ..self.revisions.rules()
        };
        if self.dry_run {
            return dry_run(context, rules);
        }
        let (mut workspace, state) = open_for_writing(context)?;
        let update = workspace.write(&state, Locks::new(), rules)?;
        note_unlocked(context, &workspace);
        context
            .console
            .result(&json!({ "changes": update.changes }), || {
                match update.changes.len() {
                    0 => format!("{} is current", update.location),
                    changed => format!("{}{} changed", listing(&update), count(changed, "file")),
                }
            })?;
        Ok(Exit::Fine)
    }
}

fn dry_run(context: &Context, rules: WriteRules) -> CommandResult {
    let mut workspace = Workspace::load(&context.root)?;
    let mut update = workspace.compare(&workspace.locks)?;
    let revised = workspace.revised(&workspace.locks, &update)?;
    match rules.revisions {
        Revisions::Bump => {
            update = workspace
                .revise(&workspace.locks.clone(), &update, &revised)?
                .update;
        }
        Revisions::Ask if !revised.is_empty() => {
            context.console.progress(format_args!(
                "note: {}",
                ProjectError::NeedsRevision(revised.clone())
            ));
        }
        Revisions::Ask | Revisions::InPlace => {}
    }
    let diff = update.diff();
    context.console.result(
        &json!({ "changes": update.changes, "revised": revised, "diff": diff }),
        || diff.clone(),
    )?;
    Ok(Exit::Fine)
}
