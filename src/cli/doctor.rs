//! `nvoverlay doctor`.

use itertools::join;
use serde_json::json;

use super::cells::CellArgs;
use super::console::{BAD, GOOD, paint};
use super::test_setup::SetupArgs;
use super::{CommandResult, Context, Exit};
use crate::execute::{self, Check, Outlook};
use crate::project::{Snapshot, Workspace};
use crate::results::visible;

/// Check whether this host can run `test`, and say what to do if not
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay doctor\n  nvoverlay doctor --image /srv/stage3 --tree /srv/gentoo"
)]
pub struct Args {
    #[command(flatten)]
    cells: CellArgs,
    #[command(flatten)]
    setup: SetupArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let workspace = Workspace::load(&context.root)?;
        let setup = self.setup.setup(&workspace)?;
        if !setup.overlay.is_dir() {
            return Err(Exit::Finding.because("there is no overlay yet; run `nvoverlay generate`"));
        }
        let devices = execute::devices();
        let gpus = execute::kinds(devices.as_deref().unwrap_or_default());
        let planned = self
            .cells
            .plan(context, &Snapshot::generate(workspace)?, &setup, &gpus)?;
        let checks = execute::examine(&setup, &devices, &Outlook::new(&planned, &setup).bytes);
        let line = |check: &Check| {
            let mark = if check.ok {
                paint(GOOD, "ok  ")
            } else {
                paint(BAD, "FAIL")
            };
            let remedy = check
                .remedy
                .as_ref()
                .map(|remedy| format!("\n     {remedy}"))
                .unwrap_or_default();
            format!("{mark} {}: {}{remedy}", check.name, visible(&check.detail))
        };
        let ready = checks.iter().all(|check| check.ok);
        context
            .console
            .result(&json!({ "ready": ready, "checks": checks }), || {
                join(checks.iter().map(line), "\n")
            })?;
        Ok(if ready { Exit::Fine } else { Exit::Environment })
    }
}
