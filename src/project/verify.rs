//! Holds upstream's files, as they are today, against a lock.

use std::collections::{BTreeMap, BTreeSet};

use crate::bump::BumpError;
use crate::fetch::{Downloader, FetchError, Purpose, Supply, Wanted};
use crate::gentoo::DistName;
use crate::lock::Lock;

/// The name of each distfile that matches, or what is wrong with it. None is kept.
pub fn verify<'a>(
    lock: &'a Lock,
    downloader: &Downloader<'_>,
) -> Vec<Result<&'a DistName, BumpError>> {
    // Releases may share a file.
    let files = BTreeMap::from_iter(lock.files().map(|file| (&file.name, file)));
    let hashes = Vec::from_iter(
        files
            .values()
            .map(|file| BTreeSet::from_iter(file.digests.keys().copied())),
    );
    let wanted = files.values().zip(&hashes).map(|(file, hashes)| Wanted {
        name: &file.name,
        url: &file.url,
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
    let both = files.into_keys().zip(results);
    both.map(|(name, result)| result.map(|_| name).map_err(explain))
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
