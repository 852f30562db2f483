//! Compares what two releases say of themselves: their Python requirements, and their lists of crates.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::FollowError;
use super::feed::{self, RemoteId};
use super::pins::Pair;
use super::requirements::{Dependencies, Requirements};
use super::sources::{Distfile, places};
use crate::fetch::{Downloader, Purpose, Supply, TextMember, Wanted};
use crate::gentoo::{Manifest, Version};
use crate::spec::{PypiFeed, Settings};
use crate::upstream::{self, FeedError, Offer, PythonMetadata};

pub struct Archives<'a> {
    pub pair: &'a Pair<'a>,
    /// It has the files of both releases.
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
    /// The project's own crates have none.
    source: Option<String>,
}

impl Archives<'_> {
    pub fn have_the_same_crates(&self) -> Result<bool, FollowError> {
        let crates = |members: Vec<TextMember>| {
            let lock: CargoLock = toml::from_str(&members.first()?.text).ok()?;
            let foreign = lock.package.into_iter().filter(|it| it.source.is_some());
            Some(BTreeSet::from_iter(foreign))
        };
        let [old, new] = self.members(&|_, name| name == "Cargo.lock")?.map(crates);
        Ok(old.is_some() && old == new)
    }

    /// Describes each change of a Python requirement that the copy does not follow.
    pub fn changed_requirements(&self, copy: &Dependencies) -> Result<Vec<String>, FollowError> {
        let members = self.members(&Requirements::are_in)?;
        let [mut old, mut new] = members.map(|it| Requirements::of(&it));
        if !(old.is_whole && new.is_whole)
            && let Some(before) = self.indexed_requirements(self.pair.old)?
            && let Some(after) = self.indexed_requirements(self.pair.new)?
        {
            (old.run, new.run) = (before, after);
        }
        Ok(copy.outdated_by(&old, &new))
    }

    /// Reads from the old release and from the new one, each time from the first archive that the other lacks.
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
            let archive = Wanted {
                name: &place.name,
                url: place.address()?,
                supply: Supply::DistdirOrUpstream,
                expected: self.manifest.0.get(&place.name).cloned(),
                hashes: &self.settings.hashes,
                purpose: Purpose::LockAttested,
            };
            match self.downloader.read_members(&archive, is_wanted) {
                Err(error) if error.is_not_found() => {}
                members => return Ok(members?),
            }
        }
        Err(FollowError::NeedsPerson(format!(
            "the two releases cannot be compared, since {} is no longer there",
            file.url()
        )))
    }

    /// A build backend may work the requirements out, and then only what was uploaded to the index shows them.
    fn indexed_requirements(&self, version: &Version) -> Result<Option<Vec<String>>, FollowError> {
        for wheels in [true, false] {
            let offer = self.listed(version, wheels)?;
            if let Some(file) = offer.iter().flat_map(|it| &it.files).next() {
                let metadata = PythonMetadata::read(file, self.downloader)?;
                return Ok(Some(metadata.requires().dist));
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
