//! Compares the Python requirements and the lists of crates that two releases declare in their archives.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;

use super::FollowError;
use super::feed::{self, RemoteId};
use super::pins::Pair;
use super::requirements::{Dependencies, Requirements};
use super::sources::{Distfile, base_name, places};
use crate::fetch::{Downloader, Purpose, Supply, TextMember, Wanted};
use crate::gentoo::{Manifest, Version};
use crate::lock::Requires;
use crate::spec::{Metadata, PypiFeed, Settings};
use crate::upstream::{self, FeedError, Offer, OfferedFile, PythonMetadata};

pub struct Archives<'a> {
    pub pair: &'a Pair<'a>,
    /// A Manifest that lists the files of both releases.
    pub manifest: &'a Manifest,
    pub settings: &'a Settings,
    pub downloader: &'a Downloader<'a>,
}

#[derive(Deserialize)]
struct CargoLock {
    package: Vec<Crate>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Crate {
    name: String,
    version: String,
    /// The place that the crate comes from. The project's own crates have no source.
    source: Option<String>,
}

impl Archives<'_> {
    /// Fails if the new release needs other crates, a newer Rust or other Python packages than the `copy` has.
    pub fn compare(&self, copy: &Metadata) -> Result<(), FollowError> {
        if let Some(pin) = self.pair.crates() {
            self.compare_rust(pin)?;
        }
        let Some(dependencies) = Dependencies::of(copy) else {
            return Ok(());
        };
        match &self.changed_requirements(&dependencies)?[..] {
            [] => Ok(()),
            changes => Err(FollowError::NeedsPerson(changes.join("; "))),
        }
    }

    /// Puts these files into DISTDIR. If upstream no longer has some of them, returns the error for the first missing
    /// file.
    pub fn fetch(&self, files: &[Distfile]) -> Result<Option<String>, FollowError> {
        let needed = files.iter().filter(|it| !it.is_for_tests);
        let places = Vec::from_iter(needed.filter_map(|it| places(it, None).into_iter().next()));
        let wanted: Vec<_> = places.iter().map(|it| self.wanted(it)).try_collect()?;
        let mut missing = None;
        for fetched in self.downloader.fetch_all(&wanted) {
            match fetched {
                Err(error) if error.is_not_found() => missing = missing.or(Some(error.to_string())),
                other => drop(other?),
            }
        }
        Ok(missing)
    }

    /// Compares the crates and the minimum Rust version. The ebuild may build in any folder of the archive, so every
    /// `Cargo.lock` and `Cargo.toml` counts.
    fn compare_rust(&self, pin: String) -> Result<(), FollowError> {
        let is_of_cargo =
            |_: &str, path: &str| matches!(base_name(path), "Cargo.lock" | "Cargo.toml");
        let [old, new] = self.members(&is_of_cargo)?;
        if crates(&old).is_empty() || crates(&old) != crates(&new) {
            return Err(FollowError::NeedsPerson(pin));
        }
        match least_rust(&new).filter(|it| Some(it) > least_rust(&old).as_ref()) {
            Some(rust) => Err(FollowError::NeedsPerson(format!(
                "it now requires Rust {rust}"
            ))),
            None => Ok(()),
        }
    }

    /// Describes each change of a Python requirement that the copy does not follow.
    fn changed_requirements(&self, copy: &Dependencies) -> Result<Vec<String>, FollowError> {
        let members = self.members(&Requirements::are_in)?;
        let [mut old, mut new] = members.map(|it| Requirements::of(&it));
        if !(old.is_whole && new.is_whole)
            && let Some(before) = self.indexed_requirements(self.pair.old)?
            && let Some(after) = self.indexed_requirements(self.pair.new)?
        {
            (old.run, old.python) = (before.dist, before.python);
            (new.run, new.python) = (after.dist, after.python);
        }
        Ok(copy.outdated_by(&old, &new))
    }

    /// Reads the wanted files from the old release and from the new release. For each release, the files come from its
    /// first archive that the other release does not have.
    fn members(
        &self,
        is_wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<[Vec<TextMember>; 2], FollowError> {
        let read = |version, own: &[Distfile], others: &[Distfile]| {
            let is_own = |it: &&Distfile| others.iter().all(|other| other.name != it.name);
            match own.iter().filter(is_own).find(|it| it.is_archive()) {
                Some(file) => self.read(file, version, is_wanted),
                None => Ok(Vec::new()),
            }
        };
        let Pair {
            old,
            new,
            old_files,
            new_files,
            ..
        } = self.pair;
        Ok([
            read(old, old_files, new_files)?,
            read(new, new_files, old_files)?,
        ])
    }

    fn read(
        &self,
        file: &Distfile,
        version: &Version,
        is_wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Vec<TextMember>, FollowError> {
        let listed = self.listed(version, file.name.ends_with(".whl"))?;
        for place in places(file, listed.as_ref()) {
            match self
                .downloader
                .read_members(&self.wanted(&place)?, is_wanted)
            {
                Err(error) if error.is_not_found() => {}
                members => return Ok(members?),
            }
        }
        Err(FollowError::NeedsPerson(format!(
            "the two releases cannot be compared, because {} is no longer there",
            file.url()
        )))
    }

    fn wanted<'w>(&'w self, place: &'w OfferedFile) -> Result<Wanted<'w>, FollowError> {
        Ok(Wanted {
            name: &place.name,
            url: place.address()?,
            supply: Supply::DistdirOrUpstream,
            expected: self.manifest.0.get(&place.name).cloned(),
            hashes: &self.settings.hashes,
            purpose: Purpose::LockAttested,
        })
    }

    /// Reads a release's requirements from Python's index. A build backend may compute the requirements, and then only
    /// the files that were uploaded to the index show them.
    fn indexed_requirements(&self, version: &Version) -> Result<Option<Requires>, FollowError> {
        for wheels in [true, false] {
            let offer = self.listed(version, wheels)?;
            if let Some(file) = offer.iter().flat_map(|it| &it.files).next() {
                let metadata = PythonMetadata::read(file, self.downloader)?;
                return Ok(Some(metadata.requires()));
            }
        }
        Ok(None)
    }

    /// Returns the release as Python's index lists it, if the package has such a remote-id or feed.
    fn listed(&self, version: &Version, wheels: bool) -> Result<Option<Offer>, FeedError> {
        let file = &self.pair.package.file;
        let ids = feed::usable_remote_ids(&file.name, self.pair.overlay).unwrap_or_default();
        let named = || ids.iter().find_map(RemoteId::python_project);
        let Some(project) = file.base.upstream.pypi().cloned().or_else(named) else {
            return Ok(None);
        };
        let project = PypiFeed { wheels, ..project };
        let listing = match upstream::python_releases(self.downloader.client, &project, &[]) {
            Err(FeedError::Misfit { .. } | FeedError::NoIndex) => return Ok(None),
            listing => listing?,
        };
        let mut offers = listing.releases.into_iter().filter_map(|it| it.offer);
        Ok(offers.find(|it| it.version == version.with_revision(0)))
    }
}

fn crates(members: &[TextMember]) -> BTreeSet<(&str, Crate)> {
    let mut all = BTreeSet::new();
    for member in members.iter().filter(|it| it.name.ends_with(".lock")) {
        let locked = toml::from_str(&member.text).map_or(Vec::new(), |it: CargoLock| it.package);
        let foreign = locked.into_iter().filter(|it| it.source.is_some());
        all.extend(foreign.map(|it| (member.name.as_str(), it)));
    }
    all
}

fn least_rust(members: &[TextMember]) -> Option<Version> {
    let lines = members.iter().flat_map(|it| it.text.lines());
    let values = lines.filter_map(|it| it.strip_prefix("rust-version")?.split(['"', '\'']).nth(1));
    values.filter_map(|it| it.parse().ok()).max()
}
