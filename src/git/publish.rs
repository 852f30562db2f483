//! Publishes one folder of the project as the root of a branch.

use git2::{Commit, Oid, Signature};

use super::overlay::{is_overlay, subtree};
use super::trailers::with_trailers;
use super::{GitError, Repo};

/// The new tip of the published branch, and the number of commits that were added to it.
pub struct Advance {
    pub tip: String,
    pub commits: usize,
}

/// A commit that the published branch lacks.
struct Unpublished {
    author: Signature<'static>,
    message: String,
    tree: Oid,
}

impl Repo {
    /// Returns the id of the last published commit, or `None` if nothing was published yet.
    pub fn published_commit(&self, branch: &str) -> Result<Option<String>, GitError> {
        Ok(self.tip(branch)?.map(|tip| tip.id().to_string()))
    }

    /// Updates `branch` so that its root equals `folder` in HEAD.
    ///
    /// Each unpublished commit that changed the folder is repeated with its message and author, so that the branch
    /// reads like the history of any overlay. The branch only ever moves forward. The last commit gets the
    /// `trailers`.
    pub fn publish(
        &self,
        folder: &str,
        branch: &str,
        trailers: &[String],
    ) -> Result<Advance, GitError> {
        let name = format!("refs/heads/{branch}");
        if !git2::Reference::is_valid_name(&name) {
            return Err(GitError::Refused(format!(
                "`{branch}` is not a valid name for a branch"
            )));
        }
        let mut tip = self.tip(branch)?;
        let tip_tree = tip.as_ref().map(|it| self.tree_of(it)).transpose()?;
        if tip_tree.is_some_and(|tree| !is_overlay(&tree)) || self.git.head()?.name()? == name {
            return Err(GitError::Refused(format!(
                "the branch {branch} holds something other than a published overlay; name another branch with --branch"
            )));
        }
        self.refuse_if_checked_out(branch)?;

        let mut pending = self.unpublished(folder, tip.as_ref().map(Commit::tree_id))?;
        if let Some(newest) = pending.first_mut() {
            newest.message = with_trailers(&newest.message, trailers);
        }
        for Unpublished {
            author,
            message,
            tree,
        } in pending.iter().rev()
        {
            let id =
                self.write_commit(author, message, &self.git.find_tree(*tree)?, tip.as_ref())?;
            tip = Some(self.git.find_commit(id)?);
        }
        let tip = tip.ok_or_else(|| GitError::Refused(format!("{folder} is not committed")))?;
        self.git.reference(&name, tip.id(), true, "publish")?;
        Ok(Advance {
            tip: tip.id().to_string(),
            commits: pending.len(),
        })
    }

    /// Lists the commits that changed `folder` after it had the `published` git tree. The newest commit comes first.
    fn unpublished(
        &self,
        folder: &str,
        published: Option<Oid>,
    ) -> Result<Vec<Unpublished>, GitError> {
        let path = self.prefix.join(folder);
        let head = self.ready_to_commit()?.commit;
        let mut pending: Vec<Unpublished> = Vec::new();
        for commit in std::iter::successors(Some(head), |commit| commit.parent(0).ok()) {
            let Some(tree) = subtree(&self.tree_of(&commit)?, &path) else {
                break;
            };
            if Some(tree) == published {
                return Ok(pending);
            }
            // Among consecutive commits with the same git tree, the oldest commit is the one that made the change.
            pending.pop_if(|newer| newer.tree == tree);
            pending.push(Unpublished {
                author: commit.author().to_owned(),
                message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
                tree,
            });
        }
        // Nothing was published yet, or the history was rewritten. A single commit then covers all the changes.
        pending.truncate(1);
        if let Some(bridge) = pending.first_mut() {
            bridge.message = "Publish the overlay\n".to_owned();
        }
        Ok(pending)
    }
}
