//! `nvoverlay check`.

use std::process::Command;

use rayon::prelude::*;
use serde_json::json;

use super::generate::{listing, note_unlocked};
use super::{Context, Exit, Failure, Outcome};
use crate::bump::Workspace;
use crate::overlay::{Ledger, Place, Update};
use crate::resolve::{self, Ebuild};
use crate::spec::{Problem, Problems};
use crate::sys::child::{self, ChildError};
use crate::text_type::join;

/// Check that the specs are valid, that each distfile has its digests, and that overlay/ is current
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nvoverlay check --pkgcheck")]
pub struct Args {
    /// Also run pkgcheck, which must find no error or warning
    #[arg(long)]
    pkgcheck: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let workspace = Workspace::load(&context.root)?;
        let update = workspace.compare(&workspace.locks)?;
        note_unlocked(context, &workspace);
        let place = update.place;
        let is_beside_ours = |path: &str| {
            path.rsplit_once('/')
                .is_some_and(|(folder, _)| workspace.project.packages.contains_key(folder))
        };
        for path in update
            .foreign_ebuilds()
            .filter(|path| place == Place::Own || is_beside_ours(path))
        {
            context.console.progress(format_args!(
                "note: {} has no spec, so no Manifest has its distfiles",
                place.path(path)
            ));
        }
        if update.is_current() {
            valid_bash(&workspace)?;
        }
        let pkgcheck = (self.pkgcheck && update.is_current())
            .then(|| pkgcheck(context, &update))
            .transpose()?;
        let (clean, findings) = pkgcheck.clone().unwrap_or((true, String::new()));
        let dangling = workspace.dangling(&workspace.locks, &update)?;

        let pkgcheck = pkgcheck.map(|(clean, output)| json!({ "clean": clean, "output": output }));
        let result = json!({ "current": update.is_current(), "changes": update.changes, "pkgcheck": pkgcheck, "dangling": dangling });
        context
            .console
            .result(&result, || match (update.is_current(), clean) {
                _ if !dangling.is_empty() => join(&dangling, "\n"),
                (true, true) => format!("{findings}{place} is current"),
                (true, false) => format!("{findings}pkgcheck found errors or warnings"),
                _ if update.changes.is_empty() => {
                    format!(
                        "{} is not current; run `nvoverlay generate`",
                        place.path(Ledger::FILE)
                    )
                }
                _ => format!(
                    "{}{place} is not current; run `nvoverlay generate`",
                    listing(&update)
                ),
            })?;
        Ok(if update.is_current() && clean && dangling.is_empty() {
            Exit::Fine
        } else {
            Exit::Finding
        })
    }
}

/// Has bash parse each generated ebuild on disk.
pub fn valid_bash(workspace: &Workspace) -> Result<(), Failure> {
    let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
    let parse = |ebuild: &Ebuild<'_>| {
        let mut bash = Command::new("bash");
        bash.args(["-n", &workspace.place().path(&ebuild.path())])
            .current_dir(&workspace.project.root);
        match child::output(&mut bash) {
            Err(ChildError::Failed { output, .. }) => Err(ebuild.problem(&["phases"], "", output)),
            Err(error) => Err(Problem::in_file(ebuild.path(), error)),
            Ok(_) => Ok(()),
        }
    };
    let parsed: Vec<_> = ebuilds.par_iter().map(parse).collect();
    Ok(Problems::all(parsed).map(drop)?)
}

/// Whether it is clean, and what it printed.
fn pkgcheck(context: &Context, update: &Update) -> Result<(bool, String), Failure> {
    let mut command = Command::new("pkgcheck");
    command
        .args(["scan", "--exit", "error,warning"])
        .current_dir(update.place.below(&context.root));
    if update.place == Place::Adopted {
        // What the author wrote is the author's to scan.
        let generated = Vec::from_iter(
            update
                .new
                .keys()
                .filter_map(|path| path.strip_suffix("/metadata.xml")),
        );
        if generated.is_empty() {
            return Ok((true, String::new()));
        }
        command.args(generated);
    }
    let output = command.output();
    let output = output.map_err(|error| {
        Exit::Environment.because(format!(
            "cannot run pkgcheck: {error}\nEmerge dev-util/pkgcheck."
        ))
    })?;
    match output.status.code() {
        Some(code @ (0 | 1)) if code == 0 || !output.stdout.is_empty() => Ok((
            code == 0,
            String::from_utf8_lossy(&output.stdout).into_owned(),
        )),
        _ => Err(Exit::Environment.because(format!(
            "pkgcheck could not scan: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}
