//! Feeds: what upstream has released. Their text is untrusted, so it leaves here only as checked types.

mod digests;
mod git_refs;
mod github;
mod page;
mod redist;
mod tags;

pub use digests::Digests;
pub use github::describe_repository;
pub use redist::newest_release;

use crate::fetch::{Client, FetchError};
use crate::gentoo::{DistEntry, DistName, PackageName, Version};
use crate::lock::{CommitId, Role};
use crate::spec::{RelPath, Upstream, Url};
use crate::text_type::Invalid;

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("{url} is no usable feed: {why}")]
    Unusable { url: String, why: String },
    #[error("upstream has no release {0}")]
    NoSuchRelease(Version),
}

impl FeedError {
    fn unusable(url: &str, why: impl ToString) -> Self {
        Self::Unusable {
            url: url.to_owned(),
            why: why
                .to_string()
                .escape_debug()
                .collect::<String>()
                .replace("\\'", "'"),
        }
    }
}

/// A release that a feed names.
#[derive(Debug, Clone)]
pub struct Listed {
    /// For a redistrib feed this is the label, which may have fewer numbers than the version.
    pub version: Version,
    pub label: RelPath,
    pub prerelease: bool,
    /// A redistrib index has only labels, and `Feed::offer` fetches the rest.
    offer: Option<Offer>,
}

/// A release with its files.
#[derive(Debug, Clone)]
pub struct Offer {
    pub version: Version,
    pub label: RelPath,
    pub commit: Option<CommitId>,
    pub files: Vec<OfferedFile>,
    /// What the feed has that the spec neither takes nor ignores.
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct OfferedFile {
    pub name: DistName,
    pub url: Url,
    pub role: Role,
    /// The vendor's word on size and digest.
    pub claim: Option<DistEntry>,
}

impl OfferedFile {
    fn below(
        base: &Url,
        path: &str,
        role: Role,
        claim: Option<DistEntry>,
    ) -> Result<Self, Invalid> {
        let path: RelPath = path.parse()?;
        Ok(Self {
            name: path.rsplit('/').next().unwrap_or_default().parse()?,
            url: base.join(&path)?,
            role,
            claim,
        })
    }
}

impl Offer {
    fn new(version: Version, label: RelPath, files: Vec<OfferedFile>) -> Self {
        Self {
            version,
            label,
            commit: None,
            files,
            left_out: Vec::new(),
        }
    }
}

impl From<Offer> for Listed {
    fn from(offer: Offer) -> Self {
        let (version, label) = (offer.version.clone(), offer.label.clone());
        Self {
            prerelease: version.is_prerelease(),
            version,
            label,
            offer: Some(offer),
        }
    }
}

pub struct Feed<'a> {
    pub client: &'a Client,
    pub package: &'a PackageName,
    pub upstream: &'a Upstream,
    pub digests: Option<&'a Digests>,
}

impl Feed<'_> {
    /// Oldest first. A feed with nothing in it is broken, not up to date.
    pub fn list(&self) -> Result<Vec<Listed>, FeedError> {
        let (url, mut listed) = match self.upstream {
            Upstream::NvidiaRedist(feed) => (
                feed.base().to_string(),
                redist::list(self.client, &feed.base())?,
            ),
            Upstream::Github(feed) => (
                github::api(&feed.repo),
                github::list(self.client, feed, self.package)?,
            ),
            Upstream::Page(feed) => (
                crate::text_type::join(&feed.url, ", "),
                page::list(self.client, feed, self.digests)?,
            ),
            Upstream::Git(feed) => (feed.url.to_string(), git_refs::list(self.client, feed)?),
            Upstream::Absent => return Ok(Vec::new()),
        };
        if listed.is_empty() {
            return Err(FeedError::unusable(
                &url,
                "it lists no release that fits the spec; check the spec's tag or pattern too",
            ));
        }
        listed.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(listed)
    }

    pub fn offer(&self, listed: &Listed) -> Result<Offer, FeedError> {
        listed
            .offer
            .clone()
            .map_or_else(|| self.find(&listed.version), Ok)
    }

    /// One release, without listing the others where that can be done.
    pub fn find(&self, version: &Version) -> Result<Offer, FeedError> {
        let found = match self.upstream {
            Upstream::NvidiaRedist(feed) => redist::find(self.client, feed, version)?,
            Upstream::Github(feed)
                if feed.tag.len() == 1 && (feed.assets.is_empty() || self.digests.is_some()) =>
            {
                github::predict(feed, self.package, version)
            }
            Upstream::Absent => {
                let label = version
                    .to_string()
                    .parse()
                    .ok()
                    .filter(|_| !version.has_revision());
                label.map(|label| Offer::new(version.clone(), label, Vec::new()))
            }
            _ => {
                let listed = self.list()?;
                let exact = listed.iter().find(|listed| listed.version == *version);
                // NVIDIA's versions end in a build number, which people leave out.
                let build = || {
                    listed
                        .iter()
                        .rfind(|listed| listed.version.cut(3) == *version && !listed.prerelease)
                };
                exact.or_else(build).and_then(|listed| listed.offer.clone())
            }
        };
        found.ok_or_else(|| FeedError::NoSuchRelease(version.clone()))
    }
}
