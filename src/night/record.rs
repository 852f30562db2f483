//! Writes and commits what a night has decided. If that is cut off, the next night finishes it first.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::NightError;
use super::tonight::{Mishap, Tonight};
use super::variant::Variant;
use crate::gentoo::PackageName;
use crate::git::{GitError, Repo};
use crate::lock::{Lock, Locks};
use crate::overlay::State;
use crate::project::{Committed, Committer, Revisions, Workspace, WriteRules};
use crate::spec::{Problems, Source};
use crate::sys::{At, fs};

/// In the project's state folder.
const FILE: &str = "decision.json";
/// It marks the commits that a night can make again.
const TRAILER: &str = "Night";

#[derive(Serialize, Deserialize)]
pub struct Decision {
    /// In the order of their commits.
    changes: Vec<LockEdit>,
    trailers: Vec<String>,
}

/// A lock's text.
#[derive(Serialize, Deserialize)]
struct LockEdit {
    owner: PackageName,
    before: String,
    after: String,
}

/// Finishes a night that was killed while it committed, and then takes what others have pushed.
/// A remote that cannot be reached is no reason not to test.
pub fn catch_up(
    root: &Path,
    state: &State,
    repo: &Repo,
    remote: Option<&str>,
    branch: &str,
    tonight: &mut Tonight,
) -> Result<(), NightError> {
    if let Some(decision) = fs::optional(fs::read_json::<Decision>(&state.file(FILE)))? {
        decision.commit(root, state, repo)?;
    }
    match remote.map_or(Ok(()), |remote| repo.catch_up(remote, branch, TRAILER)) {
        Err(error @ GitError::Program(_)) => tonight.mishaps.push(Mishap::of("fetching", error)),
        other => other?,
    }
    Ok(())
}

impl Decision {
    pub fn new(
        head: &Variant,
        next: &Variant,
        owners: Vec<PackageName>,
        trailers: Vec<String>,
    ) -> Self {
        let change = |owner: PackageName| LockEdit {
            before: head.workspace.locks[&owner].to_json(),
            after: next.workspace.locks[&owner].to_json(),
            owner,
        };
        let changes = owners.into_iter().map(change);
        Self {
            changes: changes.filter(|it| it.before != it.after).collect(),
            trailers,
        }
    }

    pub fn trailer(night: &str) -> String {
        format!("{TRAILER}: {night}")
    }

    pub fn commit(
        &self,
        root: &Path,
        state: &State,
        repo: &Repo,
    ) -> Result<Vec<Committed>, NightError> {
        if self.changes.is_empty() {
            return Ok(Vec::new());
        }
        let file = state.file(FILE);
        fs::write_json(&file, self)?;
        let mut workspace = Workspace::load(root)?;
        let locks = self.locks(&workspace)?;
        workspace.add_provisional_rows(state, &workspace.rows_needed_by(&locks))?;
        let rules = WriteRules {
            revisions: Revisions::Ask,
            force: false,
        };
        let update = workspace.write(state, locks.clone(), rules)?;

        let committer = Committer {
            workspace: &workspace,
            update: &update,
            repo,
            state,
            trailers: &self.trailers,
        };
        let mut commits = Vec::new();
        for change in self
            .changes
            .iter()
            .filter(|it| locks.contains_key(&it.owner))
        {
            commits.extend(committer.lock(&change.owner)?);
        }
        std::fs::remove_file(&file).at(&file)?;
        Ok(commits)
    }

    /// A lock that someone has changed since the decision is left alone.
    fn locks(&self, workspace: &Workspace) -> Result<Locks, Problems> {
        let mut locks = Locks::new();
        for LockEdit {
            owner,
            before,
            after,
        } in &self.changes
        {
            let now = workspace.locks.get(owner).map(Lock::to_json);
            if now.is_some_and(|now| now == *before || now == *after) {
                let source = Source {
                    path: Lock::path(owner),
                    text: after.clone(),
                };
                locks.insert(owner.clone(), Lock::parse(source)?);
            }
        }
        Ok(locks)
    }
}
