//! GitHub's REST API: a repository's tags, or its releases and their assets.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::tags::version_of;
use super::{FeedError, Listed, Offer, OfferedFile};
use crate::fetch::Client;
use crate::gentoo::{DistEntry, HashKind, PackageName, Version};
use crate::lock::Role;
use crate::spec::{GithubFeed, GithubRepo, RelPath, Url};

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

fn get<T: DeserializeOwned>(client: &Client, url: &str) -> Result<(T, bool), FeedError> {
    let token = std::env::var("GITHUB_TOKEN")
        .ok()
        .filter(|token| !token.is_empty());
    let page = client.document(url, token.as_deref())?;
    let unusable =
        |error| FeedError::unusable(url, format!("it is not the JSON of GitHub's API ({error})"));
    Ok((
        serde_json::from_str(&page.text).map_err(unusable)?,
        page.continues,
    ))
}

fn get_all(client: &Client, url: &str) -> Result<Vec<TagOrRelease>, FeedError> {
    let mut all = Vec::new();
    // Pages are counted, and Link is not followed, so that a reply cannot send the token elsewhere.
    for page in 1..=MAX_PAGES {
        let (items, continues): (Vec<_>, _) =
            get(client, &format!("{url}?per_page=100&page={page}"))?;
        all.extend(items);
        if !continues {
            return Ok(all);
        }
    }
    Err(FeedError::unusable(
        url,
        format!("it has more than {MAX_PAGES} pages"),
    ))
}

pub fn list(
    client: &Client,
    feed: &GithubFeed,
    package: &PackageName,
) -> Result<Vec<Listed>, FeedError> {
    let kind = if feed.assets.is_empty() {
        "tags"
    } else {
        "releases"
    };
    let listed = |item: TagOrRelease| {
        let tag = item.tag_name.or(item.name).filter(|_| !item.draft)?;
        let mut offer = offer(
            feed,
            package,
            version_of(&tag, &feed.tag)?,
            tag.parse().ok()?,
        )?;
        if !feed.assets.is_empty() {
            offer.files.retain_mut(|file| {
                let asset = item
                    .assets
                    .iter()
                    .find(|asset| file.url.ends_with(&format!("/{}", asset.name)));
                file.claim = asset.and_then(Asset::claim);
                asset.is_some()
            });
        }
        let listed = Listed::from(offer);
        Some(Listed {
            prerelease: listed.prerelease || item.prerelease,
            ..listed
        })
    };
    Ok(get_all(client, &format!("{}/{kind}", api(&feed.repo)))?
        .into_iter()
        .filter_map(listed)
        .collect())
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

/// What the release would be called, without asking GitHub.
pub fn predict(feed: &GithubFeed, package: &PackageName, version: &Version) -> Option<Offer> {
    let upstream_version = version.to_string().replace('_', "-");
    offer(
        feed,
        package,
        version.clone(),
        feed.tag
            .first()?
            .replace("${PV}", &upstream_version)
            .parse()
            .ok()?,
    )
}

fn offer(
    feed: &GithubFeed,
    package: &PackageName,
    version: Version,
    tag: RelPath,
) -> Option<Offer> {
    let base: Url = format!("https://github.com/{}", feed.repo).parse().ok()?;
    let files = if feed.assets.is_empty() {
        let name = format!("{}-{version}.tar.gz", package.name())
            .parse()
            .ok()?;
        let url = base.join(&format!("archive/refs/tags/{tag}.tar.gz")).ok()?;
        vec![OfferedFile {
            name,
            url,
            role: Role::default(),
            claim: None,
        }]
    } else {
        let assets = feed.assets.iter().map(|(platform, name)| {
            let path = format!("releases/download/{tag}/{}", name.expand(package, &version));
            let role = Role {
                platform: Some(*platform),
                ..Role::default()
            };
            let mut file = OfferedFile::below(&base, &path, role, None).ok()?;
            if !name.contains('$') {
                file.name = file.name.versioned(package, &version).ok()?;
            }
            Some(file)
        });
        assets.collect::<Option<_>>()?
    };
    Some(Offer::new(version, tag, files))
}

/// What `new` needs to know of a repository.
pub struct Repository {
    pub description: Option<String>,
    pub spdx_license: Option<String>,
    pub tags: Vec<String>,
}

pub fn describe_repository(client: &Client, repo: &GithubRepo) -> Result<Repository, FeedError> {
    let (about, _): (serde_json::Value, _) = get(client, &api(repo))?;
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
