//! Compares the files that upstream serves today with a lock.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Either, Itertools};

use crate::bump::BumpError;
use crate::fetch::{Downloader, FetchError, Purpose, Supply, Wanted};
use crate::gentoo::DistName;
use crate::lock::Lock;
use crate::spec::Upstream;
use crate::upstream::{FeedError, python_releases};

/// Downloads each distfile of the lock. Returns its name if it matches, and otherwise the error. No download is kept.
pub fn verify<'a>(
    upstream: &Upstream,
    lock: &'a Lock,
    downloader: &Downloader<'_>,
) -> Vec<Result<&'a DistName, BumpError>> {
    // Releases may share a file, and the map makes sure that such a file is downloaded only once.
    let files = BTreeMap::from_iter(lock.files().map(|file| (&file.name, file)));
    let listed = upstream
        .pypi()
        .map(|it| python_releases(downloader.client, it, &lock.releases));
    let listed = match listed.transpose() {
        Ok(listing) => listing.unwrap_or_default().releases,
        Err(error) => return vec![Err(error.into())],
    };
    let offered = listed
        .iter()
        .flat_map(|it| &it.offer)
        .flat_map(|it| &it.files);
    let links = BTreeMap::from_iter(offered.filter_map(|it| Some((&it.name, it.address().ok()?))));
    let (found, unlisted): (Vec<_>, Vec<_>) = files.into_values().partition_map(|file| {
        let hashes = BTreeSet::from_iter(file.digests.keys().copied());
        match file.url.as_deref().or(links.get(&file.name).copied()) {
            Some(url) => Either::Left((file, url, hashes)),
            None => Either::Right(Err(FeedError::Unlisted(file.name.clone()).into())),
        }
    });
    let wanted = found.iter().map(|(file, url, hashes)| Wanted {
        name: &file.name,
        url,
        supply: if file.role.is_fetch_restricted() {
            Supply::ByHand
        } else {
            Supply::Upstream
        },
        expected: Some(file.entry()),
        hashes,
        purpose: Purpose::Verify,
    });
    let results = downloader.fetch_all(&Vec::from_iter(wanted));
    let both = found.iter().zip(results);
    both.map(|((file, ..), result)| result.map(|_| &file.name).map_err(explain))
        .chain(unlisted)
        .collect()
}

fn explain(error: FetchError) -> BumpError {
    match error {
        FetchError::Mismatch { name, conflict, .. } => BumpError::Changed {
            name: name.to_string(),
            conflict,
        },
        error => error.into(),
    }
}
