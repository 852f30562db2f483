//! `nvoverlay check`.

use std::process::Command;

use serde_json::json;

use super::generate::{listing, note_unlocked};
use super::{Context, Exit, Outcome};
use crate::bump::Workspace;
use crate::overlay::{FOLDER, Ledger};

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
        let pkgcheck = (self.pkgcheck && update.is_current()).then(|| pkgcheck(context)).transpose()?;
        let (clean, findings) = pkgcheck.clone().unwrap_or((true, String::new()));

        let pkgcheck = pkgcheck.map(|(clean, output)| json!({ "clean": clean, "output": output }));
        let result = json!({ "current": update.is_current(), "changes": update.changes, "pkgcheck": pkgcheck });
        context.console.result(&result, || match (update.is_current(), clean) {
            (true, true) => format!("{findings}{FOLDER}/ is current"),
            (true, false) => format!("{findings}pkgcheck found errors or warnings"),
            _ if update.changes.is_empty() => {
                format!("{FOLDER}/{} is not current; run `nvoverlay generate`", Ledger::FILE)
            }
            _ => format!("{}{FOLDER}/ is not current; run `nvoverlay generate`", listing(&update)),
        })?;
        Ok(if update.is_current() && clean { Exit::Fine } else { Exit::Finding })
    }
}

/// Whether it is clean, and what it printed.
fn pkgcheck(context: &Context) -> Result<(bool, String), super::Failure> {
    let output = Command::new("pkgcheck")
        .args(["scan", "--exit", "error,warning"])
        .current_dir(context.root.join(FOLDER))
        .output();
    let output = output.map_err(|error| {
        Exit::Environment.because(format!("cannot run pkgcheck: {error}\nEmerge dev-util/pkgcheck."))
    })?;
    match output.status.code() {
        Some(code @ (0 | 1)) if code == 0 || !output.stdout.is_empty() => {
            Ok((code == 0, String::from_utf8_lossy(&output.stdout).into_owned()))
        }
        _ => Err(Exit::Environment
            .because(format!("pkgcheck could not scan: {}", String::from_utf8_lossy(&output.stderr).trim()))),
    }
}
