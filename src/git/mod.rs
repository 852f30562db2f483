//! The project's git repository. This module reads commits, and makes commits that contain only the given changes.

mod branch;
mod checkout;
mod ignored;
mod line_ends;
mod merge;
mod objects;
mod overlay;
mod publish;
mod remote;
mod review;
mod sign;
mod sparse;
mod trailers;
mod unsupported;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use git2::build::TreeUpdateBuilder;
use git2::{Commit, FileMode, IndexEntry, IndexTime, Repository, RepositoryState, Signature, Tree};

pub use git2::Oid;
pub use ignored::Ignored;
pub use line_ends::{LineEnds, without_crlf};
pub use publish::Advance;
pub use review::{BranchMove, RELEASE_TRAILER, REVIEW_PREFIX, ReviewBranch};
pub use sparse::not_checked_out;

use self::trailers::with_trailers;
use crate::sys::child::{self, ChildError};
use crate::sys::secrets::hide_credentials;
use crate::sys::{At, FsError};

/// A git lock file that appeared within this time after the marker file was left by nvoverlay's own killed commit.
const LOCK_WINDOW: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("{} is not in a git repository; run `git init` and commit the project", .0.display())]
    NoRepository(PathBuf),
    /// The repository's state does not allow the operation. The message says what to do.
    #[error("{}", hide_credentials(.0))]
    Refused(String),
    #[error("signing the commit failed: {0}")]
    Signing(String),
    #[error("git: {}", .0.message())]
    Library(git2::Error),
    #[error(transparent)]
    Program(#[from] ChildError),
    #[error(transparent)]
    Fs(#[from] FsError),
}

pub struct Repo {
    git: Repository,
    /// The project's root, relative to the repository's root.
    prefix: PathBuf,
}

/// The project as it is in one commit.
pub struct CommitView<'a> {
    repo: &'a Repo,
    commit: Commit<'a>,
    tree: Tree<'a>,
}

impl CommitView<'_> {
    pub fn id(&self) -> String {
        self.commit.id().to_string()
    }

    pub fn has(&self, path: &str) -> bool {
        self.tree.get_path(&self.repo.prefix.join(path)).is_ok()
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let entry = self.tree.get_path(&self.repo.prefix.join(path)).ok()?;
        Some(self.repo.blob(entry.id()).ok()?.content().to_vec())
    }

    pub fn text(&self, path: &str) -> Option<String> {
        String::from_utf8(self.read(path)?).ok()
    }
}

struct Identity {
    author: Signature<'static>,
    committer: Signature<'static>,
}

impl Repo {
    pub fn open(root: &Path) -> Result<Self, GitError> {
        let missing = || GitError::NoRepository(root.to_owned());
        // `Repository::discover` forgets the working tree of a repository that has a separate git folder.
        let no_ceilings = std::iter::empty::<&Path>();
        let git = Repository::open_ext(root, git2::RepositoryOpenFlags::CROSS_FS, no_ceilings)
            .map_err(|error| match error.code() {
                git2::ErrorCode::NotFound => missing(),
                _ => error.into(),
            })?;
        let workdir = git.workdir().ok_or_else(missing)?.canonicalize().at(root)?;
        let prefix = root
            .canonicalize()
            .at(root)?
            .strip_prefix(workdir)
            .map_err(|_| missing())?
            .to_owned();
        Ok(Self { git, prefix })
    }

    /// Opens the repository. Returns `None` if the project is not in a repository.
    pub fn open_if_any(root: &Path) -> Result<Option<Self>, GitError> {
        match Self::open(root) {
            Err(GitError::NoRepository(_)) => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn at(&self, revision: &str) -> Result<CommitView<'_>, GitError> {
        let commit = self
            .git
            .revparse_single(revision)
            .and_then(|object| object.peel_to_commit());
        let commit = commit.map_err(|_| {
            let remote = format!("origin/{revision}");
            let advice = match self.git.revparse_single(&remote) {
                Ok(_) => format!("Did you mean `{remote}`?"),
                Err(_) => "`git branch --all` lists the branches".to_owned(),
            };
            GitError::Refused(format!(
                "`{revision}` names no commit in this clone. {advice}"
            ))
        })?;
        Ok(CommitView {
            repo: self,
            tree: self.tree_of(&commit)?,
            commit,
        })
    }

    /// Returns HEAD, or `None` if the repository has no commit yet.
    pub fn head(&self) -> Option<CommitView<'_>> {
        self.at("HEAD").ok()
    }

    /// Lists the files in a folder of the project that are new or edited, compared with HEAD.
    pub fn uncommitted(&self, folder: &str) -> Result<Vec<String>, GitError> {
        let mut options = git2::StatusOptions::new();
        options.pathspec(self.prefix.join(folder));
        options.include_untracked(true).recurse_untracked_dirs(true);
        let statuses = self.git.statuses(Some(&mut options))?;
        let gone = git2::Status::WT_DELETED | git2::Status::INDEX_DELETED;
        let there = statuses.iter().filter(|it| !it.status().intersects(gone));
        let path =
            |it: git2::StatusEntry<'_>| String::from_utf8_lossy(it.path_bytes()).into_owned();
        Ok(there.map(path).collect())
    }

    /// Checks early for anything that would make `commit` fail, and returns HEAD.
    pub fn ready_to_commit(&self) -> Result<CommitView<'_>, GitError> {
        self.identity()?;
        self.git.index()?;
        if self.git.state() != RepositoryState::Clean {
            return Err(GitError::Refused(
                "a merge or rebase is under way; finish it first".to_owned(),
            ));
        }
        let head = self.head().filter(|head| head.has("specs"));
        head.ok_or_else(|| {
            GitError::Refused("the project is not committed yet; commit it first".to_owned())
        })
    }

    /// Makes a commit on HEAD with only these changes, whatever else is staged. `None` removes a file.
    /// The file `marker` exists while git's files are being changed, so the next call can see that this call was
    /// killed.
    pub fn commit(
        &self,
        files: &BTreeMap<String, Option<Vec<u8>>>,
        message: &str,
        trailers: &[String],
        marker: &Path,
    ) -> Result<String, GitError> {
        let head = self.ready_to_commit()?;
        let mut builder = TreeUpdateBuilder::new();
        let mut index = self.git.index()?;
        index.read(true)?;
        for (path, content) in files {
            let full = self.prefix.join(path);
            if let Some(content) = content {
                let id = self.git.blob(content)?;
                let mode = self.mode(&head, &full);
                builder.upsert(&full, id, mode);
                index.add(&index_entry(&full, id, mode))?;
            } else if head.has(path) {
                builder.remove(&full);
                index.remove_path(&full)?;
            }
        }
        let tree = self
            .git
            .find_tree(builder.create_updated(&self.git, &head.tree)?)?;
        let author = self.identity()?.author;
        let id = self.write_commit(
            &author,
            &with_trailers(&format!("{message}\n"), trailers),
            &tree,
            Some(&head.commit),
        )?;

        let branch = self.git.head()?.name()?.to_owned();
        self.clear_own_locks(marker, &branch);
        std::fs::write(marker, "").at(marker)?;
        // The index is written before the branch moves. If the process dies in between, the next run repeats the
        // commit.
        let moved = index.write().and_then(|()| {
            self.git
                .reference_matching(&branch, id, true, head.commit.id(), message)
        });
        std::fs::remove_file(marker).at(marker)?;
        Ok(moved.map(|_| id.to_string())?)
    }

    /// Returns the trailer that `git commit --signoff` adds.
    pub fn sign_off(&self) -> Result<String, GitError> {
        let committer = self.identity()?.committer;
        Ok(format!("Signed-off-by: {committer}"))
    }

    /// Returns the file mode that `git add` would record.
    fn mode(&self, head: &CommitView<'_>, path: &Path) -> FileMode {
        let trusts_the_disk = self
            .git
            .config()
            .and_then(|config| config.get_bool("core.fileMode"))
            .unwrap_or(true);
        let on_disk = self
            .git
            .workdir()
            .and_then(|root| root.join(path).metadata().ok());
        let is_executable = match on_disk.filter(|_| trusts_the_disk) {
            Some(metadata) => metadata.permissions().mode() & 0o100 != 0,
            None => head
                .tree
                .get_path(path)
                .is_ok_and(|entry| entry.filemode() == i32::from(FileMode::BlobExecutable)),
        };
        if is_executable {
            FileMode::BlobExecutable
        } else {
            FileMode::Blob
        }
    }

    fn clear_own_locks(&self, marker: &Path, branch: &str) {
        let modified = |path: &Path| {
            path.metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
        };
        let Some(marked) = modified(marker) else {
            return;
        };
        for lock in [
            self.git.path().join("index.lock"),
            self.git.commondir().join(format!("{branch}.lock")),
        ] {
            if modified(&lock).is_some_and(|time| (marked..marked + LOCK_WINDOW).contains(&time)) {
                let _ = std::fs::remove_file(lock);
            }
        }
    }

    fn git_program(&self, arguments: &[&str]) -> Result<(), GitError> {
        ask_git(self.git.workdir().unwrap_or(self.git.path()), arguments)?;
        Ok(())
    }

    fn identity(&self) -> Result<Identity, GitError> {
        let unknown = |_| {
            GitError::Refused(
                "git does not know who you are; set user.name and user.email".to_owned(),
            )
        };
        Ok(Identity {
            author: self.git.author_from_env().map_err(unknown)?,
            committer: self.git.committer_from_env().map_err(unknown)?,
        })
    }

    fn write_commit(
        &self,
        author: &Signature<'_>,
        message: &str,
        tree: &Tree<'_>,
        parent: Option<&Commit<'_>>,
    ) -> Result<Oid, GitError> {
        let committer = self.identity()?.committer;
        let parents = Vec::from_iter(parent);
        let buffer = self
            .git
            .commit_create_buffer(author, &committer, message, tree, &parents)?;
        Ok(
            match sign::signature(&self.git.config()?, &committer, &buffer)? {
                Some(signature) => {
                    self.git
                        .commit_signed(buffer.as_str()?, signature.trim_end(), None)?
                }
                None => self
                    .git
                    .commit(None, author, &committer, message, tree, &parents)?,
            },
        )
    }
}

fn ask_git(folder: &Path, arguments: &[&str]) -> Result<String, ChildError> {
    let mut git = Command::new("git");
    git.args(["-c", "advice.pushUpdateRejected=false"])
        .args(arguments)
        .env("GIT_TERMINAL_PROMPT", "0");
    child::output(git.current_dir(folder))
}

/// Makes an index entry with no times and no size, so that git compares the file's contents the next time it looks.
fn index_entry(path: &Path, id: Oid, mode: FileMode) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: mode.into(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.as_os_str().as_encoded_bytes().to_vec(),
    }
}
