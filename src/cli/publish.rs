//! `nvoverlay publish`.

use std::path::PathBuf;

use serde_json::json;

use super::check::valid_bash;

use super::cells::parse_atom;
use super::generate::open_current;
use super::{Context, Exit, Failure, Outcome};
use crate::bump::Workspace;
use crate::gate::{self, Overlays};
use crate::gentoo::Atom;
use crate::git::Repo;
use crate::overlay::{Ledger, State, Update};
use crate::plan::Catalog;
use crate::render::Tree;
use crate::report::Run;
use crate::resolve;
use crate::text_type::{count, join};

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
    pub fn run(self, context: &Context) -> Outcome {
        let (workspace, update) = open_current(context)?;
        valid_bash(&workspace)?;
        let dangling = workspace.dangling(&workspace.locks, &update)?;
        if !dangling.is_empty() {
            return Err(
                Exit::Finding.because(format!("not published:\n  {}", join(dangling, "\n  ")))
            );
        }
        let _state = State::acquire(&context.root)?;
        let repo = Repo::open(&context.root)?;
        let committed = repo.ready_to_commit()?.overlay(update.place.folder())?;
        require_committed(&update, &committed)?;
        let waived = if self.require.is_empty() {
            Vec::new()
        } else {
            self.pass_gate(&workspace, &update, &repo, &committed)?
        };

        let trailers: Vec<_> = waived
            .iter()
            .map(|version| format!("Waived: {version}"))
            .collect();
        let branch = &self.branch;
        let (tip, commits) = repo.publish(update.place.folder(), branch, &trailers)?;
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
        committed: &Tree,
    ) -> Result<Vec<String>, Failure> {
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
            .map(|text| waiver(text, workspace, overlays.next))
            .collect::<Result<Vec<_>, _>>()?;
        let candidates = gate::candidates(&overlays, &ebuilds, &waivers);
        let waived =
            gate::decide(&candidates, &runs).map_err(|refusal| Exit::Finding.because(refusal))?;
        Ok(waived.iter().map(ToString::to_string).collect())
    }
}

fn require_committed(update: &Update, committed: &Tree) -> Result<(), Failure> {
    let ledger = update.ledger().to_string().into_bytes();
    let is_committed = |path: &&String| {
        let found = committed.get(*path).map(Vec::as_slice);
        found == update.to_commit(path, found).as_deref()
    };
    let stale = update
        .new
        .keys()
        .find(|path| !is_committed(path))
        .map(String::as_str);
    let stale_ledger = (committed.get(Ledger::FILE) != Some(&ledger)).then_some(Ledger::FILE);
    if let Some(path) = stale.or(stale_ledger) {
        let place = update.place;
        return Err(Exit::Finding.because(format!(
            "{} is not committed; commit {place} first",
            place.path(path)
        )));
    }
    Ok(())
}

fn waiver(text: &str, workspace: &Workspace, catalog: &Catalog) -> Result<Atom, Failure> {
    let atom = parse_atom(workspace, catalog, text)?;
    if !catalog.all().any(|listed| listed.matches(&atom)) {
        return Err(
            Exit::Input.because(format!("--waive {text} matches no version of the overlay"))
        );
    }
    Ok(atom)
}
