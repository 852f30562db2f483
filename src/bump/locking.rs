//! From a feed's offer to a locked release: every file gets its digests, and none changes silently.

use std::collections::BTreeMap;

use super::{BumpError, Request};
use crate::fetch::{FetchError, Wanted};
use crate::gentoo::{DistEntry, HashKind};
use crate::lock::{Attested, Lock, LockedFile, Origin, Release, Role};
use crate::resolve::is_wanted;
use crate::spec::{Located, PackageFile, Settings, Spec};
use crate::upstream::{Offer, OfferedFile};

/// A locked release that the feed no longer lists.
pub fn as_offer(release: &Release) -> Offer {
    let (version, label, commit) = (
        release.version.clone(),
        release.label.clone(),
        release.commit.clone(),
    );
    Offer {
        version,
        label,
        commit,
        files: release.files.iter().map(as_offered).collect(),
        left_out: Vec::new(),
    }
}

fn as_offered(file: &LockedFile) -> OfferedFile {
    OfferedFile {
        name: file.name.clone(),
        url: file.url.clone(),
        role: file.role.clone(),
        claim: None,
    }
}

/// What is known of one file so far.
struct Knowledge<'a> {
    offered: &'a OfferedFile,
    size: Option<u64>,
    digests: BTreeMap<HashKind, Attested>,
    locked: bool,
    /// One of the spec's distfiles has another URL than the lock has for its name.
    has_moved: bool,
    /// The feed or `--digests` has a digest, so a download would say nothing new.
    attested: bool,
}

impl<'a> Knowledge<'a> {
    fn gather(
        offered: &'a OfferedFile,
        lock: &Lock,
        request: &Request<'_>,
    ) -> Result<Self, BumpError> {
        let name = offered.name.to_string();
        let locked = lock
            .files()
            .find(|file| file.name == offered.name)
            .filter(|_| !request.accept.contains(&name));
        let mut known = Self {
            offered,
            size: locked.map(|file| file.size),
            digests: locked.map(|file| file.digests.clone()).unwrap_or_default(),
            locked: locked.is_some(),
            has_moved: offered.role.extra.is_some()
                && locked.is_some_and(|file| file.url != offered.url),
            attested: false,
        };
        let third_party = request
            .digests
            .and_then(|digests| digests.of(&offered.name));
        for (claim, origin) in [
            (offered.claim.as_ref(), Origin::Vendor),
            (third_party, Origin::ThirdParty),
        ] {
            let Some(claim) = claim else { continue };
            if let Some(conflict) = known.entry().and_then(|entry| entry.conflict(claim)) {
                return Err(if known.locked {
                    BumpError::Changed { name, conflict }
                } else {
                    BumpError::Disputed { name, conflict }
                });
            }
            known.attested |= !claim.digests.is_empty();
            known.learn(claim, origin);
        }
        Ok(known)
    }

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

    fn learn(&mut self, entry: &DistEntry, from: Origin) {
        self.size = Some(entry.size);
        for (kind, hex) in &entry.digests {
            self.digests.entry(*kind).or_insert_with(|| Attested {
                hex: hex.clone(),
                from,
            });
        }
    }
}

pub fn lock(
    offer: &Offer,
    package: &PackageFile,
    spec: &Spec,
    settings: &Settings,
    lock: &Lock,
    request: &Request<'_>,
) -> Result<Release, BumpError> {
    let old = lock.release(&offer.version);
    if let (Some(old), Some(new)) = (old.and_then(|old| old.commit.as_ref()), &offer.commit)
        && old != new
        && !request.accept.contains(&offer.label.to_string())
    {
        return Err(BumpError::Changed {
            name: offer.label.to_string(),
            conflict: format!("it was commit {old}, and is {new}"),
        });
    }

    // A file that the feed has stopped listing stays: installed systems were built from it.
    let unlisted = old
        .iter()
        .flat_map(|old| &old.files)
        .filter(|file| !offer.files.iter().any(|other| other.role == file.role));
    let mut offered: Vec<_> = offer
        .files
        .iter()
        .cloned()
        .chain(unlisted.map(as_offered))
        .collect();
    offered.retain(|file| is_wanted(&file.role, spec, settings));
    offered.sort_by(|a, b| a.role.cmp(&b.role));
    for distfile in &spec.distfiles {
        let Located { url, name } = package.locate(distfile, &offer.version)?;
        offered.push(OfferedFile {
            name,
            url,
            role: Role::of(distfile),
            claim: None,
        });
    }
    let mut files = offered
        .iter()
        .map(|file| Knowledge::gather(file, lock, request))
        .collect::<Result<Vec<_>, _>>()?;

    let asked_again = |file: &Knowledge<'_>| {
        !file.attested
            && (file.has_moved
                || request.accept.contains(&file.offered.name.to_string())
                || file.locked && request.to.is_some())
    };
    let (mut downloads, described): (Vec<_>, Vec<_>) = files.iter_mut().partition(|file| {
        asked_again(file)
            || !settings
                .hashes
                .iter()
                .all(|kind| file.digests.contains_key(kind))
    });

    let new = described
        .iter()
        .filter(|file| !file.locked && file.offered.claim.is_some());
    request.downloader.check_all(
        &new.map(|file| want(file, settings, false))
            .collect::<Vec<_>>(),
    )?;

    let wanted: Vec<_> = downloads
        .iter()
        .map(|file| want(file, settings, asked_again(file)))
        .collect();
    for (result, file) in request
        .downloader
        .fetch_all(&wanted)
        .into_iter()
        .zip(&mut downloads)
    {
        let fetched = result.map_err(|error| match error {
            FetchError::Mismatch { name, conflict, .. } if file.locked => BumpError::Changed {
                name: name.to_string(),
                conflict,
            },
            error => error.into(),
        })?;
        file.learn(
            &fetched.entry,
            if fetched.reused {
                Origin::Distdir
            } else {
                Origin::Download
            },
        );
    }

    let locked = |Knowledge {
                      offered,
                      size,
                      digests,
                      ..
                  }| {
        let OfferedFile {
            name, url, role, ..
        } = offered.clone();
        LockedFile {
            name,
            role,
            url,
            size: size.expect("a file with digests has a size"),
            digests,
        }
    };
    Ok(Release {
        version: offer.version.clone(),
        label: offer.label.clone(),
        commit: offer.commit.clone(),
        revbumps: old.map(|old| old.revbumps.clone()).unwrap_or_default(),
        files: files.into_iter().map(locked).collect(),
    })
}

fn want<'a>(file: &Knowledge<'a>, settings: &'a Settings, fresh: bool) -> Wanted<'a> {
    let OfferedFile {
        name, url, role, ..
    } = file.offered;
    Wanted {
        name,
        url,
        by_hand: role.is_fetch_restricted(),
        expected: file.entry(),
        hashes: &settings.hashes,
        fresh,
        keep: true,
    }
}
