//! The branches that wait for a person's review.
//!
//! The last line of such a branch's last commit is a seal, which is a digest of that commit. If a person commits,
//! amends or rebases, the seal no longer matches. So every clone can see which branches only the bot has changed.

use git2::{Commit, ObjectType, Oid, Signature};

use super::remote::FETCHED;
use super::trailers::values_of;
use super::{GitError, Repo};

/// The prefix of the name of every review branch.
pub const REVIEW_PREFIX: &str = "review/";
/// The trailer that names a release which the branch adds.
pub const RELEASE_TRAILER: &str = "Release";
const SEAL_TRAILER: &str = "Review-seal";

pub struct ReviewBranch {
    pub name: String,
    pub tip: Oid,
    /// True if a person has changed the branch, or has it checked out.
    pub is_taken_over: bool,
    message: String,
}

/// A change to a branch. `None` means that the branch does not exist.
pub struct BranchMove {
    pub name: String,
    pub from: Option<Oid>,
    pub to: Option<Oid>,
}

impl ReviewBranch {
    /// Lists the values of the last commit's trailers that have this key.
    pub fn trailers(&self, key: &str) -> Vec<String> {
        values_of(self.message.as_bytes(), key)
    }
}

impl Repo {
    /// Lists the remote's review branches as they were last fetched or pushed. With no remote, lists the local
    /// branches.
    pub fn review_branches(&self, remote: Option<&str>) -> Result<Vec<ReviewBranch>, GitError> {
        let folder = folder_of_branches(remote);
        let mut branches = Vec::new();
        let pattern = format!("{folder}/{REVIEW_PREFIX}*");
        for reference in self.git.references_glob(&pattern)? {
            let reference = reference?;
            let (Ok(name), Ok(commit)) = (reference.name(), reference.peel_to_commit()) else {
                continue;
            };
            let name = name[folder.len() + 1..].to_owned();
            let is_checked_out = remote.is_none() && self.refuse_if_checked_out(&name).is_err();
            branches.push(ReviewBranch {
                tip: commit.id(),
                is_taken_over: is_checked_out || !is_sealed(&commit),
                message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
                name,
            });
        }
        branches.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(branches)
    }

    /// Checks whether any review branch that this clone knows adds the release.
    pub fn is_under_review(&self, release: &str) -> bool {
        let all = self
            .git
            .references_glob(&format!("refs/*/{REVIEW_PREFIX}*"));
        let mut tips = all.into_iter().flatten().flatten();
        tips.any(|reference| {
            reference.peel_to_commit().is_ok_and(|commit| {
                let releases = values_of(commit.message_bytes(), RELEASE_TRAILER);
                releases.iter().any(|it| it == release)
            })
        })
    }

    /// Fails on a review branch. A night treats the current branch as the main branch, and would publish unmerged work.
    pub fn refuse_on_a_review_branch(&self) -> Result<(), GitError> {
        match self.current_branch() {
            Ok(name) if name.starts_with(REVIEW_PREFIX) => Err(GitError::Refused(format!(
                "{name} is checked out, and it is a review branch; use `git switch` to go to your main branch"
            ))),
            _ => Ok(()),
        }
    }

    /// Returns a copy of HEAD's commit that has the `details` before its trailers, more `trailers`, and a seal.
    /// HEAD's message must end with trailers.
    pub fn seal(&self, details: &str, trailers: &[String]) -> Result<Oid, GitError> {
        let head = self.ready_to_commit()?;
        let old = String::from_utf8_lossy(head.commit.message_bytes());
        let (body, old_trailers) = old.trim_end().rsplit_once("\n\n").unwrap_or((&old, ""));
        let trailers = trailers.join("\n");
        let text = format!("{body}\n\n{details}\n\n{old_trailers}\n{trailers}\n");
        let parent = head.commit.parent(0)?;
        let identity = self.identity()?;
        let message = with_seal(&text, &[parent.id()], head.tree.id(), &identity.committer)?;
        self.write_commit(&identity.author, &message, &head.tree, Some(&parent))
    }

    /// Moves the remote's branches or, with no remote, the local branches. A branch that is no longer at the `from` of
    /// its move stays where it is, and the call fails. The other branches still move.
    pub fn move_branches(
        &self,
        remote: Option<&str>,
        moves: &[BranchMove],
    ) -> Result<(), GitError> {
        if let Some(remote) = remote.filter(|_| !moves.is_empty())
            && let Err(error) = self.push_moves(remote, moves)
        {
            // Only the remote knows which of the moves it accepted, so fetch its branches again.
            let _ = self.fetch(remote);
            return Err(error);
        }
        let mut outcome = Ok(());
        for branch in moves {
            outcome = outcome.and(self.move_reference(folder_of_branches(remote), branch));
        }
        outcome
    }

    fn push_moves(&self, remote: &str, moves: &[BranchMove]) -> Result<(), GitError> {
        let text = |id: Option<Oid>| id.map(|it| it.to_string()).unwrap_or_default();
        let mut arguments = vec!["push".to_owned(), "--quiet".to_owned()];
        for BranchMove { name, from, .. } in moves {
            let from = text(*from);
            arguments.push(format!("--force-with-lease=refs/heads/{name}:{from}"));
        }
        arguments.extend(["--".to_owned(), remote.to_owned()]);
        for BranchMove { name, to, .. } in moves {
            arguments.push(format!("{}:refs/heads/{name}", text(*to)));
        }
        self.git_program(&Vec::from_iter(arguments.iter().map(String::as_str)))
    }

    fn move_reference(&self, folder: &str, branch: &BranchMove) -> Result<(), GitError> {
        let name = format!("{folder}/{}", branch.name);
        if self.target(&name) != branch.from {
            return Err(GitError::Refused(format!(
                "{} has moved meanwhile, so it stays as it is",
                branch.name
            )));
        }
        match branch.to {
            Some(id) => drop(self.git.reference(&name, id, true, "review")?),
            None => self.git.find_reference(&name)?.delete()?,
        }
        Ok(())
    }
}

fn folder_of_branches(remote: Option<&str>) -> &'static str {
    remote.map_or("refs/heads", |_| FETCHED)
}

fn with_seal(
    message: &str,
    parents: &[Oid],
    tree: Oid,
    committer: &Signature<'_>,
) -> Result<String, git2::Error> {
    let parents = itertools::join(parents, " ");
    let sealed = format!("{parents}\n{tree}\n{committer}\n{message}");
    let digest = Oid::hash_object(ObjectType::Blob, sealed.as_bytes())?;
    Ok(format!("{message}{SEAL_TRAILER}: {digest}\n"))
}

fn is_sealed(commit: &Commit<'_>) -> bool {
    let message = String::from_utf8_lossy(commit.message_bytes());
    let text = &message[..message.rfind(SEAL_TRAILER).unwrap_or(0)];
    let parents = Vec::from_iter(commit.parent_ids());
    with_seal(text, &parents, commit.tree_id(), &commit.committer()).is_ok_and(|it| it == message)
}
