//! Reads feeds that are web pages with links to archives.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::{Itertools, join};
use regex::{Captures, Regex};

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
    // NVIDIA's redistrib file, if given with `--digests`, has the archives' paths. So that file is read in place of the
    // pages.
    let text = match feed.digests.filter(|digests| !digests.paths.is_empty()) {
        Some(digests) => {
            listing.is_partial = true;
            digests.paths.join("\n")
        }
        None => read_pages(feed, spec, &mut listing)?,
    };
    for (version, Links { label, files }) in links(feed, spec, &text)? {
        let locked = feed.lock.release(&version);
        let chosen = files.into_values().flat_map(|alike| choose(alike, locked));
        listing
            .releases
            .push(Offer::new(version, label, chosen.collect()).into());
    }
    Ok(listing)
}

/// Chooses among the links that have the same role. No link replaces a locked file. Of the builds for CUDA 13.1 and
/// 13.2, the later build is taken for CUDA 13. If several links remain, a person must choose.
fn choose(mut alike: Vec<OfferedFile>, locked: Option<&Release>) -> Vec<OfferedFile> {
    let mut files = locked.into_iter().flat_map(|release| &release.files);
    if let Some(locked) = files.find(|file| file.role == alike[0].role) {
        if let Some(same) = alike.iter().find(|file| file.url == locked.url) {
            return vec![same.clone()];
        }
        alike.retain(|file| file.name == locked.name);
    }
    let mut newest = BTreeMap::new();
    for file in alike.into_iter().sorted_by_cached_key(numbers) {
        newest.insert(without_cuda_minor(&file), file);
    }
    newest.into_values().collect()
}

fn address(file: &OfferedFile) -> &str {
    file.url.as_deref().unwrap_or_default()
}

fn numbers(file: &OfferedFile) -> Vec<u64> {
    let runs = address(file).split(|c: char| !c.is_ascii_digit());
    runs.filter_map(|run| run.parse().ok()).collect()
}

/// Returns the file's URL without the CUDA minor version, which may be spelt as in `13.1`, `13_1` or `cu131`.
fn without_cuda_minor(file: &OfferedFile) -> String {
    static NUMBERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[0-9]+(?:[._-][0-9]+)*").expect("a valid pattern"));
    let Some(major) = file.role.cuda.map(|major| major.to_string()) else {
        return address(file).to_owned();
    };
    let cut = |run: &Captures<'_>| {
        let end = run[0].find(&major).map(|start| start + major.len());
        run[0][..end.unwrap_or(run[0].len())].to_owned()
    };
    NUMBERS.replace_all(address(file), cut).into_owned()
}

/// Fails if several files of the offer have the same role. This check runs only when a release is asked for, so that an
/// ambiguous old release on the page blocks nothing.
pub fn unless_ambiguous(offer: &Offer, spec: &PageFeed) -> Result<Offer, FeedError> {
    let mut by_role = offer.files.chunk_by(|one, other| one.role == other.role);
    let Some(rivals) = by_role.find(|alike| alike.len() > 1) else {
        return Ok(offer.clone());
    };
    let paths = rivals.iter().map(|file| {
        let path = address(file).strip_prefix(spec.base.trim_end_matches('/'));
        path.unwrap_or(address(file)).trim_start_matches('/')
    });
    let why = format!(
        "one pattern in `files` matches {} files of version {}: {}; change the pattern so that it matches only one file",
        rivals.len(),
        offer.version,
        join(paths, ", ")
    );
    Err(FeedError::misfit(&join(&spec.url, ", "), why))
}

/// Returns the text of all the feed's pages. It is enough that one page answers.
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
    for (platform, pattern) in spec.files.iter() {
        let pattern = Regex::new(&pattern.to_string())
            .map_err(|error| FeedError::misfit(&spec.base, error))?;
        for found in pattern.captures_iter(text) {
            let spelt = found.name("version").map_or("", |version| version.as_str());
            let version = spelling::version(spelt, Letters::Patches);
            let (Some(version), Ok(label)) = (version, spelt.parse()) else {
                continue;
            };
            let role = Role {
                platform,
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
