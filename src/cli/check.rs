//! `nvoverlay check`.

use itertools::join;
use serde::Serialize;

use super::generate::{listing, note_unlocked};
use super::{CommandResult, Context, Exit};
use crate::overlay::{self, Scan};
use crate::overlay::{FileChange, Ledger, Location, Update};
use crate::plan::{self, Stranded};
use crate::project::{Dangling, Snapshot, Workspace, dangling};

/// Check that the specs are valid, that each distfile has its digests, that dependencies can be met, and that overlay/ is current
#[derive(clap::Args)]
#[command(after_help = "Example:\n  nvoverlay check --pkgcheck")]
pub struct Args {
    /// Also run pkgcheck, which must find no error or warning
    #[arg(long)]
    pkgcheck: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let workspace = Workspace::load(&context.root)?;
        let update = workspace.compare(&workspace.locks)?;
        note_unlocked(context, &workspace);
        let location = update.location;
        let is_beside_ours = |path: &str| {
            path.rsplit_once('/')
                .is_some_and(|(folder, _)| workspace.project.packages.contains_key(folder))
        };
        for path in update
            .foreign_ebuilds()
            .filter(|path| location == Location::Own || is_beside_ours(path))
        {
            context.console.progress(format_args!(
                "note: {} has no spec, so no Manifest has its distfiles",
                location.path(path)
            ));
        }
        if update.is_current() {
            workspace.valid_bash(&update)?;
        }
        let pkgcheck = (self.pkgcheck && update.is_current())
            .then(|| workspace.with_overlay_on_disk(&update, |root| overlay::scan(root, &update)))
            .transpose()?
            .transpose()?;
        let dangling = dangling(&workspace.project, &workspace.locks, &update)?;
        let snapshot = Snapshot::updated(workspace, &update)?;
        plan::require_packages(&snapshot.workspace.project, &snapshot.catalog)?;
        let checked = Checked {
            current: update.is_current(),
            changes: &update.changes,
            pkgcheck,
            dangling,
            uninstallable: snapshot.catalog.all_uninstallable(),
        };
        context
            .console
            .result(&checked, || checked.in_words(&update))?;
        Ok(checked.exit())
    }
}

#[derive(Serialize)]
struct Checked<'a> {
    current: bool,
    changes: &'a [FileChange],
    pkgcheck: Option<Scan>,
    dangling: Vec<Dangling>,
    uninstallable: Vec<Stranded>,
}

impl Checked<'_> {
    fn exit(&self) -> Exit {
        let is_clean = self.pkgcheck.as_ref().is_none_or(|scan| scan.clean);
        if self.current && is_clean && self.dangling.is_empty() && self.uninstallable.is_empty() {
            Exit::Fine
        } else {
            Exit::Finding
        }
    }

    fn in_words(&self, update: &Update) -> String {
        let location = update.location;
        if !self.dangling.is_empty() {
            return join(&self.dangling, "\n");
        }
        if !self.current && self.changes.is_empty() {
            return format!(
                "{} is not current; run `nvoverlay generate`",
                location.path(Ledger::FILE)
            );
        }
        if !self.current {
            return format!(
                "{}{location} is not current; run `nvoverlay generate`",
                listing(update)
            );
        }
        if !self.uninstallable.is_empty() {
            let lines = join(&self.uninstallable, "\n  ");
            return format!("no version of the overlay meets what these ebuilds need:\n  {lines}");
        }
        match &self.pkgcheck {
            None => format!("{location} is current"),
            Some(scan) if scan.clean => format!("{}{location} is current", scan.output),
            Some(scan) => format!("{}pkgcheck found errors or warnings", scan.output),
        }
    }
}
