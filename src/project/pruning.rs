//! Drops the releases that exceed a spec's `keep`, unless an ebuild of the overlay still needs them.

use std::collections::{BTreeMap, BTreeSet};

use super::{ProjectError, Snapshot};
use crate::bump::policy::{self, Surplus};
use crate::gentoo::{PackageName, Version, is_stable_keyword};
use crate::lock::Locks;
use crate::plan::{Links, Listed, Offer};
use crate::spec::Problems;

/// Some versions of each lock. The key is the package that has the lock.
pub type Releases = BTreeMap<PackageName, BTreeSet<Version>>;

pub struct Pruned {
    pub locks: Locks,
    /// Each note says why a release stays although `keep` would drop it.
    pub notes: Vec<String>,
}

impl Snapshot {
    /// Returns all locks, after dropping releases from the locks of the packages in `owners`.
    pub fn pruned<'a>(
        &self,
        owners: impl IntoIterator<Item = &'a PackageName>,
        links: &Links,
    ) -> Result<Pruned, Problems> {
        let project = &self.workspace.project;
        let mut dropped = Releases::new();
        let mut notes = Vec::new();
        for owner in owners {
            let mut surplus = policy::surplus(project, project.owner(owner), &self.locks()[owner])?;
            if project.followed.contains_key(owner) {
                self.keep_hand_written(owner, &mut surplus);
            }
            notes.append(&mut surplus.notes);
            dropped.insert(owner.clone(), surplus.versions);
        }

        // A release that stays may itself need other releases, so the search starts again each time.
        while let Some((needed, why)) = self.first_need(&self.paths_of(&dropped), links) {
            for listed in needed {
                let release = listed.release();
                let versions = dropped.get_mut(project.owner_of(&listed.package));
                if versions.is_some_and(|versions| versions.remove(&release)) {
                    notes.push(format!("{release} stays, because {why}"));
                }
            }
        }

        let mut locks = self.locks().clone();
        for (owner, lock) in &mut locks {
            let is_dropped = |version| dropped.get(owner).is_some_and(|it| it.contains(&version));
            lock.releases.retain(|it| !is_dropped(it.version.clone()));
        }
        Ok(Pruned { locks, notes })
    }

    /// Keeps a hand-written version if it is stable, if another ebuild links to it, or if it is the last in its slot.
    fn keep_hand_written(&self, name: &PackageName, surplus: &mut Surplus) {
        let mut ebuilds = Vec::from_iter(self.catalog.versions_of(name).filter(|it| !it.is_live()));
        ebuilds.sort_by(|a, b| b.version.cmp(&a.version));
        for listed in &ebuilds {
            let mut keywords = listed.declared.keywords.iter().flatten();
            let stays = |it: &&&Listed| !surplus.versions.contains(&it.release());
            let why = if keywords.any(|it| is_stable_keyword(it)) {
                "it is stable"
            } else if self.workspace.project.followed[name]
                .linked
                .contains(&listed.version)
            {
                "another ebuild is a link to it"
            } else if ebuilds
                .iter()
                .filter(stays)
                .all(|it| it.slot() != listed.slot())
            {
                "it is the last of its slot"
            } else {
                continue;
            };
            let release = listed.release();
            if surplus.versions.remove(&release) {
                surplus
                    .notes
                    .push(format!("{release} stays, because {why}"));
            }
        }
    }

    /// Finds an ebuild that stays and needs some of the ebuilds in `gone`. Returns the needed ebuilds, and the reason.
    fn first_need(&self, gone: &BTreeSet<String>, links: &Links) -> Option<(Vec<&Listed>, String)> {
        let those = |holds: &dyn Fn(&Listed) -> bool| {
            let all = gone.iter().filter_map(|path| self.catalog.find(path));
            Some(Vec::from_iter(all.filter(|it| holds(it)))).filter(|found| !found.is_empty())
        };
        let mut staying = self.catalog.all().filter(|it| !gone.contains(&it.path));
        let unread = staying.find_map(|user| {
            let needed = those(&|it| {
                it.package != user.package && user.declared.has_unread_need_of(&it.package)
            })?;
            Some((
                needed,
                format!("{user} needs a version that only bash can work out"),
            ))
        });
        unread.or_else(|| {
            let mut stranded = Offer::without(&self.catalog, gone).stranded(links);
            stranded.find_map(|(why, paths)| {
                Some((those(&|it| paths.contains(&it.path))?, why.to_string()))
            })
        })
    }

    /// Fails if an ebuild that stays needs one of the ebuilds in `gone`. Only ebuilds that `counts` picks are checked.
    pub fn may_lose(
        &self,
        gone: &BTreeSet<String>,
        counts: impl Fn(&Listed) -> bool,
    ) -> Result<(), ProjectError> {
        let links = Links::default();
        let stranded = Offer::without(&self.catalog, gone).stranded(&links);
        let mut stranded = Vec::from_iter(stranded.map(|(stranded, _)| stranded));
        stranded.retain(|it| self.catalog.find(&it.path).is_some_and(&counts));
        if stranded.is_empty() {
            return Ok(());
        }
        Err(ProjectError::Stranded(stranded))
    }

    /// Returns the paths of the ebuilds that come from these releases.
    pub fn paths_of(&self, releases: &Releases) -> BTreeSet<String> {
        let project = &self.workspace.project;
        let comes_from_one = |listed: &&Listed| {
            let file = project.packages.get(&listed.package);
            let is_kept_revision = file.is_some_and(|it| it.kept.contains_key(&listed.version));
            let versions = releases.get(project.owner_of(&listed.package));
            (listed.has_spec || is_kept_revision || project.followed.contains_key(&listed.package))
                && versions.is_some_and(|it| it.contains(&listed.release()))
        };
        let all = self.catalog.all().filter(comes_from_one);
        all.map(|listed| listed.path.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;
    use crate::sample::{self, BINARY, Draft, SOURCE};

    /// Returns the remaining versions of `a/demo`, and the notes.
    fn pruned(draft: Draft) -> String {
        let owner = sample::package("demo");
        let pruned = draft.load().snapshot().pruned([&owner], &Links::default());
        let Pruned { locks, notes } = pruned.unwrap();
        let versions = join(locks[&owner].versions(), " ");
        join([versions].into_iter().chain(notes), "; ")
    }

    #[test]
    fn keep_drops_the_oldest_that_are_neither_pinned_nor_stable() {
        for (rest, left) in [
            ("", "1.1 1.2 2.1 2.2"),
            ("releases: {keep: 1}", "2.2"),
            ("releases: {keep: 3}", "1.2 2.1 2.2"),
            ("releases: {keep: 1, series: 1}", "1.2 2.2"),
            ("releases: {keep: 1, pin: [1]}", "1.1 1.2 2.2"),
            ("releases: {keep: 1}\nstable: {amd64: [1.2]}", "1.2 2.2"),
        ] {
            let draft =
                Draft::default().with("demo", &format!("{SOURCE}{rest}"), "1.1, 1.2, 2.1, 2.2");
            assert_eq!(pruned(draft), left, "{rest}");
        }
    }

    #[test]
    fn the_last_version_for_a_target_or_a_dependency_stays() {
        let binary = BINARY.replace(
            "prebuilt: ",
            "prebuilt: {install: {from: lib, to: /usr/lib}}",
        );
        let library = |policy: &str, releases| {
            Draft::default().with(
                "demo",
                &format!("{binary}releases: {{keep: 1, {policy}}}"),
                releases,
            )
        };
        let loses_arm64 = "1 amd64 arm64, 2 amd64 arm64, 3 amd64";
        let user = format!("{SOURCE}rdepend: <a/demo-2");
        for (draft, left) in [
            (
                library("", loses_arm64),
                "2 3; 2 stays, as the last version for arm64",
            ),
            (library("gone: [arm64]", loses_arm64), "3"),
            (
                library("", "1 amd64/12, 2 amd64/13"),
                "1 2; 1 stays, as the last version for amd64 with CUDA 12",
            ),
            (
                library("", "1 amd64, 2 amd64, 3 amd64").with("user", &user, "1"),
                "1 3; 1 stays, because a/user-1 needs <a/demo-2",
            ),
        ] {
            assert_eq!(pruned(draft), left);
        }
    }
}
