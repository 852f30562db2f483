//! Fetches and pushes. The `git` program does both, because it has the user's credentials and transports.

use git2::Oid;

use super::trailers::has_trailer;
use super::{GitError, Repo};

/// The refs where a fetch puts the remote's branches. The remote may be a URL, which has no tracking branches.
pub(super) const FETCHED: &str = "refs/nvoverlay/fetched";
/// The refs that record where the remote's branches were when this clone last matched them.
const SHARED: &str = "refs/nvoverlay/shared";

impl Repo {
    /// Moves the current branch and the `published` branch to where the remote has them, even after a forced push.
    /// Commits that were never pushed are discarded if they have the trailer `redoable`. Returns whether a branch
    /// moved.
    pub fn catch_up(
        &self,
        remote: &str,
        published: &str,
        redoable: &str,
    ) -> Result<bool, GitError> {
        let current = self.current_branch()?;
        for branch in [&current, published] {
            self.note_what_git_has_fetched(remote, branch)?;
        }
        self.fetch(remote)?;

        let ours = self.ready_to_commit()?.commit.id();
        let mut has_moved = false;
        let mut has_given_way = false;
        if let Some(theirs) = self.target(&format!("{FETCHED}/{current}"))
            && !self.builds_on(ours, theirs, &current)
        {
            if !self.is_redoable(ours, theirs, &current, redoable)? {
                return Err(GitError::Refused(format!(
                    "{current} has diverged from the same branch on {remote}; rebase {current}, and push it"
                )));
            }
            self.git_program(&["checkout", "--quiet", "-B", &current, &theirs.to_string()])
                .map_err(|error| {
                    GitError::Refused(format!("cannot catch up with {remote}: {error}"))
                })?;
            has_moved = true;
            has_given_way = !self.contains(theirs, ours);
        }

        let name = format!("refs/heads/{published}");
        if let Some(theirs) = self.target(&format!("{FETCHED}/{published}"))
            && published != current
        {
            let ours = self.target(&name);
            if has_given_way || !ours.is_some_and(|ours| self.builds_on(ours, theirs, published)) {
                self.refuse_if_checked_out(published)?;
                self.git.reference(&name, theirs, true, "catch up")?;
                has_moved |= ours != Some(theirs);
            }
        }
        for branch in [&current, published] {
            self.set_shared(branch, self.target(&format!("{FETCHED}/{branch}")))?;
        }
        Ok(has_moved)
    }

    pub(super) fn fetch(&self, remote: &str) -> Result<(), GitError> {
        let refspec = format!("+refs/heads/*:{FETCHED}/*");
        // FETCH_HEAD is not written, because it would store any token that is in the query of the remote's URL.
        let fetch = ["fetch", "--quiet", "--prune", "--no-write-fetch-head"];
        self.git_program(&[&fetch[..], &["--", remote, &refspec]].concat())
    }

    /// Pushes the current branch and the `published` branch. The remote takes both or neither. The push fails if either
    /// branch has moved on the remote after `catch_up`, even backwards.
    pub fn push(&self, remote: &str, published: &str) -> Result<(), GitError> {
        let current = self.current_branch()?;
        let tip = |branch| Some((branch, self.target(&format!("refs/heads/{branch}"))?));
        let tips = Vec::from_iter([current.as_str(), published].into_iter().filter_map(tip));
        let mut leases = Vec::new();
        let mut names = Vec::new();
        for (branch, ours) in &tips {
            // `--force-with-lease` also allows a forced push, so it is used only for a branch that moves forward.
            let shared = self.shared(branch).filter(|it| self.contains(*ours, *it));
            leases.extend(shared.map(|id| format!("--force-with-lease=refs/heads/{branch}:{id}")));
            names.push(format!("refs/heads/{branch}"));
        }
        let mut arguments = vec!["push", "--quiet", "--atomic"];
        arguments.extend(leases.iter().map(String::as_str).chain(["--", remote]));
        arguments.extend(names.iter().map(String::as_str));
        self.git_program(&arguments)?;
        tips.into_iter()
            .try_for_each(|(branch, ours)| self.set_shared(branch, Some(ours)))
    }

    fn shared(&self, branch: &str) -> Option<Oid> {
        self.target(&format!("{SHARED}/{branch}"))
    }

    fn set_shared(&self, branch: &str, id: Option<Oid>) -> Result<(), GitError> {
        let name = format!("{SHARED}/{branch}");
        match (id, self.git.find_reference(&name)) {
            (Some(id), _) => drop(self.git.reference(&name, id, true, "agree")?),
            (None, Ok(mut reference)) => reference.delete()?,
            (None, Err(_)) => {}
        }
        Ok(())
    }

    /// Updates `SHARED` from the tracking branch. When people clone, pull or push with git, only that branch moves.
    fn note_what_git_has_fetched(&self, remote: &str, branch: &str) -> Result<(), GitError> {
        let tracked = self.target(&format!("refs/remotes/{remote}/{branch}"));
        let is_later = |id: &Oid| self.shared(branch).is_none_or(|it| self.contains(*id, it));
        match tracked.filter(is_later) {
            Some(id) => self.set_shared(branch, Some(id)),
            None => Ok(()),
        }
    }

    /// Checks whether `ours` has every commit of the remote, and no commit that was removed from the remote.
    fn builds_on(&self, ours: Oid, theirs: Oid, branch: &str) -> bool {
        let shared = self.shared(branch);
        let once_pushed = shared.and_then(|shared| self.git.merge_base(ours, shared).ok());
        self.contains(ours, theirs) && once_pushed.is_none_or(|id| self.contains(theirs, id))
    }

    pub(super) fn current_branch(&self) -> Result<String, GitError> {
        let head = self.git.head()?;
        let name = head.name()?.strip_prefix("refs/heads/");
        let advice = "HEAD is on no branch, so there is nothing to push; run `git switch BRANCH`";
        name.map(str::to_owned)
            .ok_or_else(|| GitError::Refused(advice.to_owned()))
    }

    pub(super) fn target(&self, reference: &str) -> Option<Oid> {
        self.git.refname_to_id(reference).ok()
    }

    fn contains(&self, tip: Oid, commit: Oid) -> bool {
        self.git
            .merge_base(tip, commit)
            .is_ok_and(|base| base == commit)
    }

    /// Checks whether each commit of `ours` that was never on the remote has the trailer.
    fn is_redoable(
        &self,
        ours: Oid,
        theirs: Oid,
        branch: &str,
        trailer: &str,
    ) -> Result<bool, GitError> {
        let mut only_ours = self.git.revwalk()?;
        only_ours.push(ours)?;
        for pushed in self.shared(branch).into_iter().chain([theirs]) {
            only_ours.hide(pushed)?;
        }
        for id in only_ours {
            if !has_trailer(&self.git.find_commit(id?)?, trailer) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
