//! Reads a GitHub repository's tags, or its releases and their assets.
//!
//! The tags come from git's protocol, which does not count against the limit of GitHub's API.

use itertools::join;
use reqwest::StatusCode;

use super::git_refs::Tags;
use super::github_api::{Asset, GithubRelease, api, get, tags_by_api, token};
use super::tags::{TagReader, Tagged};
use super::{Announced, Feed, FeedError, Listing, Offer, OfferedFile};
use crate::cuda::Platform;
use crate::fetch::Client;
use crate::gentoo::{DistEntry, HashKind, Version};
use crate::lock::Role;
use crate::spec::{GithubFeed, GithubRepo, RelPath, TagPattern, Url, VersionText};

pub fn home(repo: &GithubRepo) -> Url {
    format!("https://github.com/{repo}")
        .parse()
        .expect("a repository's name is safe in a URL")
}

/// Lists the tags through git's protocol. Returns `None` if that protocol does not reach the repository, which may be
/// private, or behind a mirror that serves only files.
fn tags_by_git(client: &Client, repo: &GithubRepo) -> Result<Option<Vec<String>>, FeedError> {
    let url = format!("{}.git", home(repo));
    match Tags::of(client, &url) {
        Err(error)
            if error.has_status(&[
                StatusCode::UNAUTHORIZED,
                StatusCode::FORBIDDEN,
                StatusCode::NOT_FOUND,
            ]) =>
        {
            Ok(None)
        }
        Ok(tags) if tags.is_partial && tags.commits.is_empty() => Ok(None),
        Ok(tags) if tags.is_partial => {
            Err(FeedError::unusable(&url, "its list of tags is cut short"))
        }
        tags => Ok(Some(tags?.commits.into_keys().collect())),
    }
}

fn tags(client: &Client, repo: &GithubRepo, kind: &str) -> Result<Vec<String>, FeedError> {
    tags_by_git(client, repo)?.map_or_else(|| tags_by_api(client, repo, kind), Ok)
}

fn reader(spec: &GithubFeed) -> Result<TagReader<'_>, FeedError> {
    TagReader::new(&spec.tag, &spec.ignore)
        .map_err(|error| FeedError::misfit(&home(&spec.repo), error))
}

pub fn list(feed: &Feed<'_>, spec: &GithubFeed) -> Result<Listing, FeedError> {
    let kind = if spec.assets.is_empty() {
        "tags"
    } else {
        "releases"
    };
    let tags = tags(feed.client, &spec.repo, kind)?;
    let tags = Vec::from_iter(tags.iter().map(String::as_str));
    let mut listing = Listing::default();
    for tagged in reader(spec)?.sort(&tags, feed.lock, &mut listing) {
        listing.releases.push(if spec.assets.is_empty() {
            offer(feed, spec, tagged, None).into()
        } else {
            Announced {
                prerelease: tagged.version.is_prerelease(),
                rank: tagged.version,
                label: tagged.tag,
                spelling: Some(tagged.spelling),
                offer: None,
            }
        });
    }
    Ok(listing)
}

fn release(
    feed: &Feed<'_>,
    spec: &GithubFeed,
    tag: &str,
) -> Result<Option<GithubRelease>, FeedError> {
    feed.github
        .borrow_mut()
        .of_tag(feed.client, &spec.repo, tag)
}

pub fn is_marked(
    feed: &Feed<'_>,
    spec: &GithubFeed,
    listed: &Announced,
) -> Result<bool, FeedError> {
    // A maintainer who packages a project's individual builds knows that they are not releases, and upstream may mark
    // all of them as pre-releases.
    if listed.rank.is_snapshot() {
        return Ok(false);
    }
    match release(feed, spec, &listed.label) {
        // GitHub itself lists the releases of every repository, but a mirror may have only the tags.
        Err(FeedError::NoReleases(_)) => Ok(false),
        release => Ok(release?.is_some_and(|release| release.prerelease)),
    }
}

/// Returns the assets of a tag's release.
pub fn assets(feed: &Feed<'_>, spec: &GithubFeed, listed: &Announced) -> Result<Offer, FeedError> {
    // The API also gives digests, so the API is always asked when a token raises its rate limit.
    if token().is_none()
        && let Some(offer) = as_locked(feed, spec, listed)
    {
        return Ok(offer);
    }
    let release = release(feed, spec, &listed.label)?;
    let offer = release.map(|it| offer(feed, spec, tagged(listed), Some(&it.assets)));
    if offer.as_ref().is_none_or(|it| it.files.is_empty()) {
        refuse_unknown_assets(feed, spec)?;
    }
    offer.ok_or_else(|| FeedError::NoArchive(listed.rank.clone()))
}

/// Returns the assets of a release that the API has already described, unless the release is marked as a pre-release.
pub fn assets_already_read(
    feed: &Feed<'_>,
    spec: &GithubFeed,
    listed: &Announced,
) -> Option<Offer> {
    let releases = feed.github.borrow();
    let release = releases
        .already_read(&listed.label)
        .filter(|it| !it.prerelease || listed.rank.is_snapshot())?;
    Some(offer(feed, spec, tagged(listed), Some(&release.assets)))
}

/// Returns the assets of a locked or held release without asking the API, if each locked asset is still at its URL with
/// the same size.
fn as_locked(feed: &Feed<'_>, spec: &GithubFeed, listed: &Announced) -> Option<Offer> {
    let locked = feed
        .lock
        .locked_and_held()
        .find(|it| it.label == listed.label)?;
    let tagged = tagged(listed);
    let mut found = Vec::new();
    for (platform, name) in spec.assets.iter() {
        let locked = locked
            .files
            .iter()
            .find(|it| it.role.platform == platform && it.role.extra.is_none());
        let mut names = vec![
            name.expand(feed.package, &tagged.spelling),
            name.expand(feed.package, &tagged.version),
        ];
        names.dedup();
        let mut is_there = false;
        for name in names {
            let url = home(&spec.repo).join(&download_path(&tagged, &name)).ok()?;
            let size = match feed.client.head(&url) {
                Err(error) if error.is_not_found() => continue,
                size => size.ok()?,
            };
            if locked.is_some_and(|file| file.url.as_ref() != Some(&url) || size != Some(file.size))
            {
                return None;
            }
            found.push(Asset {
                name,
                size: None,
                digest: None,
            });
            is_there = true;
            break;
        }
        if locked.is_some() && !is_there {
            return None;
        }
    }
    (!found.is_empty()).then(|| offer(feed, spec, tagged, Some(&found)))
}

/// Fails if the spec's `assets` match no release. Without this check, the package would wait for its archives for ever.
fn refuse_unknown_assets(feed: &Feed<'_>, spec: &GithubFeed) -> Result<(), FeedError> {
    let releases = feed.github.borrow();
    let mut newest: &[Asset] = &[];
    for tagged in reader(spec)?.sort(&releases.tags_read(), feed.lock, &mut Listing::default()) {
        let assets = releases
            .already_read(&tagged.tag)
            .map_or(&[][..], |it| &it.assets);
        if !offer(feed, spec, tagged, Some(assets)).files.is_empty() {
            return Ok(());
        }
        if !assets.is_empty() {
            newest = assets;
        }
    }
    if newest.is_empty() {
        return Ok(());
    }
    let names = join(newest.iter().map(|asset| &asset.name), ", ");
    let why = format!("no release has any of its `assets`; the newest has {names}");
    Err(FeedError::misfit(
        &format!("{}/releases", api(&spec.repo)),
        why,
    ))
}

fn tagged(listed: &Announced) -> Tagged {
    Tagged {
        tag: listed.label.clone(),
        version: listed.rank.clone(),
        spelling: listed
            .spelling
            .clone()
            .unwrap_or_else(|| listed.rank.to_string()),
    }
}

fn download_path(tagged: &Tagged, name: &str) -> String {
    format!("releases/download/{}/{name}", tagged.tag)
}

impl Asset {
    fn claim(&self) -> Option<DistEntry> {
        let digest = self
            .digest
            .as_ref()
            .and_then(|text| HashKind::Sha256.digest(text.strip_prefix("sha256:")?).ok());
        Some(DistEntry {
            size: self.size?,
            digests: digest
                .map(|digest| (HashKind::Sha256, digest))
                .into_iter()
                .collect(),
        })
    }
}

/// Returns the release if its tag and files are known without a request. The tag comes from the lock, or from a pattern
/// that allows only one spelling.
pub fn without_asking(feed: &Feed<'_>, spec: &GithubFeed, version: &Version) -> Option<Offer> {
    if !spec.assets.is_empty() && feed.digests.is_none() {
        return None;
    }
    let tag = match feed.lock.release(version) {
        Some(locked) if spec.assets.is_empty() => locked.label.clone(),
        _ => only_possible_tag(&spec.tag, version)?,
    };
    let tagged = Tagged {
        tag,
        version: version.clone(),
        spelling: version.to_string(),
    };
    Some(offer(feed, spec, tagged, None))
}

/// Returns the tag of a version that has only numbers. A suffix such as `_rc1` has many spellings, so its tag cannot be
/// guessed.
fn only_possible_tag(patterns: &[TagPattern], version: &Version) -> Option<RelPath> {
    let is_only_numbers = version.cut(usize::MAX).to_string() == version.to_string();
    match patterns {
        [TagPattern::Around { before, after }] if is_only_numbers => {
            format!("{before}{version}{after}").parse().ok()
        }
        _ => None,
    }
}

/// Makes the offer for a tag. If `published` is `None`, the offer has every asset that the spec names.
fn offer(feed: &Feed<'_>, spec: &GithubFeed, tagged: Tagged, published: Option<&[Asset]>) -> Offer {
    let base = home(&spec.repo);
    let files = if spec.assets.is_empty() {
        Vec::from_iter(tag_archive(feed, &base, &tagged))
    } else {
        let asset = |(platform, name)| asset(feed, &base, &tagged, platform, name, published);
        spec.assets.iter().filter_map(asset).collect()
    };
    Offer::new(tagged.version, tagged.tag, files)
}

fn tag_archive(feed: &Feed<'_>, base: &Url, tagged: &Tagged) -> Option<OfferedFile> {
    // The project's sdist would have the same name in DISTDIR, so pkgcheck asks for `.gh` in the name.
    let mark = if feed.has_pypi_remote_id { ".gh" } else { "" };
    let name = format!("{}-{}{mark}.tar.gz", feed.package.name(), tagged.version);
    let url = base.join(&format!("archive/refs/tags/{}.tar.gz", tagged.tag));
    Some(OfferedFile::at(
        name.parse().ok()?,
        url.ok()?,
        Role::default(),
        None,
    ))
}

fn asset(
    feed: &Feed<'_>,
    base: &Url,
    tagged: &Tagged,
    platform: Option<Platform>,
    name: &VersionText,
    published: Option<&[Asset]>,
) -> Option<OfferedFile> {
    let gentoos = name.expand(feed.package, &tagged.version);
    let (name, claim) = match published {
        Some(assets) => {
            let upstreams = name.expand(feed.package, &tagged.spelling);
            let asset = assets
                .iter()
                .find(|asset| asset.name == upstreams || asset.name == gentoos)?;
            (&asset.name, asset.claim())
        }
        None => (&gentoos, None),
    };
    let role = Role {
        platform,
        ..Role::default()
    };
    let path = download_path(tagged, name);
    let mut file = OfferedFile::below(base, &path, role, claim).ok()?;
    file.name = file.name.versioned(feed.package, &tagged.version).ok()?;
    Some(file)
}

/// The facts about a repository that `nvoverlay new` needs.
pub struct Repository {
    pub description: Option<String>,
    pub spdx_license: Option<String>,
    pub tags: Vec<String>,
}

pub fn describe_repository(client: &Client, repo: &GithubRepo) -> Result<Repository, FeedError> {
    let about: serde_json::Value = get(client, &api(repo))?.body;
    let text = |value: &serde_json::Value| value.as_str().map(str::to_owned);
    Ok(Repository {
        description: text(&about["description"]),
        spdx_license: text(&about["license"]["spdx_id"]).filter(|id| id != "NOASSERTION"),
        tags: tags(client, repo, "tags")?,
    })
}
