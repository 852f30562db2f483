//! `nvoverlay publish`.

use std::path::PathBuf;

use serde_json::json;

use super::generate::acquire_state;
use super::{CommandError, CommandResult, Context, Exit, terms};
use crate::gate::{self, Decision, Evidence};
use crate::git::{Advance, Repo};
use crate::plan;
use crate::project::{Snapshot, Workspace};
use crate::results::Run;
use crate::text_type::count;

pub const USUAL_BRANCH: &str = "sync";

const EXAMPLES: &str = "\
Examples:
  nvoverlay publish --require results && git push origin sync
  nvoverlay publish --require host-a --require host-b --waive nvbit-1.5.5";

/// Commit overlay/ as the root folder of the branch that Portage syncs
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::GATE], EXAMPLES))]
pub struct Args {
    /// Publish only if the test results in this folder pass the gate. Repeat the option for several folders
    #[arg(long, value_name = "RESULTS")]
    require: Vec<PathBuf>,
    /// Give these versions a waiver: publish them even if they cannot be tested. The published commit records the
    /// waiver
    #[arg(long, value_name = "ATOM", requires = "require")]
    waive: Vec<String>,
    /// The branch to publish to, which Portage syncs
    #[arg(long, default_value = USUAL_BRANCH)]
    branch: String,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let _state = acquire_state(context)?;
        let workspace = Workspace::load(&context.root)?;
        let repo = Repo::open(&context.root)?;
        let head = Snapshot::committed(workspace, &repo)?;
        let decision = self.decide(&head, &repo)?;
        if !decision.objections.is_empty() {
            return Err(Exit::Finding.because(decision));
        }

        let (folder, waived) = (head.workspace.location().folder(), &decision.waived);
        let branch = &self.branch;
        let Advance { tip, commits } = repo.publish(folder, branch, &decision.trailers())?;
        for version in waived {
            context.console.progress(format_args!(
                "note: {version} is published untested, because it has a waiver"
            ));
        }
        // Users of an adopted overlay sync the branch that is checked out.
        let is_adopted = head.workspace.project.settings.adopted;
        let pushed = if is_adopted { "HEAD" } else { branch };
        let result =
            json!({ "branch": branch, "commit": tip, "new_commits": commits, "waived": waived });
        context.console.result(&result, || match commits {
            0 => format!("{branch} is current, at {tip:.12}"),
            _ => format!(
                "{branch} is at {tip:.12}, with {}. Next: git push origin {pushed}",
                count(commits, "new commit")
            ),
        })?;
        Ok(Exit::Fine)
    }

    fn decide(&self, head: &Snapshot, repo: &Repo) -> Result<Decision, CommandError> {
        if self.require.is_empty() {
            return Ok(Decision::default());
        }
        let runs = self.require.iter().map(|results| Run::load(results));
        let runs = runs.collect::<Result<Vec<_>, _>>()?;
        let waiver = |text: &String| plan::waiver(&head.workspace.project, &head.catalog, text);
        let waivers = self
            .waive
            .iter()
            .map(waiver)
            .collect::<Result<Vec<_>, _>>()?;
        let published = head.published(repo, &self.branch)?;
        Ok(gate::decide(
            &published,
            head,
            &Evidence::new(&runs),
            &waivers,
        ))
    }
}
