//! Writes and commits the changes that a night has chosen.
//!
//! A [`Record`] is saved to a file before the first commit, and the file is removed after the last commit. If the night
//! is killed in between, the next night finds the file and finishes the commits first.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::NightError;
use super::choice::Choice;
use crate::gentoo::PackageName;
use crate::git::Repo;
use crate::lock::{Lock, Locks};
use crate::overlay::State;
use crate::project::{Committed, Committer, HandEdit, Revisions, Snapshot, Workspace, WriteRules};
use crate::results::Findings;
use crate::spec::{Problems, Source};
use crate::sys::{At, fs};

/// The file in the project's state folder that keeps the record until the record is committed.
const FILE: &str = "decision.json";
/// This trailer marks the commits that a night can make again.
pub const TRAILER: &str = "Night";

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The changes to the locks, in the order of their commits.
    changes: Vec<LockEdit>,
    trailers: Vec<String>,
}

/// The text of a lock before and after the night.
#[derive(Serialize, Deserialize)]
struct LockEdit {
    owner: PackageName,
    before: String,
    after: String,
    /// The paragraphs about findings, for the commit's message.
    #[serde(default)]
    findings: Vec<String>,
    /// The edit to a hand-written package. Such a package has no `lock.json`, so its own files are edited instead.
    #[serde(default)]
    by_hand: Option<HandEdit>,
}

impl Record {
    pub fn new(
        head: &Snapshot,
        choice: &Choice,
        findings: &[Findings],
        trailers: Vec<String>,
    ) -> Self {
        // Findings are not repeated for a release that an earlier commit has already locked, or held for the same
        // findings.
        let is_news = |owner: &PackageName, it: &Findings| {
            let (before, after, version) = (
                &head.locks()[owner],
                &choice.next.locks()[owner],
                &it.release.version,
            );
            head.workspace.project.owner_of(&it.release.package) == owner
                && (before.release(version), before.hold(version))
                    != (after.release(version), after.hold(version))
        };
        let is_followed = |owner: &PackageName| head.workspace.project.followed.contains_key(owner);
        let change = |owner: &PackageName| LockEdit {
            owner: owner.clone(),
            before: head.locks()[owner].to_json(),
            after: choice.next.locks()[owner].to_json(),
            findings: findings
                .iter()
                .filter(|it| is_news(owner, it))
                .map(ToString::to_string)
                .collect(),
            by_hand: is_followed(owner)
                .then(|| {
                    let (old, new) = (&head.locks()[owner], &choice.next.locks()[owner]);
                    HandEdit::new(&choice.next.workspace, &head.overlay, owner, old, new)
                })
                .flatten(),
        };
        let is_a_change = |it: &LockEdit| {
            it.by_hand.is_some() || it.before != it.after && !is_followed(&it.owner)
        };
        let changes = choice.owners.iter().map(change);
        Self {
            changes: changes.filter(is_a_change).collect(),
            trailers,
        }
    }

    /// Commits the record that a killed night has left, if there is one.
    pub fn finish(root: &Path, state: &State, repo: &Repo) -> Result<(), NightError> {
        match fs::optional(fs::read_json::<Self>(&state.file(FILE)))? {
            Some(record) => record.commit(root, state, repo).map(drop),
            None => Ok(()),
        }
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
        for change in &self.changes {
            if let Some(edit) = change.by_hand.as_ref().filter(|it| it.still_fits(root)) {
                edit.write(root, state)?;
                commits.extend(edit.commit(repo, state, &self.trailers, &change.findings)?);
            } else if locks.contains_key(&change.owner) {
                commits.extend(committer.lock(&change.owner, &change.findings)?);
            }
        }
        std::fs::remove_file(&file).at(&file)?;
        Ok(commits)
    }

    /// Returns the locks to write. A lock that someone has changed after the record was made is left alone.
    fn locks(&self, workspace: &Workspace) -> Result<Locks, Problems> {
        let mut locks = Locks::new();
        for LockEdit {
            owner,
            before,
            after,
            ..
        } in self.changes.iter().filter(|it| it.by_hand.is_none())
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
