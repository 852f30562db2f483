//! A branch whose root is one folder of the project.

use git2::Commit;

use super::{GitError, Repo};

impl Repo {
    /// Brings `branch` up to HEAD's `folder`, and returns its tip and how many commits that took.
    ///
    /// Each commit that changed the folder since the last time is repeated with its message and author,
    /// so that the branch reads like any overlay's history. The branch only ever moves forward.
    pub fn publish(&self, folder: &str, branch: &str) -> Result<(String, usize), GitError> {
        let name = format!("refs/heads/{branch}");
        if !git2::Reference::is_valid_name(&name) {
            return Err(GitError::Refused(format!(
                "`{branch}` is no name for a branch"
            )));
        }
        // In a fresh clone the branch is only known from the remote.
        let known = [name.clone(), format!("refs/remotes/origin/{branch}")];
        let mut tip = known.iter().find_map(|name| {
            self.git
                .find_reference(name)
                .and_then(|it| it.peel_to_commit())
                .ok()
        });
        let is_overlay = |tip: &Commit<'_>| {
            tip.tree()
                .is_ok_and(|tree| tree.get_path("profiles/repo_name".as_ref()).is_ok())
        };
        if tip.as_ref().is_some_and(|tip| !is_overlay(tip)) || self.git.head()?.name()? == name {
            return Err(GitError::Refused(format!(
                "the branch {branch} holds something else; name another with --branch"
            )));
        }

        let path = self.prefix.join(folder);
        let subtree = |commit: &Commit<'_>| Some(commit.tree().ok()?.get_path(&path).ok()?.id());
        let published = tip.as_ref().map(Commit::tree_id);
        let (mut pending, mut joined) = (Vec::new(), false);
        for commit in std::iter::successors(Some(self.ready_to_commit()?.commit), |commit| {
            commit.parent(0).ok()
        }) {
            let Some(tree) = subtree(&commit) else { break };
            joined = Some(tree) == published;
            if joined {
                break;
            }
            // Of the commits with this tree, the oldest is the one that made it.
            pending.pop_if(|(_, newer)| *newer == tree);
            pending.push((commit, tree));
        }
        if !joined {
            // The first time, or history was rewritten: one commit bridges the gap.
            pending.truncate(1);
        }

        for (commit, tree) in pending.iter().rev() {
            let own = String::from_utf8_lossy(commit.message_bytes());
            let message = if joined {
                &own
            } else {
                "Publish the overlay\n"
            };
            let id = self.write_commit(
                &commit.author(),
                message,
                &self.git.find_tree(*tree)?,
                tip.as_ref(),
            )?;
            tip = Some(self.git.find_commit(id)?);
        }
        let tip = tip
            .ok_or_else(|| GitError::Refused(format!("{folder} is not committed")))?
            .id();
        self.git.reference(&name, tip, true, "publish")?;
        Ok((tip.to_string(), pending.len()))
    }
}
