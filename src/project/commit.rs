//! Makes one commit for each lock that changed.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use serde::Serialize;

use super::commit_contents::{Contents, Sources};
use super::commit_message::{message, paragraphs, removing, versions};
use super::{ProjectError, Workspace};
use crate::gentoo::{PackageName, Version};
use crate::git::{CommitView, Repo};
use crate::lock::Lock;
use crate::overlay::{Ledger, State, Update};
use crate::render::files_of;
use crate::spec::Source;
use crate::sys::FileEdits;

#[derive(Debug, Serialize)]
pub struct Committed {
    pub id: String,
    pub summary: String,
}

impl Committed {
    pub(super) fn make(
        repo: &Repo,
        state: &State,
        files: &FileEdits,
        message: &str,
        trailers: &[String],
    ) -> Result<Self, ProjectError> {
        Ok(Self {
            id: repo.commit(files, message, trailers, &state.file("committing"))?,
            summary: message.lines().next().unwrap_or_default().to_owned(),
        })
    }
}

/// Commits the difference between HEAD and the working tree. It does not rely on what this run changed, so it can also
/// finish the work of a run that was killed.
pub struct Committer<'a> {
    pub workspace: &'a Workspace,
    /// The update, which must already be written to the disk.
    pub update: &'a Update,
    pub repo: &'a Repo,
    pub state: &'a State,
    pub trailers: &'a [String],
}

/// The versions of one package's ebuilds, in HEAD and in the working tree.
struct Difference<'a> {
    package: &'a PackageName,
    before: BTreeSet<Version>,
    after: BTreeSet<Version>,
    has_new_manifest: bool,
}

impl Committer<'_> {
    /// Commits the changes of this lock that HEAD lacks. The commit includes the packages that share the lock, because
    /// their ebuilds come from it. The message ends with the paragraphs in `details`.
    pub fn lock(
        &self,
        owner: &PackageName,
        details: &[String],
    ) -> Result<Option<Committed>, ProjectError> {
        let head = self.repo.ready_to_commit()?;
        let sharing = self.workspace.project.sharing(owner);
        let differences = sharing.map(|file| self.difference(&head, &file.name));
        let differences = differences.collect::<Result<Vec<_>, _>>()?;
        let is_same = |it: &Difference<'_>| it.before == it.after && !it.has_new_manifest;
        let is_overlay_same = differences.iter().all(is_same);
        let old = committed_lock(&head, owner);
        let new = &self.workspace.locks[owner];
        if is_overlay_same && old == *new {
            return Ok(None);
        }
        let messages = differences
            .iter()
            .map(|it| message(it.package, &it.before, &it.after));
        let mut paragraphs = paragraphs(owner, &old, new, messages.collect(), is_overlay_same);
        paragraphs.extend_from_slice(details);
        self.commit(&head, owner, paragraphs).map(Some)
    }

    pub fn removal(&self, name: &PackageName) -> Result<Committed, ProjectError> {
        let head = self.repo.ready_to_commit()?;
        let Difference { before, after, .. } = self.difference(&head, name)?;
        self.commit(&head, name, vec![removing(name, &before, &after)])
    }

    fn difference<'a>(
        &self,
        head: &CommitView<'_>,
        package: &'a PackageName,
    ) -> Result<Difference<'a>, ProjectError> {
        let committed = head.folder(&self.update.location.path(package))?;
        let committed_paths =
            Vec::from_iter(committed.keys().map(|path| format!("{package}/{path}")));
        // The ledger lists the whole overlay, so reading it for every unchanged package would take quadratic time.
        let ledger = LazyCell::new(|| {
            let text = head.text(&self.update.location.path(Ledger::FILE));
            Ledger::parse(&text.unwrap_or_default())
        });
        // The commit does not change hand-written ebuilds, so they count as HEAD has them.
        let hand_written = committed_paths
            .iter()
            .filter(|it| !self.update.new.contains_key(*it) && !ledger.has_path(it));
        let generated = files_of(&self.update.new, package).map(|(path, _)| path);
        let earlier = committed.get("Manifest").map(Vec::as_slice);
        let manifest = self
            .update
            .to_commit(&format!("{package}/Manifest"), earlier);
        Ok(Difference {
            package,
            before: versions(package, committed_paths.iter()),
            after: versions(package, generated.chain(hand_written)),
            has_new_manifest: manifest.is_some() && manifest.as_deref() != earlier,
        })
    }

    fn commit(
        &self,
        head: &CommitView<'_>,
        package: &PackageName,
        mut paragraphs: Vec<String>,
    ) -> Result<Committed, ProjectError> {
        let sources = Sources::new(self.workspace, self.update, head)?;
        let Contents { files, also } = sources.contents(package, self.state.scratch())?;
        if self.is_of_several_in_one_category(files.keys()) {
            // GLEP 66 says that the summary of such a commit starts with only the category.
            let summary = paragraphs[0].lines().next().unwrap_or_default();
            paragraphs.insert(0, summary.replacen('/', ": ", 1));
        }
        if !also.is_empty() {
            paragraphs.push(format!(
                "This commit needs these changes too:\n- {}",
                also.join("\n- ")
            ));
        }
        let message = paragraphs.join("\n\n");
        Committed::make(self.repo, self.state, &files, &message, self.trailers)
    }

    fn is_of_several_in_one_category<'p>(&self, paths: impl Iterator<Item = &'p String>) -> bool {
        let overlay = self.update.location.path("");
        let ebuilds = paths.filter(|path| path.ends_with(".ebuild") && !path.starts_with("specs/"));
        let folders = ebuilds.filter_map(|path| {
            path.strip_prefix(&overlay)?
                .rsplit_once('/')?
                .0
                .split_once('/')
        });
        let packages = BTreeSet::from_iter(folders);
        let categories = BTreeSet::from_iter(packages.iter().map(|(category, _)| category));
        packages.len() > 1 && categories.len() == 1
    }
}

/// Returns the lock that the commit has. The lock is empty if the commit has no readable lock.
pub fn committed_lock(commit: &CommitView<'_>, owner: &PackageName) -> Lock {
    let path = Lock::path(owner);
    let lock = commit
        .text(&path)
        .and_then(|text| Lock::parse(Source { path, text }).ok());
    lock.unwrap_or_default()
}
