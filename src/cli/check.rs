//! `nvoverlay check`.

use itertools::join;
use serde::Serialize;

use super::generate::{listing, note_unlocked};
use super::{CommandResult, Context, Exit, terms};
use crate::gentoo::ebuild_at;
use crate::overlay::{self, FileChange, Ledger, Location, Scan, Update};
use crate::plan::{self, Stranded};
use crate::project::{Dangling, Snapshot, Workspace, dangling};
use crate::render::files_of;

const EXAMPLES: &str = "\
Example:
  nvoverlay check --pkgcheck";

/// Check that the specs are valid, each distfile has its digests, dependencies can be met, and overlay/ is up to date
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::SPEC], EXAMPLES))]
pub struct Args {
    /// Also run pkgcheck, and fail if it reports an error or a warning
    #[arg(long)]
    pkgcheck: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let workspace = Workspace::load(&context.root)?;
        let update = workspace.compare(&workspace.locks)?;
        note_unlocked(context, &workspace);
        for note in notes(&workspace, &update) {
            context.console.progress(format_args!("note: {note}"));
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

/// Returns a note for each place where a hand-written file gets in the way of a spec, or lacks a spec.
fn notes(workspace: &Workspace, update: &Update) -> Vec<String> {
    let mut notes = update.conflicts.clone();
    if update.location == Location::Own {
        let paths = update.foreign_ebuilds().map(|it| update.location.path(it));
        notes.extend(paths.map(|it| format!("{it} has no spec, so no Manifest has its distfiles")));
        return notes;
    }
    let release = |path: &String| ebuild_at(path).filter(|(_, version)| !version.is_live());
    for (name, theirs) in update.foreign_ebuilds().filter_map(release) {
        let generated = files_of(&update.new, &name).filter_map(|(path, _)| release(path));
        if let Some((_, ours)) = generated.max().filter(|(_, ours)| *ours < theirs) {
            notes.push(format!(
                "{name}-{theirs} is written by hand, and is higher than {ours}, the spec's highest version"
            ));
        }
    }
    for (name, file) in &workspace.project.packages {
        if file.base.maintainers.is_some() && update.is_shared(&format!("{name}/metadata.xml")) {
            notes.push(format!(
                "{name}/metadata.xml is written by hand, so the spec's `maintainers` has no effect"
            ));
        }
    }
    notes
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
            return format!("no version in the overlay meets what these ebuilds need:\n  {lines}");
        }
        match &self.pkgcheck {
            None => format!("{location} is current"),
            Some(scan) if scan.clean => format!("{}{location} is current", scan.output),
            Some(scan) => format!("{}pkgcheck found errors or warnings", scan.output),
        }
    }
}
