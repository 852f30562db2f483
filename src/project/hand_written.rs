//! The hand-written packages of an adopted overlay. Each package gets a lock that is made from its ebuilds on disk.
//!
//! The stored lock has only what the ebuilds cannot show: holds, drops, and accepted findings.

use super::commit_message::versions;
use super::{ProjectError, Workspace};
use crate::bump::{self, Proposal, Request};
use crate::execute::Setup;
use crate::follow::{self, Depth, Portage};
use crate::gentoo::{PackageName, ebuild_at};
use crate::git::{Ignored, LineEnds};
use crate::lock::{Hold, Lock, Release};
use crate::overlay::hand_written_ebuilds;
use crate::spec::{Followed, Problem, Problems, Project};
use crate::sys::{At, Files, FsError};

impl Workspace {
    pub(super) fn find_hand_written(
        &mut self,
        is_ignored: impl Fn(&str) -> bool,
    ) -> Result<(), Problems> {
        let project = &mut self.project;
        let paths = hand_written_ebuilds(&project.root).map_err(Problem::from)?;
        let ebuilds = paths
            .iter()
            .filter(|it| !is_ignored(it))
            .filter_map(|it| ebuild_at(it));
        for (name, version) in ebuilds.filter(|it| !project.packages.contains_key(&it.0)) {
            let package = project.followed.entry(name);
            let package = package.or_insert_with_key(|name| Followed::without_a_spec(name.clone()));
            let target = project.root.join(package.path(&version)).read_link();
            let target = target
                .ok()
                .and_then(|it| Some(it.file_name()?.to_str()?.to_owned()));
            let target = target.and_then(|it| ebuild_at(&format!("{}/{it}", package.file.name)));
            package.linked.extend(target.map(|it| it.1));
            package.ebuilds.insert(version);
        }
        let packages = self.project.followed.values();
        let locks = packages.map(|it| Ok::<_, Problem>((it.file.name.clone(), self.lock_of(it)?)));
        let locks = Problems::all(locks)?;
        self.locks.extend(locks);
        Ok(())
    }

    fn lock_of(&self, package: &Followed) -> Result<Lock, Problem> {
        let root = &self.project.root;
        let stored = Lock::load(root, Lock::followed_path(&package.file.name))?;
        let mut lock = Lock {
            releases: Vec::new(),
            ..stored.clone()
        };
        // A hold is about one exact copy of an ebuild. If a person edits the original, the copy changes and the
        // hold ends.
        lock.held.retain(|Hold { release, .. }| {
            let original = package.original_for(&release.version);
            let digest = original.and_then(|version| {
                let path = package.path(version);
                let bytes = std::fs::read(root.join(&path)).ok()?;
                Some(follow::digest_of_copy(
                    &LineEnds::of(root).as_committed(&path, bytes),
                ))
            });
            digest == release.copy
        });
        for version in package.released() {
            let mut release = Release::on_disk(version);
            let earlier = stored
                .locked_and_held()
                .find(|it| it.version == release.version);
            release.accepted = earlier.map(|it| it.accepted.clone()).unwrap_or_default();
            lock.insert(release);
        }
        Ok(lock)
    }

    pub(super) fn read_hand_written_again(
        &mut self,
        name: &PackageName,
    ) -> Result<(), ProjectError> {
        let ebuilds = versions(name, self.files_on_disk(name)?.keys());
        let package = self.project.followed.get_mut(name).expect("it is followed");
        package.ebuilds = ebuilds;
        let lock = self.lock_of(&self.project.followed[name])?;
        self.locks.insert(name.clone(), lock);
        Ok(())
    }

    /// Reads the files below a folder, by their paths from the project's root, as git would commit them.
    pub(super) fn files_on_disk(&self, folder: &str) -> Result<Files, FsError> {
        let root = &self.project.root;
        let (ignored, line_ends) = (Ignored::of(root), LineEnds::of(root));
        let mut files = Files::new();
        for entry in walkdir::WalkDir::new(root.join(folder))
            .into_iter()
            .flatten()
        {
            let path = entry
                .path()
                .strip_prefix(root)
                .ok()
                .and_then(|it| it.to_str());
            if let Some(path) = path.filter(|it| entry.path().is_file() && !ignored.has(it)) {
                let bytes = std::fs::read(entry.path()).at(path)?;
                files.insert(path.to_owned(), line_ends.as_committed(path, bytes));
            }
        }
        Ok(files)
    }

    /// Returns the lock that `bump` would write. Only a hand-written package needs `portage`.
    pub fn propose(
        &self,
        owner: &PackageName,
        request: &Request<'_>,
        portage: Option<&Portage<'_>>,
    ) -> Result<Proposal, ProjectError> {
        propose(&self.project, owner, &self.locks[owner], request, portage)
    }

    /// Adds a copied ebuild for each new release in a lock, and removes the ebuilds of releases that a lock lacks.
    pub(super) fn add_copies(&self, overlay: &mut Files) {
        for (name, package) in &self.project.followed {
            let edits = follow::edits(package, &self.locks[name], overlay, &self.project.settings);
            for (path, content) in edits {
                match content {
                    Some(bytes) => overlay.insert(path, bytes),
                    None => overlay.remove(&path),
                };
            }
        }
    }

    /// Copies Portage's answers about distfiles from an `earlier` state of the project.
    pub fn remember_survey(&mut self, earlier: &Self) {
        for (name, package) in &mut self.project.followed {
            let known = earlier.project.followed.get(name);
            package.distfiles = known.map(|it| it.distfiles.clone()).unwrap_or_default();
        }
    }

    /// Finds the feeds of the hand-written packages among `names`. If there are no such packages, starts no container
    /// and returns `None`.
    pub fn survey<'a>(
        &mut self,
        names: &[PackageName],
        depth: Depth,
        setup: impl FnOnce(&Self) -> Result<Setup, FsError>,
        say: &'a dyn Fn(String),
    ) -> Result<Option<Portage<'a>>, ProjectError> {
        if !names
            .iter()
            .any(|it| self.project.followed.contains_key(it))
        {
            return Ok(None);
        }
        let portage = Portage {
            setup: setup(self)?,
            overlay: self.overlay_on_disk()?,
            say,
        };
        follow::survey(&mut self.project, names, &portage, depth)?;
        Ok(Some(portage))
    }
}

pub fn propose(
    project: &Project,
    owner: &PackageName,
    lock: &Lock,
    request: &Request<'_>,
    portage: Option<&Portage<'_>>,
) -> Result<Proposal, ProjectError> {
    Ok(
        match portage.filter(|_| project.followed.contains_key(owner)) {
            Some(portage) => follow::propose(project, owner, lock, request, portage)?,
            None => bump::propose(project, &project.packages[owner], lock, request)?,
        },
    )
}

/// Returns the text of the file at `Lock::followed_path`, or `None` if there is nothing to store.
pub(super) fn stored_text(lock: &Lock) -> Option<String> {
    let accepted = lock.releases.iter().filter(|it| !it.accepted.is_empty());
    let releases = accepted.map(|it| Release {
        accepted: it.accepted.clone(),
        ..Release::on_disk(&it.version)
    });
    let stored = Lock {
        releases: releases.collect(),
        ..lock.clone()
    };
    (stored != Lock::default()).then(|| stored.to_json())
}
