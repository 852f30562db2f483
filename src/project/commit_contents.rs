//! Chooses the files of a commit: as few changes from the working tree as possible, and the overlay that results.
//!
//! The overlay is generated in a scratch copy of the commit, so that a clone of the commit passes `check`.

use std::collections::BTreeSet;
use std::path::Path;

use super::dangling::dangling;
use super::scratch;
use super::{ProjectError, Workspace};
use crate::gentoo::PackageName;
use crate::git::{CommitView, LineEnds};
use crate::lock::Lock;
use crate::overlay::{Ledger, Location, Update};
use crate::render::files_of;
use crate::spec::{COMPAT_TABLE, FOLLOWED_LOCK, LICENSE_GROUPS, PackageFile, Project, package_of};
use crate::sys::fs;
use crate::sys::{FileEdits, Files};

/// The size limit of a source file, in MiB.
const MAX_FILE: u64 = 16;
const SHARED_FILES: [&str; 5] = [
    "metadata.xml",
    COMPAT_TABLE,
    "specs/compat.yml",
    "specs/overlay.yaml",
    "specs/overlay.yml",
];
const SHARED_FOLDERS: [&str; 2] = ["specs/files/", "templates/"];

pub struct Contents {
    pub files: FileEdits,
    /// The changed source files in the commit that do not belong to the package itself.
    pub also: Vec<String>,
}

/// The project's source files, in HEAD and in the working tree.
pub struct Sources<'a> {
    workspace: &'a Workspace,
    update: &'a Update,
    committed: Files,
    line_ends: LineEnds,
}

/// The parts of the project whose uncommitted changes go into the commit.
#[derive(Clone, PartialEq, Eq)]
struct Scope {
    packages: BTreeSet<PackageName>,
    has_shared_files: bool,
}

/// The project and the overlay that a commit with one `Scope` would have.
struct Trial {
    workspace: Workspace,
    update: Update,
}

impl<'a> Sources<'a> {
    pub fn new(
        workspace: &'a Workspace,
        update: &'a Update,
        head: &CommitView<'_>,
    ) -> Result<Self, ProjectError> {
        let mut committed = Files::new();
        if update.location == Location::Adopted {
            committed = head.folder("")?;
        } else {
            for folder in ["specs", "templates", update.location.folder()] {
                committed.extend(
                    head.folder(folder)?
                        .into_iter()
                        .map(|(path, bytes)| (format!("{folder}/{path}"), bytes)),
                );
            }
            committed.extend(
                head.read("metadata.xml")
                    .map(|bytes| ("metadata.xml".to_owned(), bytes)),
            );
        }
        Ok(Self {
            workspace,
            update,
            committed,
            line_ends: LineEnds::of(&workspace.project.root),
        })
    }

    pub fn contents(
        &self,
        package: &PackageName,
        scratch: &Path,
    ) -> Result<Contents, ProjectError> {
        let mut scope = Scope {
            packages: self.relatives(package).collect(),
            has_shared_files: false,
        };
        let own = self.changes(&scope)?;
        loop {
            let mut files = self.changes(&scope)?;
            let trial = self.try_out(&files, scratch);
            let wider = match &trial {
                Ok(trial) => self.widen(&scope, trial)?,
                Err(ProjectError::Spec(_)) => self.widen_blindly(&scope),
                Err(_) => scope.clone(),
            };
            if wider == scope {
                let also = files
                    .keys()
                    .filter(|path| !own.contains_key(*path))
                    .cloned()
                    .collect();
                files.extend(trial?.generated());
                return Ok(Contents { files, also });
            }
            scope = wider;
        }
    }

    /// Returns the scope with whatever else the commit needs. In the commit, each package must be exactly as HEAD
    /// has it or exactly as the working tree has it.
    fn widen(
        &self,
        scope: &Scope,
        Trial { workspace, update }: &Trial,
    ) -> Result<Scope, ProjectError> {
        // The author's uncommitted edits of a shared file stay out of the commit.
        let is_ours = |(path, _): &(&String, &Vec<u8>)| {
            !update.is_shared(path) && !self.update.is_shared(path)
        };
        let matches = |other: &Files, name| {
            let ours = |files| files_of(files, name).filter(is_ours);
            ours(&update.new).eq(ours(other))
        };
        if !scope
            .packages
            .iter()
            .all(|name| matches(&self.update.new, name))
        {
            return Ok(self.widen_blindly(scope));
        }
        let names = workspace.project.packages.keys();
        let in_a_third_form =
            names.filter(|name| !matches(&update.old, name) && !matches(&self.update.new, name));
        let dangling = dangling(&workspace.project, &workspace.locks, update)?;
        let mut wider = scope.clone();
        for name in in_a_third_form.chain(dangling.iter().map(|dependency| &dependency.package)) {
            wider.packages.extend(self.relatives(name));
        }
        Ok(wider)
    }

    /// Widens the scope when the missing part is unknown: first by the shared files, and the next time by every
    /// package.
    fn widen_blindly(&self, scope: &Scope) -> Scope {
        let mut packages = scope.packages.clone();
        if scope.has_shared_files {
            packages.extend(self.workspace.project.packages.keys().cloned());
            packages.extend(self.committed.keys().filter_map(|path| package_of(path)));
        }
        Scope {
            packages,
            has_shared_files: true,
        }
    }

    /// Lists the package, the packages that share its lock, and the former names of all of them.
    fn relatives<'b>(&'b self, name: &'b PackageName) -> impl Iterator<Item = PackageName> {
        let project = &self.workspace.project;
        let owner = project
            .packages
            .get(name)
            .map_or(name, PackageFile::lock_owner);
        let sharing = project
            .sharing(owner)
            .flat_map(|file| file.base.moved_from.iter().chain([&file.name]));
        sharing.chain([name]).cloned()
    }

    fn changes(&self, scope: &Scope) -> Result<FileEdits, ProjectError> {
        let project = &self.workspace.project;
        let is_in_scope = |path: &&String| match package_of(path) {
            Some(name) => scope.packages.contains(&name),
            None => {
                scope.has_shared_files
                    && SHARED_FOLDERS.iter().any(|folder| path.starts_with(folder))
            }
        };
        let mut paths = BTreeSet::from_iter(self.committed.keys().filter(is_in_scope).cloned());
        for package in scope
            .packages
            .iter()
            .filter_map(|name| project.packages.get(name))
        {
            paths.extend(own_paths(package));
            paths.extend(self.new_licenses(package));
        }
        if scope.has_shared_files {
            paths.extend(SHARED_FILES.map(str::to_owned));
            paths.extend(
                project
                    .files
                    .keys()
                    .map(|path| format!("specs/files/{path}")),
            );
            paths.extend(
                project
                    .templates
                    .keys()
                    .map(|path| format!("templates/{path}")),
            );
        }

        let mut changes = FileEdits::new();
        for path in paths {
            let content = fs::optional(fs::read(&project.root.join(&path), MAX_FILE))?;
            let content = content.map(|bytes| self.line_ends.as_committed(&path, bytes));
            if content.as_ref() != self.committed.get(&path) {
                changes.insert(path, content);
            }
        }
        Ok(changes)
    }

    /// Returns the paths of the package's licences that HEAD lacks. If there are any, adds the file of licence groups.
    fn new_licenses(&self, package: &PackageFile) -> Vec<String> {
        let names = package
            .base
            .license
            .leaves()
            .map(|name| format!("licenses/{name}"));
        let own = names.filter(|path| self.workspace.project.files.contains_key(path));
        let mut paths = Vec::from_iter(own.map(|path| format!("specs/files/{path}")));
        paths.retain(|path| !self.committed.contains_key(path));
        if !paths.is_empty() {
            paths.push(LICENSE_GROUPS.to_owned());
        }
        paths
    }

    fn try_out(&self, changes: &FileEdits, scratch: &Path) -> Result<Trial, ProjectError> {
        let copy = scratch::copy(&self.committed, changes, scratch)?;
        let project = Project::load(copy.path(), &|_| false)?;
        let workspace = Workspace {
            locks: Lock::load_all(&project)?,
            project,
        };
        Ok(Trial {
            update: workspace.compare(&workspace.locks)?,
            workspace,
        })
    }
}

impl Trial {
    fn generated(&self) -> FileEdits {
        let update = &self.update;
        let changed = update
            .changes
            .iter()
            .map(|it| (it.path.as_str(), update.new.get(&it.path).cloned()));
        let ledger = (Ledger::FILE, Some(update.ledger().to_string().into_bytes()));
        changed
            .chain([ledger])
            .map(|(path, content)| (update.location.path(path), content))
            .collect()
    }
}

/// Lists every path that a package may be read from. Some of the files do not exist.
fn own_paths(package: &PackageFile) -> Vec<String> {
    let mut paths =
        Vec::from(["package.yaml", "package.yml", "lock.json", FOLLOWED_LOCK].map(str::to_owned));
    paths.extend(package.files.keys().map(|path| format!("files/{path}")));
    for (revision, files) in &package.kept {
        paths.extend(files.keys().map(|path| format!("stable/{revision}/{path}")));
    }
    paths
        .iter()
        .map(|path| format!("specs/{}/{path}", package.name))
        .collect()
}
