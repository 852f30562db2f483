//! A branch whose root is one folder of the project.

use git2::Commit;

use super::overlay::{files, is_overlay, subtree};
use super::trailers::with_trailers;
use super::{GitError, Repo};
use crate::sys::Files;

impl Repo {
    /// The overlay that `branch` has now, which is empty before the first time.
    pub fn published(&self, branch: &str) -> Result<Files, GitError> {
        self.tip(branch)?
            .map_or(Ok(Files::new()), |tip| files(&self.git, &tip.tree()?))
    }

    /// `None` before the first time.
    pub fn published_commit(&self, branch: &str) -> Result<Option<String>, GitError> {
        Ok(self.tip(branch)?.map(|tip| tip.id().to_string()))
    }

    /// Brings `branch` up to HEAD's `folder`, and returns its tip and how many commits that took.
    ///
    /// Each commit that changed the folder since the last time is repeated with its message and author,
    /// so that the branch reads like any overlay's history. The branch only ever moves forward.
    /// The last commit gets the `trailers`.
    pub fn publish(
        &self,
        folder: &str,
        branch: &str,
        trailers: &[String],
    ) -> Result<(String, usize), GitError> {
        let name = format!("refs/heads/{branch}");
        if !git2::Reference::is_valid_name(&name) {
            return Err(GitError::Refused(format!(
                "`{branch}` is no name for a branch"
            )));
        }
        let mut tip = self.tip(branch)?;
        let tip_tree = tip.as_ref().map(Commit::tree).transpose()?;
        if tip_tree.is_some_and(|tree| !is_overlay(&tree)) || self.git.head()?.name()? == name {
            return Err(GitError::Refused(format!(
                "the branch {branch} holds something else; name another with --branch"
            )));
        }

        self.refuse_if_checked_out(branch)?;

        let path = self.prefix.join(folder);
        let subtree = |commit: &Commit<'_>| subtree(&commit.tree().ok()?, &path);
        let published = tip.as_ref().map(Commit::tree_id);
        let mut pending = Vec::new();
        let mut joined = false;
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

        for (newer, (commit, tree)) in pending.iter().enumerate().rev() {
            let own = String::from_utf8_lossy(commit.message_bytes());
            let message = if joined {
                &own
            } else {
                "Publish the overlay\n"
            };
            let message = with_trailers(message, if newer == 0 { trailers } else { &[] });
            let id = self.write_commit(
                &commit.author(),
                &message,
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
