//! `nvoverlay upgrade`.

use itertools::join;
use serde_json::json;

use super::{CommandResult, Context, Exit, terms};
use crate::overlay::State;
use crate::project::{Upgrade, Workspace};

const EXAMPLES: &str = "\
Example:
  nvoverlay upgrade && nvoverlay generate --revbump";

/// Update the project's copies of the built-in specs, schemas and compatibility table from this version of nvoverlay
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::PROJECT, terms::SPEC], EXAMPLES))]
pub struct Args {
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let root = &context.root;
        // A folder that is not a project must not get a state folder. Loading the folder gives the right error first.
        if !root.join("specs").is_dir() {
            Workspace::load(root)?;
        }
        let state = (!self.dry_run).then(|| State::acquire(root)).transpose()?;
        let upgrade = Upgrade::new(root)?;
        let actions = upgrade.actions(root);
        if let Some(state) = &state {
            upgrade.apply(root, state)?;
        }

        if let Some(why) = upgrade
            .held_back
            .as_ref()
            .filter(|_| upgrade.problems.0.is_empty())
        {
            context.console.progress(format_args!(
                "note: new packages and versions are left out, because they would cause these problems:\n{why}"
            ));
        }
        let changes = actions
            .iter()
            .map(|(path, action)| json!({ "path": path, "action": action }));
        let kept = upgrade
            .kept
            .iter()
            .map(|(path, diff)| json!({ "path": path, "diff": diff }));
        let result = json!({ "changes": Vec::from_iter(changes), "kept": Vec::from_iter(kept), "problems": upgrade.problems.0 });
        context.console.result(&result, || {
            let changed = actions
                .iter()
                .map(|(path, action)| format!("{action} {path}\n"));
            let kept = upgrade
                .kept
                .iter()
                .map(|(path, diff)| format!("keep   {path} (edited)\n{diff}"));
            format!(
                "{}{}{}",
                join(changed, ""),
                join(kept, ""),
                self.last_words(&upgrade)
            )
        })?;
        if upgrade.problems.0.is_empty() {
            return Ok(Exit::Fine);
        }
        context.console.progress(&upgrade.problems);
        Ok(Exit::Finding)
    }

    fn last_words(&self, upgrade: &Upgrade) -> &'static str {
        if self.dry_run {
            "Nothing was changed."
        } else if !upgrade.problems.0.is_empty() {
            "`nvoverlay generate` will fail until you fix the project's problems."
        } else if upgrade.changes.is_empty() {
            "There is nothing to replace."
        } else {
            "Next: nvoverlay generate --revbump"
        }
    }
}
