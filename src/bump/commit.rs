//! A commit for each package, with Gentoo's kind of summary (GLEP 66).

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{BumpError, Workspace};
use crate::gentoo::{PackageName, Version};
use crate::git::{Repo, Snapshot};
use crate::lock::Lock;
use crate::overlay::{Change, Ledger, State, Update};
use crate::render::{self, Tree};
use crate::spec::{PackageFile, Source};
use crate::sys::fs;
use crate::text_type::join;

const MAX_SUMMARY: usize = 69;
/// In MiB.
const MAX_FILE: u64 = 16;

#[derive(Debug, Serialize)]
pub struct Committed {
    pub id: String,
    pub summary: String,
}

impl Workspace {
    /// Commits whatever HEAD lacks of this lock, for its owner and each package that shares it.
    /// It works from HEAD and not from what this run did, so it also finishes a run that was killed.
    pub fn commit(
        &self,
        repo: &Repo,
        state: &State,
        owner: &PackageName,
        update: &Update,
        sign_off: bool,
    ) -> Result<Vec<Committed>, BumpError> {
        let tree = &update.new;
        let mut sharing = Vec::from_iter(self.project.sharing(owner));
        sharing.sort_by_key(|package| package.name != *owner);
        let mut commits = Vec::new();
        for package in sharing {
            let head = repo.ready_to_commit()?;
            let ledger_path = update.place.path(Ledger::FILE);
            let mut ledger = Ledger::parse(&head.text(&ledger_path).unwrap_or_default());
            let lock = Lock::path(owner);
            let old_lock = head
                .text(&lock)
                .and_then(|text| Lock::parse(Source { path: lock, text }).ok())
                .unwrap_or_default();

            let (before, after) = (
                versions(&package.name, ledger.paths()),
                versions(&package.name, tree.keys()),
            );
            let manifest = format!("{}/Manifest", package.name);
            let same_files = tree
                .get(&manifest)
                .is_none_or(|bytes| ledger.vouches_for(&manifest, bytes));
            if before == after && same_files && old_lock == self.locks[owner] {
                continue;
            }

            let mut files = self.sources(package, &head)?;
            for path in self.generated(package, old_lock, tree, &ledger) {
                ledger.follow(update.ledger(), &path);
                files.extend([committed_file(update, &head, &path)]);
            }
            files.insert(ledger_path, Some(ledger.to_string().into_bytes()));
            let message = message(&package.name, &before, &after);
            let id = repo.commit(&files, &message, sign_off, &state.file("committing"))?;
            commits.push(Committed {
                id,
                summary: message.lines().next().unwrap_or_default().to_owned(),
            });
        }
        Ok(commits)
    }

    /// Commits the removal of a package, whose spec's folder had the files at `sources`.
    pub fn commit_removal(
        &self,
        repo: &Repo,
        state: &State,
        name: &PackageName,
        sources: Vec<String>,
        update: &Update,
        sign_off: bool,
    ) -> Result<Committed, BumpError> {
        let head = repo.ready_to_commit()?;
        let ledger_path = update.place.path(Ledger::FILE);
        let mut ledger = Ledger::parse(&head.text(&ledger_path).unwrap_or_default());
        let mut files = BTreeMap::from_iter(sources.into_iter().map(|path| (path, None)));
        for Change { path, .. } in &update.changes {
            if !self.project.packages.keys().any(|other| is_in(path, other)) {
                ledger.follow(update.ledger(), path);
                files.extend([committed_file(update, &head, path)]);
            }
        }
        files.insert(ledger_path, Some(ledger.to_string().into_bytes()));
        let summary = format!("{name}: treeclean");
        let id = repo.commit(&files, &summary, sign_off, &state.file("committing"))?;
        Ok(Committed { id, summary })
    }

    /// The package's spec folder, which its ebuilds were made from, and any licence that it is the first to name.
    fn sources(
        &self,
        package: &PackageFile,
        head: &Snapshot<'_>,
    ) -> Result<BTreeMap<String, Option<Vec<u8>>>, BumpError> {
        let own = ["package.yaml", "package.yml", "lock.json"]
            .map(str::to_owned)
            .into_iter();
        let own = own
            .chain(package.files.keys().map(|path| format!("files/{path}")))
            .chain(package.kept.iter().flat_map(|(revision, files)| {
                files
                    .keys()
                    .map(move |path| format!("stable/{revision}/{path}"))
            }))
            .map(|path| format!("specs/{}/{path}", package.name));
        let licenses = licenses(package)
            .map(|path| format!("specs/files/{path}"))
            .filter(|path| !head.has(path));
        let read = |path: String| {
            Ok((
                path.clone(),
                fs::optional(fs::read(&self.project.root.join(path), MAX_FILE))?,
            ))
        };
        own.chain(licenses).map(read).collect()
    }

    /// The package's folder in the overlay, and the shared files that its lock changes, such as `package.mask`.
    fn generated(
        &self,
        package: &PackageFile,
        old_lock: Lock,
        tree: &Tree,
        committed: &Ledger,
    ) -> BTreeSet<String> {
        let mut old_locks = self.locks.clone();
        old_locks.insert(package.lock_owner().clone(), old_lock);
        let before = render::overlay(&self.project, &old_locks)
            .unwrap_or_default()
            .files;
        let belongs =
            |path: &&String| match self.project.packages.keys().find(|name| is_in(path, name)) {
                Some(name) => *name == package.name,
                None => before.get(*path) != tree.get(*path),
            };
        let licenses =
            licenses(package).filter(|path| tree.contains_key(path) && !committed.has_path(path));
        tree.keys()
            .chain(committed.paths())
            .filter(belongs)
            .cloned()
            .chain(licenses)
            .collect()
    }
}

/// A file of the overlay, by its path from the project's root, as the next commit should have it.
fn committed_file(update: &Update, head: &Snapshot<'_>, path: &str) -> (String, Option<Vec<u8>>) {
    let in_project = update.place.path(path);
    let content = update.to_commit(path, head.read(&in_project).as_deref());
    (in_project, content)
}

fn is_in(path: &str, package: &PackageName) -> bool {
    path.strip_prefix(&**package)
        .is_some_and(|rest| rest.starts_with('/'))
}

fn licenses(package: &PackageFile) -> impl Iterator<Item = String> {
    package
        .base
        .license
        .leaves()
        .map(|name| format!("licenses/{name}"))
}

/// The versions, with revisions, of the package's ebuilds among `paths`.
fn versions<'a>(name: &PackageName, paths: impl Iterator<Item = &'a String>) -> BTreeSet<Version> {
    let prefix = format!("{name}/{}-", name.name());
    paths
        .filter_map(|path| {
            path.strip_prefix(&prefix)?
                .strip_suffix(".ebuild")?
                .parse()
                .ok()
        })
        .collect()
}

fn message(name: &PackageName, before: &BTreeSet<Version>, after: &BTreeSet<Version>) -> String {
    // The revision is worth saying only where it is what changed.
    let only_in = |these: &BTreeSet<Version>, others: &BTreeSet<Version>| -> Vec<Version> {
        let is_revision = |version: &Version| {
            others
                .iter()
                .any(|other| other.with_revision(0) == version.with_revision(0))
        };
        these
            .difference(others)
            .map(|version| {
                if is_revision(version) {
                    version.clone()
                } else {
                    version.with_revision(0)
                }
            })
            .collect()
    };
    let changes = [
        ("add", only_in(after, before)),
        ("drop", only_in(before, after)),
    ];
    let changes: Vec<_> = changes
        .iter()
        .filter(|(_, versions)| !versions.is_empty())
        .collect();
    let details = join(
        changes
            .iter()
            .map(|(verb, versions)| format!("{verb} {}", join(versions, ", "))),
        ", ",
    );
    let summary = match (before.is_empty(), changes.is_empty()) {
        (_, true) => format!("{name}: update the lock"),
        (true, _) => format!("{name}: new package, {details}"),
        _ => format!("{name}: {details}"),
    };
    if summary.len() <= MAX_SUMMARY || changes.iter().all(|(_, versions)| versions.len() == 1) {
        return summary;
    }
    let lines = changes.iter().flat_map(|(verb, versions)| {
        versions
            .iter()
            .map(move |version| format!("- {verb} {version}"))
    });
    format!(
        "{name}: {} versions\n\n{}",
        join(changes.iter().map(|(verb, _)| verb), " and "),
        join(lines, "\n")
    )
}
