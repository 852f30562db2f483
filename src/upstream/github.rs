//! GitHub's REST API: a repository's tags, or its releases and their assets.

use std::collections::BTreeMap;

use itertools::join;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::tags::{TagReader, Tagged};
use super::{Announced, Feed, FeedError, Listing, Offer, OfferedFile};
use crate::cuda::Platform;
use crate::fetch::Client;
use crate::gentoo::{DistEntry, HashKind, Version};
use crate::lock::Role;
use crate::spec::{GithubFeed, GithubRepo, RelPath, TagPattern, Url, VersionText};

/// Of 100 entries each.
const MAX_PAGES: u32 = 100;

/// A tag has only a name.
#[derive(Deserialize)]
struct TagOrRelease {
    name: Option<String>,
    tag_name: Option<String>,
    #[serde(default)]
    draft: bool,
    #[serde(default)]
    prerelease: bool,
    #[serde(default)]
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Asset {
    name: String,
    size: Option<u64>,
    /// `sha256:...`, for assets uploaded since mid-2025.
    digest: Option<String>,
}

pub fn api(repo: &GithubRepo) -> String {
    format!("https://api.github.com/repos/{repo}")
}

struct Reply<T> {
    body: T,
    has_next_page: bool,
}

fn get<T: DeserializeOwned>(client: &Client, url: &str) -> Result<Reply<T>, FeedError> {
    let token = std::env::var("GITHUB_TOKEN")
        .ok()
        .filter(|token| !token.is_empty());
    let page = client.document(url, token.as_deref())?;
    let body = serde_json::from_str(&page.text).map_err(|error| {
        FeedError::unusable(url, format!("it is not the JSON of GitHub's API ({error})"))
    })?;
    Ok(Reply {
        body,
        has_next_page: page.continues,
    })
}

fn get_all(client: &Client, url: &str) -> Result<Vec<TagOrRelease>, FeedError> {
    let mut all = Vec::new();
    // Pages are counted, and Link is not followed, so that a reply cannot send the token elsewhere.
    for page in 1..=MAX_PAGES {
        let reply: Reply<Vec<_>> = get(client, &format!("{url}?per_page=100&page={page}"))?;
        all.extend(reply.body);
        if !reply.has_next_page {
            return Ok(all);
        }
    }
    Err(FeedError::unusable(
        url,
        format!("it has more than {MAX_PAGES} pages"),
    ))
}

pub fn list(feed: &Feed<'_>, spec: &GithubFeed) -> Result<Listing, FeedError> {
    let kind = if spec.assets.is_empty() {
        "tags"
    } else {
        "releases"
    };
    let url = format!("{}/{kind}", api(&spec.repo));
    let items = get_all(feed.client, &url)?;
    let published = items.iter().filter(|item| !item.draft);
    let by_tag = BTreeMap::from_iter(published.filter_map(|item| Some((item.tag()?, item))));

    let reader =
        TagReader::new(&spec.tag, &spec.ignore).map_err(|error| FeedError::misfit(&url, error))?;
    let mut listing = Listing::default();
    let mut has_any_file = false;
    let mut newest_assets: &[Asset] = &[];
    let tags = Vec::from_iter(by_tag.keys().copied());
    for tagged in reader.sort(&tags, feed.lock, &mut listing) {
        let item = by_tag[&*tagged.tag];
        let offer = offer(feed, spec, tagged, Some(&item.assets));
        has_any_file |= !offer.files.is_empty();
        if !item.assets.is_empty() {
            newest_assets = &item.assets;
        }
        let mut listed = Announced::from(offer);
        listed.prerelease |= item.prerelease;
        listing.releases.push(listed);
    }
    if !has_any_file && !newest_assets.is_empty() {
        let names = join(newest_assets.iter().map(|asset| &asset.name), ", ");
        return Err(FeedError::misfit(
            &url,
            format!("no release has any of its `assets`; the newest has {names}"),
        ));
    }
    Ok(listing)
}

impl TagOrRelease {
    fn tag(&self) -> Option<&str> {
        self.tag_name.as_deref().or(self.name.as_deref())
    }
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

/// The release, if its tag and files can be known with no request: from the lock, or from the one way to spell it.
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

/// A suffix such as `_rc1` has many spellings.
fn only_possible_tag(patterns: &[TagPattern], version: &Version) -> Option<RelPath> {
    let is_only_numbers = version.cut(usize::MAX).to_string() == version.to_string();
    match patterns {
        [TagPattern::Around { before, after }] if is_only_numbers => {
            format!("{before}{version}{after}").parse().ok()
        }
        _ => None,
    }
}

/// With no `published` assets to go by, it has all that the spec names.
fn offer(feed: &Feed<'_>, spec: &GithubFeed, tagged: Tagged, published: Option<&[Asset]>) -> Offer {
    let base: Url = format!("https://github.com/{}", spec.repo)
        .parse()
        .expect("a repository's name is safe in a URL");
    let files = if spec.assets.is_empty() {
        Vec::from_iter(tag_archive(feed, &base, &tagged))
    } else {
        let asset = |(platform, name)| asset(feed, &base, &tagged, platform, name, published);
        spec.assets.iter().filter_map(asset).collect()
    };
    Offer::new(tagged.version, tagged.tag, files)
}

fn tag_archive(feed: &Feed<'_>, base: &Url, tagged: &Tagged) -> Option<OfferedFile> {
    Some(OfferedFile {
        name: format!("{}-{}.tar.gz", feed.package.name(), tagged.version)
            .parse()
            .ok()?,
        url: base
            .join(&format!("archive/refs/tags/{}.tar.gz", tagged.tag))
            .ok()?,
        role: Role::default(),
        claim: None,
    })
}

fn asset(
    feed: &Feed<'_>,
    base: &Url,
    tagged: &Tagged,
    platform: &Platform,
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
        platform: Some(*platform),
        ..Role::default()
    };
    let path = format!("releases/download/{}/{name}", tagged.tag);
    let mut file = OfferedFile::below(base, &path, role, claim).ok()?;
    file.name = file.name.versioned(feed.package, &tagged.version).ok()?;
    Some(file)
}

/// What `new` needs to know of a repository.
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
        tags: get_all(client, &format!("{}/tags", api(repo)))?
            .into_iter()
            .filter_map(|tag| tag.name)
            .collect(),
    })
}
