//! `nvoverlay publish`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::check::valid_bash;
use super::console::count;
use super::generate::open_current;
use super::{Context, Exit, Failure, Outcome};
use crate::gentoo::Digest;
use crate::git::Repo;
use crate::harness::changed_packages;
use crate::overlay::{FOLDER, Ledger, State};
use crate::report::{Run, Verdict};
use crate::resolve;
use crate::text_type::join;

/// Commit overlay/ as the root of a branch, which is what Portage syncs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nvoverlay publish --require results && git push origin sync")]
pub struct Args {
    /// Only if this overlay passed in these results, with every package that has changed
    #[arg(long, value_name = "RESULTS")]
    require: Vec<PathBuf>,
    #[arg(long, default_value = "sync")]
    branch: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let (workspace, update) = open_current(context)?;
        valid_bash(&workspace)?;
        let _state = State::acquire(&context.root)?;
        let repo = Repo::open(&context.root)?;
        let head = repo.ready_to_commit()?;
        let ledger = update.ledger().to_string().into_bytes();
        let mut files = update
            .new
            .iter()
            .map(|(path, bytes)| (path.as_str(), bytes))
            .chain([(Ledger::FILE, &ledger)]);
        if let Some((path, _)) = files
            .find(|(path, bytes)| head.read(&format!("{FOLDER}/{path}")).as_ref() != Some(*bytes))
        {
            return Err(Exit::Finding.because(format!(
                "{FOLDER}/{path} is not committed; commit {FOLDER}/ first"
            )));
        }
        let runs = self
            .require
            .iter()
            .map(|results| passed(results, &update.digest()))
            .collect::<Result<Vec<_>, _>>()?;
        if !runs.is_empty() {
            let published = repo
                .at(&self.branch)
                .or_else(|_| repo.at(&format!("origin/{}", self.branch)))
                .ok();
            let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
            let mut untested =
                changed_packages(&ebuilds, &update.new, |path| published.as_ref()?.read(path));
            untested.retain(|package| !runs.iter().any(|run| run.covers(package)));
            if !untested.is_empty() {
                let untested = join(untested, ", ");
                return Err(Exit::Finding.because(format!(
                    "not published: these changed and were not tested: {untested}"
                )));
            }
        }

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

fn passed(results: &Path, overlay: &Digest) -> Result<Run, Failure> {
    let run = Run::load(results)?;
    let mut origins = run.cells.iter().map(|cell| &cell.provenance);
    let why = if run.verdict() != Verdict::Passed {
        run.headline()
    } else if origins
        .clone()
        .any(|origin| origin.overlay_digest != *overlay)
    {
        "They are for another state of the overlay".to_owned()
    } else if origins.any(|origin| !origin.filters.is_empty() || origin.rules_sm.is_some()) {
        "They were made with --filter or --sm, so tests were left out".to_owned()
    } else {
        return Ok(run);
    };
    Err(Exit::Finding.because(format!(
        "not published, because of the results in {}. {why}",
        results.display()
    )))
}
