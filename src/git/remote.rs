//! Fetching and pushing. The `git` program does both, since it has the user's credentials and transports.

use std::process::Command;

use git2::Oid;

use super::trailers::has_trailer;
use super::{GitError, Repo};
use crate::sys::child;

/// Where a fetch puts the remote's branches. A URL has no tracking branches.
const FETCHED: &str = "refs/nvoverlay/fetched";

impl Repo {
    /// Brings the current branch and the `published` one up to the remote's.
    /// If the remote has moved on, commits that have the trailer `redoable` and were never pushed give way.
    pub fn catch_up(&self, remote: &str, published: &str, redoable: &str) -> Result<(), GitError> {
        let current = self.current_branch()?;
        let refspec = format!("+refs/heads/*:{FETCHED}/*");
        self.git_program(&["fetch", "--quiet", "--prune", "--", remote, &refspec])?;

        let ours = self.ready_to_commit()?.commit.id();
        let mut has_given_way = false;
        if let Some(theirs) = self.target(&format!("{FETCHED}/{current}"))
            && !self.contains(ours, theirs)
        {
            if !self.is_redoable(ours, theirs, redoable)? {
                return Err(GitError::Refused(format!(
                    "{current} has diverged from that of {remote}; rebase it, and push it"
                )));
            }
            self.git_program(&["checkout", "--quiet", "-B", &current, &theirs.to_string()])
                .map_err(|error| {
                    GitError::Refused(format!("cannot catch up with {remote}: {error}"))
                })?;
            has_given_way = !self.contains(theirs, ours);
        }

        let name = format!("refs/heads/{published}");
        if let Some(theirs) = self.target(&format!("{FETCHED}/{published}"))
            && published != current
        {
            let is_ahead = self
                .target(&name)
                .is_some_and(|ours| self.contains(ours, theirs));
            if has_given_way || !is_ahead {
                self.refuse_if_checked_out(published)?;
                self.git.reference(&name, theirs, true, "catch up")?;
            }
        }
        Ok(())
    }

    /// The remote takes both branches, or neither.
    pub fn push(&self, remote: &str, published: &str) -> Result<(), GitError> {
        let current = self.current_branch()?;
        let mut branches = vec![
            format!("refs/heads/{current}"),
            format!("refs/heads/{published}"),
        ];
        branches.retain(|name| self.target(name).is_some());
        let mut arguments = vec!["push", "--quiet", "--atomic", "--", remote];
        arguments.extend(branches.iter().map(String::as_str));
        self.git_program(&arguments)
    }

    fn current_branch(&self) -> Result<String, GitError> {
        let head = self.git.head()?;
        let name = head.name()?.strip_prefix("refs/heads/");
        let advice = "HEAD is on no branch, so there is nothing to push; run `git switch BRANCH`";
        name.map(str::to_owned)
            .ok_or_else(|| GitError::Refused(advice.to_owned()))
    }

    fn target(&self, reference: &str) -> Option<Oid> {
        self.git.refname_to_id(reference).ok()
    }

    fn contains(&self, tip: Oid, commit: Oid) -> bool {
        self.git
            .merge_base(tip, commit)
            .is_ok_and(|base| base == commit)
    }

    /// Whether each commit that `ours` has and `theirs` lacks has the trailer.
    fn is_redoable(&self, ours: Oid, theirs: Oid, trailer: &str) -> Result<bool, GitError> {
        let mut only_ours = self.git.revwalk()?;
        only_ours.push(ours)?;
        only_ours.hide(theirs)?;
        for id in only_ours {
            if !has_trailer(&self.git.find_commit(id?)?, trailer) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn git_program(&self, arguments: &[&str]) -> Result<(), GitError> {
        let mut git = Command::new("git");
        git.args(["-c", "advice.pushUpdateRejected=false"])
            .args(arguments)
            .env("GIT_TERMINAL_PROMPT", "0");
        git.current_dir(self.git.workdir().unwrap_or(self.git.path()));
        child::output(&mut git)?;
        Ok(())
    }
}
