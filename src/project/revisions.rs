//! Finds the committed ebuilds that need a new revision, and keeps a stable ebuild beside its new revision.

use std::collections::BTreeSet;

use super::{ProjectError, Workspace};
use crate::gentoo::{PackageName, Version};
use crate::git::Repo;
use crate::lock::Locks;
use crate::overlay::{Action, Update};
use crate::render::Comparison;
use crate::resolve::{self, Ebuild};
use crate::spec::Problem;
use crate::sys::Files;

/// The state of a project after some ebuilds get a new revision.
pub struct Revised {
    pub locks: Locks,
    pub update: Update,
    /// Copies of the stable ebuilds, by their paths from the project's root.
    pub kept: Files,
}

struct Kept {
    package: PackageName,
    revision: Version,
    files: Files,
}

impl Workspace {
    /// Lists the committed ebuilds that need a new revision because of `update`. `update` must come from `locks`.
    pub fn revised(&self, locks: &Locks, update: &Update) -> Result<Vec<String>, ProjectError> {
        if !update
            .changes
            .iter()
            .any(|change| change.action == Action::Update)
        {
            return Ok(Vec::new());
        }
        let repo = Repo::open_if_any(&self.project.root)?;
        let Some(head) = repo.as_ref().and_then(Repo::head) else {
            return Ok(Vec::new());
        };
        let mut revised = Vec::new();
        for ebuild in &resolve::all(&self.project, locks)? {
            let path = ebuild.path();
            // A live ebuild needs no revision, because users choose when to rebuild it.
            if !ebuild.is_live()
                && update.old.contains_key(&path)
                && self.comparison(ebuild, update).installs_differently()
                && head.has(&update.location.path(&path))
            {
                revised.push(path);
            }
        }
        Ok(revised)
    }

    /// Raises the revision of each ebuild at these paths by one. Nothing is written.
    pub fn revise(
        &mut self,
        locks: &Locks,
        update: &Update,
        paths: &[String],
    ) -> Result<Revised, ProjectError> {
        let mut revised = locks.clone();
        let mut stable = Vec::new();
        for ebuild in &resolve::all(&self.project, locks)? {
            if !paths.contains(&ebuild.path()) {
                continue;
            }
            let lock = revised.get_mut(ebuild.file.lock_owner());
            let releases = lock.into_iter().flat_map(|lock| &mut lock.releases);
            for release in releases.filter(|it| it.version == ebuild.release.version) {
                let count = release.revbumps_of(ebuild.file) + 1;
                release.revbumps.insert(ebuild.name().clone(), count);
            }
            if ebuild.is_stable() {
                stable.push(self.copy(ebuild, update)?);
            }
        }

        let mut kept = Files::new();
        for Kept {
            package,
            revision,
            files,
        } in stable
        {
            let in_project = |(path, bytes): (&String, &Vec<u8>)| {
                (
                    format!("specs/{package}/stable/{revision}/{path}"),
                    bytes.clone(),
                )
            };
            kept.extend(files.iter().map(in_project));
            let file = self
                .project
                .packages
                .get_mut(&package)
                .expect("it was just resolved");
            file.kept.insert(revision, files);
        }
        Ok(Revised {
            update: self.compare(&revised)?,
            locks: revised,
            kept,
        })
    }

    fn comparison<'a>(&'a self, ebuild: &'a Ebuild<'a>, update: &'a Update) -> Comparison<'a> {
        Comparison {
            project: &self.project,
            ebuild,
            old: &update.old,
            new: &update.new,
            has_same_recipe: update.keeps_recipe(&ebuild.path()),
        }
    }

    /// Copies the ebuild as it is on disk, with the files and Manifest lines that it may need.
    fn copy(&self, ebuild: &Ebuild<'_>, update: &Update) -> Result<Kept, Problem> {
        let name = ebuild.name();
        if let Some(file) = self.comparison(ebuild, update).changed_file() {
            let message = format!(
                "{name}-{} is stable, so its ebuild is kept, and that ebuild would get the changed file too",
                ebuild.version
            );
            let problem = Problem::in_file(format!("specs/{name}/files/{file}"), message);
            return Err(problem.help("give the changed file another name"));
        }
        let mut files = Files::new();
        for (path, bytes) in &update.old {
            let inside = path.strip_prefix(&format!("{name}/"));
            let is_needed = |inside: &&str| inside.starts_with("files/") || *path == ebuild.path();
            files.extend(
                inside
                    .filter(is_needed)
                    .map(|inside| (inside.to_owned(), bytes.clone())),
            );
        }

        let lines = |tree: &Files| {
            let manifest = tree
                .get(&format!("{name}/Manifest"))
                .map_or(&[][..], Vec::as_slice);
            BTreeSet::from_iter(
                manifest
                    .split_inclusive(|byte| *byte == b'\n')
                    .map(<[u8]>::to_vec),
            )
        };
        let lost = Vec::from_iter(
            lines(&update.old)
                .difference(&lines(&update.new))
                .flatten()
                .copied(),
        );
        if !lost.is_empty() {
            files.insert("Manifest".to_owned(), lost);
        }
        Ok(Kept {
            package: name.clone(),
            revision: ebuild.version.clone(),
            files,
        })
    }
}
