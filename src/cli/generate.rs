//! `nvoverlay generate`.

use itertools::join;
use serde_json::json;

use super::{CommandError, CommandResult, Context, Exit};
use crate::lock::Locks;
use crate::overlay::{State, Update};
use crate::project::{ProjectError, Revisions, Workspace, WriteRules};
use crate::text_type::count;

/// More changes than this are only counted.
const MAX_LISTED: usize = 200;

/// Write overlay/ from the specs and their locks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nvoverlay generate --dry-run\n  nvoverlay generate --revbump")]
pub struct Args {
    /// Print the diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Overwrite files that were edited by hand, and remove a package that others depend on
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    revisions: RevisionArgs,
}

#[derive(clap::Args)]
pub struct RevisionArgs {
    /// Give a new revision to each committed ebuild that would install something else
    #[arg(long)]
    revbump: bool,
    /// Change such ebuilds in place, so that installed systems are not rebuilt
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

/// The right to change the project.
pub fn acquire_state(context: &Context) -> Result<State, CommandError> {
    // A folder that is no project must not get a state folder, so it gets the reader's error.
    if !context.root.join("specs").is_dir() {
        Workspace::load(&context.root)?;
    }
    Ok(State::acquire(&context.root)?)
}

/// The project, with the right to change it. It is read once that right is held.
pub fn open_for_writing(context: &Context) -> Result<(Workspace, State), CommandError> {
    let state = acquire_state(context)?;
    Ok((Workspace::load(&context.root)?, state))
}

/// The project, whose overlay on disk is what its specs give.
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
                "note: {name} calls {version} stable, and has no such version"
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
