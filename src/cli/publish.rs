//! `nvoverlay publish`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::console::count;
use super::generate::open_current;
use super::{Context, Exit, Failure, Outcome};
use crate::gentoo::Digest;
use crate::git::Repo;
use crate::overlay::{FOLDER, Ledger, State};
use crate::report::{Run, Verdict};

/// Commit overlay/ as the root of a branch, which is what Portage syncs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nvoverlay publish --require results && git push origin sync")]
pub struct Args {
    /// Only if this overlay passed in these results
    #[arg(long, value_name = "RESULTS")]
    require: Vec<PathBuf>,
    #[arg(long, default_value = "sync")]
    branch: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let (_, update) = open_current(context)?;
        let _state = State::acquire(&context.root)?;
        let repo = Repo::open(&context.root)?;
        let head = repo.ready_to_commit()?;
        let ledger = update.ledger().to_string().into_bytes();
        let mut files = update.new.iter().map(|(path, bytes)| (path.as_str(), bytes)).chain([(Ledger::FILE, &ledger)]);
        if let Some((path, _)) =
            files.find(|(path, bytes)| head.read(&format!("{FOLDER}/{path}")).as_ref() != Some(*bytes))
        {
            return Err(Exit::Finding.because(format!("{FOLDER}/{path} is not committed; commit {FOLDER}/ first")));
        }
        self.require.iter().try_for_each(|results| require(results, &update.digest()))?;

        let (branch, (tip, commits)) = (&self.branch, repo.publish(FOLDER, &self.branch)?);
        context.console.result(
            &json!({ "branch": branch, "commit": tip, "new_commits": commits }),
            || match commits {
                0 => format!("{branch} is current, at {tip:.12}"),
                _ => format!(
                    "{branch} is at {tip:.12}, with {}. Next: git push origin {branch}",
                    count(commits, "new commit")
                ),
            },
        )?;
        Ok(Exit::Fine)
    }
}

fn require(results: &Path, overlay: &Digest) -> Result<(), Failure> {
    let run = Run::load(results)?;
    let mut origins = run.cells.iter().map(|cell| &cell.provenance);
    let why = if run.verdict() != Verdict::Passed {
        run.headline()
    } else if origins.clone().any(|origin| origin.overlay_digest != *overlay) {
        "They are for another state of the overlay".to_owned()
    } else if origins.any(|origin| !origin.filters.is_empty() || origin.rules_sm.is_some()) {
        "They were made with --filter or --sm, so tests were left out".to_owned()
    } else {
        return Ok(());
    };
    Err(Exit::Finding.because(format!("not published, because of the results in {}. {why}", results.display())))
}
