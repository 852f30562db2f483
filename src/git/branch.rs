//! Finds the tip of the published branch, from the local branch and the remote's branch.

use git2::{Commit, Repository};

use super::{GitError, Repo};

impl Repo {
    /// Returns the commit that the next published commit must follow, so that the branch can be pushed. Returns
    /// `None` if nothing was published yet.
    pub(super) fn tip(&self, branch: &str) -> Result<Option<Commit<'_>>, GitError> {
        let ours = self.commit_at(&format!("refs/heads/{branch}"));
        let Some(remote) = self.remote_of(branch) else {
            return Ok(ours);
        };
        let tracking = format!("refs/remotes/{remote}/{branch}");
        let Some(theirs) = self.commit_at(&tracking) else {
            if ours.is_none() && !self.fetches(&remote, branch) {
                return Err(GitError::Refused(format!(
                    "this clone is shallow or has one branch, so {remote} may have a branch {branch} that this clone lacks; \
                     run `git fetch {remote} {branch}:{tracking}` or, if {remote} has no such branch, publish from a full clone"
                )));
            }
            return Ok(ours);
        };
        let Some(ours) = ours else {
            return Ok(Some(theirs));
        };
        match self.later(ours, theirs) {
            Some(later) => Ok(Some(later)),
            None => Err(GitError::Refused(format!(
                "{branch} and {remote}/{branch} have diverged; run `git branch -f {branch} {remote}/{branch}`, and publish again"
            ))),
        }
    }

    fn commit_at(&self, reference: &str) -> Option<Commit<'_>> {
        self.git
            .find_reference(reference)
            .ok()?
            .peel_to_commit()
            .ok()
    }

    fn remote_of(&self, branch: &str) -> Option<String> {
        let own = self
            .git
            .config()
            .ok()?
            .get_string(&format!("branch.{branch}.remote"));
        let remotes = self.git.remotes().ok()?;
        let names = Vec::from_iter(remotes.iter().flatten().flatten());
        let usual = names
            .iter()
            .find(|name| **name == "origin" || names.len() == 1);
        own.ok().or(usual.map(|name| (*name).to_owned()))
    }

    /// Checks whether this clone fetches the branch. A shallow clone never counts: it usually fetches one branch, and a
    /// CI job's checkout has fetched only one branch, whatever its settings say.
    fn fetches(&self, remote: &str, branch: &str) -> bool {
        let name = format!("refs/heads/{branch}");
        let Ok(settings) = self.git.find_remote(remote) else {
            return true;
        };
        !self.git.is_shallow()
            && settings
                .refspecs()
                .any(|refspec| refspec.src_matches(&name))
    }

    fn later<'a>(&self, one: Commit<'a>, other: Commit<'a>) -> Option<Commit<'a>> {
        let base = self.git.merge_base(one.id(), other.id()).ok()?;
        if base == one.id() {
            Some(other)
        } else {
            (base == other.id()).then_some(one)
        }
    }

    /// Fails if a working tree has the branch checked out. Moving the branch would make the files there look changed.
    pub(super) fn refuse_if_checked_out(&self, branch: &str) -> Result<(), GitError> {
        let main = Repository::open(self.git.commondir())?;
        let names = main.worktrees()?;
        let open = |name| Repository::open_from_worktree(&main.find_worktree(name).ok()?).ok();
        let linked = Vec::from_iter(names.iter().flatten().flatten().filter_map(open));
        for repository in linked.iter().chain([&main]) {
            let has_it = repository.head().is_ok_and(|head| {
                head.name()
                    .is_ok_and(|name| name == format!("refs/heads/{branch}"))
            });
            if let Some(folder) = repository.workdir().filter(|_| has_it) {
                return Err(GitError::Refused(format!(
                    "{branch} is checked out in {}; run `git switch --detach` there, and publish again",
                    folder.display()
                )));
            }
        }
        Ok(())
    }
}
