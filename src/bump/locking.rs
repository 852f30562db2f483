//! Turns a feed's offer into a locked release. Every file gets its digests, and no locked file changes without an
//! error.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::{BumpError, Request, naming};
use crate::fetch::{FetchError, Fetched, Wanted};
use crate::fetch::{Purpose, Supply};
use crate::gentoo::{DistEntry, DistName, HashKind};
use crate::lock::{Attested, Lock, LockedFile, Origin, Release, Requires, Role};
use crate::resolve::is_wanted;
use crate::spec::{Located, PackageFile, RelPath, Settings, Spec};
use crate::upstream::{FeedError, Offer, OfferedFile, PythonMetadata, refuse_credentials};

/// The settings with which one package's releases are locked.
pub struct Locking<'a> {
    pub package: &'a PackageFile,
    pub settings: &'a Settings,
    pub request: &'a Request<'a>,
}

/// The facts that are known about one file so far.
struct Knowledge {
    offered: OfferedFile,
    size: Option<u64>,
    digests: BTreeMap<HashKind, Attested>,
    folder: Option<RelPath>,
    /// The file's name in the lock. `--accept` takes this name.
    locked_as: Option<DistName>,
    /// True if the known digests come from another name or URL, or if the user has asked to check the file again.
    is_in_doubt: bool,
    /// True if the feed or `--digests` gives a digest, so that a download would show nothing new.
    is_attested: bool,
}

impl Locking<'_> {
    pub fn release(&self, offer: &Offer, spec: &Spec, lock: &Lock) -> Result<Release, BumpError> {
        let old = lock.release(&offer.version);
        self.refuse_moved_tag(offer, old)?;
        let offered = self.files(offer, spec, lock)?;
        refuse_credentials(&offered, &spec.upstream)?;
        let known = offered.into_iter().map(|file| self.gather(file, lock));
        let mut files = known.collect::<Result<Vec<_>, _>>()?;
        self.complete(&mut files)?;
        let earlier = lock
            .locked_and_held()
            .find(|it| it.version == offer.version);
        let requires = self.requires(&mut files, earlier)?;
        Ok(Release {
            version: offer.version.clone(),
            label: offer.label.clone(),
            commit: offer.commit.clone(),
            revbumps: old.map(|old| old.revbumps.clone()).unwrap_or_default(),
            accepted: earlier.map(|it| it.accepted.clone()).unwrap_or_default(),
            copy: None,
            requires,
            files: files.into_iter().map(Knowledge::locked).collect(),
        })
    }

    /// Gets the digests of one file that no lock has.
    pub fn file(&self, offered: OfferedFile) -> Result<LockedFile, BumpError> {
        let mut files = [self.gather(offered, &Lock::default())?];
        self.complete(&mut files)?;
        let [file] = files;
        Ok(file.locked())
    }

    /// Reads the metadata of each file from Python's index, unless an earlier lock of the release has it.
    fn requires(
        &self,
        files: &mut [Knowledge],
        earlier: Option<&Release>,
    ) -> Result<Vec<Requires>, BumpError> {
        let read = |file: &mut Knowledge| {
            let name = file.offered.name.clone();
            let is_it = |it: &&LockedFile| it.name == name && it.digests == file.digests;
            let known =
                earlier.and_then(|it| Some((it.files.iter().find(is_it)?, it.requires_of(&name)?)));
            if let Some((locked, requires)) = known {
                file.folder = locked.folder.clone();
                return Ok((name, requires.clone()));
            }
            let metadata = PythonMetadata::read(&file.offered, self.request.downloader)?;
            file.folder = metadata.folder.clone();
            Ok((name, metadata.requires()))
        };
        let indexed = files.par_iter_mut().filter(|it| it.offered.url.is_none());
        let of_files: Result<Vec<_>, BumpError> = indexed.map(read).collect();
        Ok(Requires::grouped(of_files?))
    }

    fn refuse_moved_tag(&self, offer: &Offer, old: Option<&Release>) -> Result<(), BumpError> {
        if let (Some(old), Some(new)) = (old.and_then(|old| old.commit.as_ref()), &offer.commit)
            && old != new
            && !self.request.accepts(&offer.label)
        {
            return Err(changed(
                &offer.label,
                format!("it was commit {old}, and is {new}"),
            ));
        }
        Ok(())
    }

    /// Lists the files to lock: first upstream's files, and then the spec's own `distfiles`.
    fn files(
        &self,
        offer: &Offer,
        spec: &Spec,
        lock: &Lock,
    ) -> Result<Vec<OfferedFile>, BumpError> {
        let mut files = offer.files.clone();
        // A file that the feed no longer lists stays in the lock, because installed systems were built from that file.
        let locked = lock
            .release(&offer.version)
            .into_iter()
            .flat_map(|old| &old.files);
        let unlisted =
            locked.filter(|file| offer.files.iter().all(|other| other.role != file.role));
        files.extend(unlisted.map(OfferedFile::from));
        files.retain(|file| is_wanted(&file.role, spec, self.settings));
        files.sort_by(|a, b| a.role.cmp(&b.role));
        naming::name_apart(&mut files, &self.package.name, &offer.version, lock);

        for distfile in &spec.distfiles {
            let Located { url, name } = self.package.locate(distfile, &offer.version)?;
            files.push(OfferedFile::at(name, url, Role::of(distfile), None));
        }
        Ok(files)
    }

    fn gather(&self, offered: OfferedFile, lock: &Lock) -> Result<Knowledge, BumpError> {
        let name = offered.name.to_string();
        let same = same_file(&offered, lock);
        let is_accepted = same.is_some_and(|file| self.request.accepts(&file.name));
        let locked = same.filter(|_| !is_accepted);
        let has_moved =
            locked.is_some_and(|file| file.url != offered.url || file.name != offered.name);
        let third_party = self
            .request
            .digests
            .and_then(|digests| digests.of(&offered.name));
        let claims = [
            (offered.claim.clone(), Origin::Vendor),
            (third_party.cloned(), Origin::ThirdParty),
        ];
        let mut known = Knowledge {
            offered,
            size: locked.map(|file| file.size),
            digests: locked.map(|file| file.digests.clone()).unwrap_or_default(),
            folder: locked.and_then(|file| file.folder.clone()),
            locked_as: locked.map(|file| file.name.clone()),
            is_in_doubt: has_moved || is_accepted || locked.is_some() && self.request.to.is_some(),
            is_attested: false,
        };
        for (claim, origin) in claims {
            let Some(claim) = claim else { continue };
            match known.entry().and_then(|entry| entry.conflict(&claim)) {
                Some(conflict) if let Some(name) = &known.locked_as => {
                    return Err(changed(name, conflict));
                }
                Some(conflict) => return Err(BumpError::Disputed { name, conflict }),
                None => known.learn(&claim, origin),
            }
            known.is_attested |= !claim.digests.is_empty();
        }
        Ok(known)
    }

    /// Downloads each file that lacks a digest or must be checked again. For the other new files, checks that the
    /// server has them.
    fn complete(&self, files: &mut [Knowledge]) -> Result<(), BumpError> {
        let downloader = self.request.downloader;
        let needs_download = |file: &&mut Knowledge| {
            file.needs_a_new_look()
                || self
                    .settings
                    .hashes
                    .iter()
                    .any(|kind| !file.digests.contains_key(kind))
        };
        let (downloads, described): (Vec<_>, Vec<_>) = files.iter_mut().partition(needs_download);
        let new = described
            .iter()
            .filter(|file| file.locked_as.is_none() && file.offered.claim.is_some());
        let new: Vec<_> = new.map(|file| file.wanted(self.settings)).try_collect()?;
        downloader.check_all(&new)?;

        let wanted: Vec<_> = downloads
            .iter()
            .map(|file| file.wanted(self.settings))
            .try_collect()?;
        for (result, file) in downloader.fetch_all(&wanted).into_iter().zip(downloads) {
            match result {
                Ok(fetched) => file.learn_from(fetched),
                Err(FetchError::Mismatch { conflict, .. }) if let Some(name) = &file.locked_as => {
                    return Err(changed(name, conflict));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

fn changed(name: &str, conflict: String) -> BumpError {
    BumpError::Changed {
        name: name.to_owned(),
        conflict,
    }
}

/// Finds the locked file that must have the same bytes as `offered`. A file with the same URL is preferred. Otherwise a
/// file with the same name counts, because Portage refuses two different files with one name.
fn same_file<'a>(offered: &OfferedFile, lock: &'a Lock) -> Option<&'a LockedFile> {
    let has_its_name = |file: &&LockedFile| file.name == offered.name;
    // The URL does not identify a file that is fetched by hand, because several such files can be behind one page.
    if offered.url.is_some() && !offered.role.is_fetch_restricted() {
        let at_its_url = lock.files().filter(|file| file.url == offered.url);
        if let Some(file) = at_its_url.max_by_key(has_its_name) {
            return Some(file);
        }
    }
    lock.files().filter(has_its_name).last()
}

impl Knowledge {
    fn entry(&self) -> Option<DistEntry> {
        let digests = self
            .digests
            .iter()
            .map(|(kind, digest)| (*kind, digest.hex.clone()));
        Some(DistEntry {
            size: self.size?,
            digests: digests.collect(),
        })
    }

    fn needs_a_new_look(&self) -> bool {
        self.is_in_doubt && !self.is_attested
    }

    fn wanted<'a>(&'a self, settings: &'a Settings) -> Result<Wanted<'a>, FeedError> {
        let supply = if self.offered.role.is_fetch_restricted() {
            Supply::ByHand
        } else if self.needs_a_new_look() {
            Supply::Upstream
        } else {
            Supply::DistdirOrUpstream
        };
        let purpose = if self.is_attested {
            Purpose::LockAttested
        } else {
            Purpose::LockUnattested
        };
        Ok(Wanted {
            name: &self.offered.name,
            url: self.offered.address()?,
            supply,
            expected: self.entry(),
            hashes: &settings.hashes,
            purpose,
        })
    }

    fn learn(&mut self, entry: &DistEntry, from: Origin) {
        self.size = Some(entry.size);
        for (kind, hex) in &entry.digests {
            self.digests.entry(*kind).or_insert_with(|| Attested {
                hex: hex.clone(),
                from,
            });
        }
    }

    fn learn_from(&mut self, fetched: Fetched) {
        let from = if fetched.reused {
            Origin::Distdir
        } else {
            Origin::Download
        };
        self.learn(&fetched.entry, from);
        if let Some(folder) = fetched.folder.filter(|_| self.offered.role.extra.is_none()) {
            self.folder = folder.parse().ok();
        }
    }

    fn locked(self) -> LockedFile {
        let OfferedFile {
            name, url, role, ..
        } = self.offered;
        LockedFile {
            name,
            role,
            url,
            folder: self.folder,
            size: self.size.expect("a file with digests has a size"),
            digests: self.digests,
        }
    }
}
