//! Web pages that link to archives.

use std::collections::BTreeMap;

use regex::Regex;

use super::spelling::{self, Letters};
use super::{Feed, FeedError, Listing, Offer, OfferedFile};
use crate::gentoo::Version;
use crate::lock::{Release, Role};
use crate::spec::{PageFeed, RelPath};

/// The links to one version.
struct Links {
    label: RelPath,
    files: BTreeMap<Role, Vec<OfferedFile>>,
}

pub fn list(feed: &Feed<'_>, spec: &PageFeed) -> Result<Listing, FeedError> {
    let mut listing = Listing::default();
    // A redistrib file given with `--digests` has the archives' paths, so it stands in for the pages.
    let text = match feed.digests.filter(|digests| !digests.paths.is_empty()) {
        Some(digests) => {
            listing.is_partial = true;
            digests.paths.join("\n")
        }
        None => read_pages(feed, spec, &mut listing)?,
    };
    for (version, Links { label, files }) in links(feed, spec, &text)? {
        let locked = feed.lock.release(&version);
        let chosen = files
            .into_values()
            .filter_map(|alike| choose(alike, locked));
        listing
            .releases
            .push(Offer::new(version, label, chosen.collect()).into());
    }
    Ok(listing)
}

/// Of the builds for CUDA 13.1 and 13.2, the later stands for 13. None takes the place of another that is locked.
fn choose(mut alike: Vec<OfferedFile>, locked: Option<&Release>) -> Option<OfferedFile> {
    let role = &alike.first()?.role;
    let mut files = locked.into_iter().flat_map(|release| &release.files);
    let locked = files.find(|file| file.role == *role);
    alike.retain(|file| {
        locked.is_none_or(|locked| locked.url == file.url || locked.name == file.name)
    });
    let is_locked = |file: &OfferedFile| locked.is_some_and(|locked| locked.url == file.url);
    alike
        .into_iter()
        .rev()
        .max_by_key(|file| (is_locked(file), spelling::rank(&file.name)))
}

/// One page that answers is enough.
fn read_pages(
    feed: &Feed<'_>,
    spec: &PageFeed,
    listing: &mut Listing,
) -> Result<String, FeedError> {
    let mut pages = Vec::new();
    let mut errors = Vec::new();
    for url in &spec.url {
        match feed.client.document(url, None) {
            Ok(page) => pages.push(page.text),
            Err(error) => errors.push(error),
        }
    }
    if pages.is_empty() && !errors.is_empty() {
        return Err(errors.remove(0).into());
    }
    listing.is_partial = !errors.is_empty();
    listing.notes.extend(
        errors
            .iter()
            .map(|error| format!("a page was not read: {error}")),
    );
    Ok(pages.join("\n"))
}

fn links(
    feed: &Feed<'_>,
    spec: &PageFeed,
    text: &str,
) -> Result<BTreeMap<Version, Links>, FeedError> {
    let mut releases = BTreeMap::new();
    for (platform, pattern) in &spec.files {
        let pattern = Regex::new(&pattern.to_string())
            .map_err(|error| FeedError::misfit(&spec.base, error))?;
        for found in pattern.captures_iter(text) {
            let spelt = found.name("version").map_or("", |version| version.as_str());
            let version = spelling::version(spelt, Letters::Patches);
            let (Some(version), Ok(label)) = (version, spelt.parse()) else {
                continue;
            };
            let role = Role {
                platform: Some(*platform),
                cuda: found
                    .name("cuda")
                    .and_then(|major| major.as_str().parse().ok()),
                ..Role::default()
            };
            let unusable = |error| FeedError::unusable(&spec.base, error);
            let mut file =
                OfferedFile::below(&spec.base, &found[0], role.clone(), None).map_err(unusable)?;
            file.name = file
                .name
                .versioned(feed.package, &version)
                .map_err(unusable)?;
            let links = releases.entry(version).or_insert_with(|| Links {
                label,
                files: BTreeMap::new(),
            });
            links.files.entry(role).or_default().push(file);
        }
    }
    Ok(releases)
}
