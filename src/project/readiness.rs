//! The checks that a project must pass before its overlay is tested or published.

use std::path::Path;
use std::process::Command;

use itertools::join;
use rayon::prelude::*;

use super::dangling::dangling;
use super::scratch;
use super::{ProjectError, Workspace};
use crate::git::{Repo, without_crlf};
use crate::overlay::{Ledger, Update};
use crate::resolve::{self, Ebuild};
use crate::spec::{Problem, Problems};
use crate::sys::child::{self, ChildError};
use crate::sys::{FileEdits, Files};

impl Workspace {
    /// Compares the overlay on disk with the specs, and fails if the overlay is out of date.
    pub fn current(&self) -> Result<Update, ProjectError> {
        let update = self.compare(&self.locks)?;
        if !update.changes.is_empty() {
            let advice = format!(
                "{} is not current; run `nvoverlay generate`",
                update.location
            );
            return Err(ProjectError::NotReady(advice));
        }
        Ok(update)
    }

    /// Calls `read` with a project root where other programs find the overlay as users get it. That root is a scratch
    /// copy if git has converted line ends. `update` must come from an overlay that is up to date.
    pub fn with_overlay_on_disk<T>(
        &self,
        update: &Update,
        read: impl FnOnce(&Path) -> T,
    ) -> Result<T, ProjectError> {
        if !update.is_converted {
            return Ok(read(&self.project.root));
        }
        let overlay = self.whole_overlay(update)?.into_iter();
        let files = overlay.map(|(path, bytes)| (update.location.path(&path), bytes));
        let copy = scratch::copy(&files.collect(), &FileEdits::new(), &std::env::temp_dir())?;
        Ok(read(copy.path()))
    }

    /// Checks that bash can parse each generated ebuild. `update` must come from an overlay that is up to date.
    pub fn valid_bash(&self, update: &Update) -> Result<(), ProjectError> {
        Ok(self.with_overlay_on_disk(update, |root| self.valid_bash_below(root))??)
    }

    fn valid_bash_below(&self, root: &Path) -> Result<(), Problems> {
        let ebuilds = resolve::all(&self.project, &self.locks)?;
        let parse = |ebuild: &Ebuild<'_>| {
            let mut bash = Command::new("bash");
            bash.args(["-n", &self.location().path(&ebuild.path())])
                .current_dir(root);
            match child::output(&mut bash) {
                Err(ChildError::Failed { output, .. }) => {
                    Err(ebuild.problem(&["phases"], "", output))
                }
                Err(error) => Err(Problem::in_file(ebuild.path(), error)),
                Ok(_) => Ok(()),
            }
        };
        let parsed: Vec<_> = ebuilds.par_iter().map(parse).collect();
        Problems::all(parsed).map(drop)
    }

    /// Checks that the ebuilds parse, and that no ebuild needs a package that was removed or renamed. `update` must
    /// come from an overlay that is up to date.
    pub fn fit_to_publish(&self, update: &Update) -> Result<(), ProjectError> {
        self.valid_bash(update)?;
        let dangling = dangling(&self.project, &self.locks, update)?;
        if !dangling.is_empty() {
            let message = format!(
                "nothing was published, because these dependencies cannot be met:\n  {}",
                join(dangling, "\n  ")
            );
            return Err(ProjectError::NotReady(message));
        }
        Ok(())
    }
}

/// Returns the overlay in HEAD. Fails if HEAD lacks anything that `update` generates.
pub fn committed_overlay(repo: &Repo, update: &Update) -> Result<Files, ProjectError> {
    let location = update.location;
    let committed = repo.ready_to_commit()?.overlay(location.folder())?;
    let is_stale = |path: &&str| {
        let found = committed.get(*path).map(Vec::as_slice);
        found != update.to_commit(path, found).as_deref()
    };
    let stale = update.new.keys().map(String::as_str).find(is_stale);
    let ledger = update.ledger().to_string().into_bytes();
    let stale_ledger = (committed.get(Ledger::FILE) != Some(&ledger)).then_some(Ledger::FILE);
    if let Some(path) = stale.or(stale_ledger) {
        let plain = update.new.get(path).map(|bytes| without_crlf(bytes));
        let has_lost_crlf = plain.is_some() && plain.as_ref() == committed.get(path);
        let path = location.path(path);
        if has_lost_crlf {
            return Err(ProjectError::NotReady(format!(
                "{path} has CRLF in it, which git has removed in the commit; \
                 run `echo '/{path} -text' >> .gitattributes && git add --renormalize {path}`, and commit"
            )));
        }
        return Err(ProjectError::NotReady(format!(
            "{path} is not committed; commit {location} first"
        )));
    }
    Ok(committed)
}
