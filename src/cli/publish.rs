//! `nvoverlay publish`.

use std::path::PathBuf;

use serde_json::json;

use super::generate::open_current;
use super::{CommandError, CommandResult, Context, Exit};
use crate::gate::{self, Overlays};
use crate::git::{Advance, Repo};
use crate::overlay::{State, Update};
use crate::plan::{self, Catalog};
use crate::project::{Workspace, committed_overlay};
use crate::resolve;
use crate::results::Run;
use crate::sys::Files;
use crate::text_type::count;

const EXAMPLES: &str = "\
Examples:
  nvoverlay publish --require results && git push origin sync
  nvoverlay publish --require host-a --require host-b --waive nvbit-1.5.5";

/// Commit overlay/ as the root of a branch, which is what Portage syncs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only if each version that is new or changed passed in these results, and failed in none
    #[arg(long, value_name = "RESULTS")]
    require: Vec<PathBuf>,
    /// Let these versions through untested. The commit records it
    #[arg(long, value_name = "ATOM", requires = "require")]
    waive: Vec<String>,
    /// The branch that Portage syncs
    #[arg(long, default_value = "sync")]
    branch: String,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let (workspace, update) = open_current(context)?;
        workspace.fit_to_publish(&update)?;
        let _state = State::acquire(&context.root)?;
        let repo = Repo::open(&context.root)?;
        let committed = committed_overlay(&repo, &update)?;
        let waived = if self.require.is_empty() {
            Vec::new()
        } else {
            self.pass_gate(&workspace, &update, &repo, &committed)?
        };

        let trailers: Vec<_> = waived.iter().map(gate::waiver_trailer).collect();
        let branch = &self.branch;
        let Advance { tip, commits } = repo.publish(update.location.folder(), branch, &trailers)?;
        for version in &waived {
            context.console.progress(format_args!(
                "note: {version} is published untested, under its waiver"
            ));
        }
        let result =
            json!({ "branch": branch, "commit": tip, "new_commits": commits, "waived": waived });
        context.console.result(&result, || match commits {
            0 => format!("{branch} is current, at {tip:.12}"),
            _ => format!(
                "{branch} is at {tip:.12}, with {}. Next: git push origin {branch}",
                count(commits, "new commit")
            ),
        })?;
        Ok(Exit::Fine)
    }

    /// Gives the versions that needed their waiver.
    fn pass_gate(
        &self,
        workspace: &Workspace,
        update: &Update,
        repo: &Repo,
        committed: &Files,
    ) -> Result<Vec<String>, CommandError> {
        let runs = self
            .require
            .iter()
            .map(|results| Run::load(results))
            .collect::<Result<Vec<_>, _>>()?;
        let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
        let overlays = Overlays {
            next: &Catalog::new(committed, &ebuilds),
            published: &Catalog::new(&repo.published(&self.branch)?, &ebuilds),
            generated: &Catalog::new(&update.new, &ebuilds),
            generated_digest: update.digest(),
        };
        let waivers = self
            .waive
            .iter()
            .map(|text| plan::waiver(&workspace.project, overlays.next, text))
            .collect::<Result<Vec<_>, _>>()?;
        let applicants = gate::applicants(&overlays, &ebuilds, &waivers);
        let waived =
            gate::decide(&applicants, &runs).map_err(|refusal| Exit::Finding.because(refusal))?;
        Ok(waived.iter().map(ToString::to_string).collect())
    }
}
