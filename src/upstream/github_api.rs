//! GitHub's REST API. Without a token the API allows 60 requests an hour, so releases are read only when they are
//! needed.

use std::collections::BTreeMap;

use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::FeedError;
use crate::fetch::{Client, FetchError};
use crate::spec::GithubRepo;

/// GitHub lists at most 1,000 releases, and a page has 100.
const MAX_PAGES: u32 = 10;
const MAX_TAG_PAGES: u32 = 100;
/// After this many requests for single releases, a page is likely to be cheaper.
const FEW: u32 = 3;
/// The limit on one feed's requests for single releases. Each feed must leave some requests for the other feeds.
const MAX_SINGLES: u32 = 15;

#[derive(Clone, Deserialize)]
pub struct GithubRelease {
    pub tag_name: String,
    #[serde(default)]
    draft: bool,
    #[serde(default)]
    pub prerelease: bool,
    #[serde(default)]
    pub assets: Vec<Asset>,
}

#[derive(Clone, Deserialize)]
pub struct Asset {
    pub name: String,
    pub size: Option<u64>,
    /// The digest, as `sha256:...`. Only assets that were uploaded after mid-2025 have one.
    pub digest: Option<String>,
}

/// The releases of one repository that have been read so far.
#[derive(Default)]
pub struct Releases {
    /// The release of each tag. `None` means that the tag has no release.
    by_tag: BTreeMap<String, Option<GithubRelease>>,
    pages: u32,
    singles: u32,
    is_complete: bool,
}

impl Releases {
    /// Returns the release of a tag. The first page of releases is read first, because that page usually answers every
    /// question.
    pub fn of_tag(
        &mut self,
        client: &Client,
        repo: &GithubRepo,
        tag: &str,
    ) -> Result<Option<GithubRelease>, FeedError> {
        while !self.is_complete && !self.by_tag.contains_key(tag) {
            if self.pages == 0 || self.singles >= FEW && self.pages < MAX_PAGES {
                self.read_page(client, repo)?;
            } else {
                self.read_single(client, repo, tag)?;
            }
        }
        Ok(self.already_read(tag).cloned())
    }

    pub fn already_read(&self, tag: &str) -> Option<&GithubRelease> {
        self.by_tag.get(tag)?.as_ref()
    }

    pub fn tags_read(&self) -> Vec<&str> {
        let releases = self.by_tag.values().flatten();
        releases.map(|it| it.tag_name.as_str()).collect()
    }

    fn read_page(&mut self, client: &Client, repo: &GithubRepo) -> Result<(), FeedError> {
        // Page numbers are counted here and the Link header is not followed, so that a reply cannot send the token to
        // another server.
        self.pages += 1;
        let url = format!("{}/releases?per_page=100&page={}", api(repo), self.pages);
        let reply: Reply<Vec<GithubRelease>> = match get(client, &url) {
            Err(FeedError::Fetch(error)) if is_too_large(&error) => {
                self.pages = MAX_PAGES;
                return Ok(());
            }
            // This needs its own error, because callers would take "not found" to mean that a single release is
            // missing.
            Err(error) if error.is_not_found() => {
                return Err(FeedError::NoReleases(url));
            }
            reply => reply?,
        };
        for release in reply.body.into_iter().filter(|it| !it.draft) {
            self.by_tag.insert(release.tag_name.clone(), Some(release));
        }
        // The last page that GitHub gives need not be the end of the releases.
        self.is_complete = !reply.has_next_page && self.pages < MAX_PAGES;
        Ok(())
    }

    fn read_single(
        &mut self,
        client: &Client,
        repo: &GithubRepo,
        tag: &str,
    ) -> Result<(), FeedError> {
        if self.singles == MAX_SINGLES {
            let why = "too many of its newest tags have no release that can be taken; leave them out with \
                       `ignore` or, if they are pre-releases that you want, set `prereleases: true` in `releases`";
            return Err(FeedError::misfit(&api(repo), why));
        }
        self.singles += 1;
        let release = match get(client, &format!("{}/releases/tags/{tag}", api(repo))) {
            Err(error) if error.is_not_found() => None,
            reply => Some(reply?.body),
        };
        self.by_tag.insert(tag.to_owned(), release);
        Ok(())
    }
}

/// Lists the names of a repository's `tags`, or the tags of its `releases`. Each 100 names cost one request.
pub fn tags_by_api(
    client: &Client,
    repo: &GithubRepo,
    kind: &str,
) -> Result<Vec<String>, FeedError> {
    #[derive(Deserialize)]
    struct Entry {
        name: Option<String>,
        tag_name: Option<String>,
        #[serde(default)]
        draft: bool,
    }

    let url = format!("{}/{kind}", api(repo));
    let mut tags = Vec::new();
    for page in 1..=MAX_TAG_PAGES {
        let reply: Reply<Vec<Entry>> = get(client, &format!("{url}?per_page=100&page={page}"))?;
        let published = reply.body.into_iter().filter(|it| !it.draft);
        tags.extend(published.filter_map(|it| it.tag_name.or(it.name)));
        if !reply.has_next_page {
            return Ok(tags);
        }
    }
    let why = format!(
        "it has more than {MAX_TAG_PAGES} pages, and git's protocol does not reach the repository"
    );
    Err(FeedError::unusable(&url, why))
}

/// Checks whether a page failed because of its size. A page of releases with hundreds of assets each can be too large
/// for this program, or for GitHub.
fn is_too_large(error: &FetchError) -> bool {
    matches!(error, FetchError::BadReply { .. })
        || error.has_status(&[StatusCode::BAD_GATEWAY, StatusCode::GATEWAY_TIMEOUT])
}

pub fn api(repo: &GithubRepo) -> String {
    format!("https://api.github.com/repos/{repo}")
}

pub fn token() -> Option<String> {
    let token = std::env::var("GITHUB_TOKEN").ok()?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

pub struct Reply<T> {
    pub body: T,
    has_next_page: bool,
}

pub fn get<T: DeserializeOwned>(client: &Client, url: &str) -> Result<Reply<T>, FeedError> {
    let token = token();
    let page = client
        .document(url, token.as_deref())
        .map_err(|error| with_advice(error, token.is_some()))?;
    let body = serde_json::from_str(&page.text).map_err(|error| {
        FeedError::unusable(url, format!("it is not the JSON of GitHub's API ({error})"))
    })?;
    Ok(Reply {
        body,
        has_next_page: page.continues,
    })
}

fn with_advice(error: FetchError, has_token: bool) -> FeedError {
    let is_refused = error.has_status(&[StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN]);
    let advice = match error {
        FetchError::RateLimited { .. } if !has_token => "set GITHUB_TOKEN for a higher limit",
        _ if is_refused && has_token => {
            "the token in GITHUB_TOKEN is wrong, has expired or may not read this repository: replace it, or unset the variable"
        }
        _ if is_refused => "put a token in GITHUB_TOKEN",
        _ => return error.into(),
    };
    FeedError::Refused { error, advice }
}
