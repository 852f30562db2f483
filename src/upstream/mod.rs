//! Reads feeds, which say what upstream has released. A feed's text is untrusted, so it leaves this module only as
//! checked types.

mod digests;
mod example;
mod git_refs;
mod github;
mod github_api;
mod index;
mod listing;
mod page;
mod pypi;
mod python_metadata;
mod redist;
mod redistrib;
mod shapes;
mod spelling;
mod tags;

pub use digests::Digests;
pub use example::pattern_like;
pub use github::describe_repository;
pub use listing::{Announced, Listing, Offer, OfferedFile, Stray, StrayKind};
pub use pypi::{releases as python_releases, with_claims};
pub use python_metadata::PythonMetadata;
pub use redist::{Component, newest_release};
pub use shapes::Shape;
pub use spelling::rank as rank_of_tag;

use std::cell::RefCell;

use itertools::join;

use crate::fetch::{Client, FetchError};
use crate::gentoo::{DistName, PackageName, Version};
use crate::lock::{Lock, Release};
use crate::spec::{PackageFile, Upstream};
use crate::sys::secrets::{has_credentials, hide_credentials};

/// An error message shows at most this many tags.
const EXAMPLES: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("{error}; {advice}")]
    Refused {
        error: FetchError,
        advice: &'static str,
    },
    #[error("{url} is not a usable feed: {why}")]
    Unusable { url: String, why: String },
    /// The feed works, but the spec does not match what the feed has.
    #[error("the spec does not fit {url}: {why}")]
    Misfit { url: String, why: String },
    #[error("{url} is not a usable feed: {why}")]
    Empty { url: String, why: String },
    #[error("{0} is not a usable feed: it answers 404 Not Found")]
    NoReleases(String),
    #[error("upstream has no release {0}")]
    NoSuchRelease(Version),
    #[error("upstream's release {0} has no archive yet")]
    NoArchive(Version),
    #[error("the index no longer lists {0}, or upstream has yanked it")]
    Unlisted(DistName),
    #[error(
        "no index of Python packages is known: set PIP_INDEX_URL to the URL of an index, or install pip, so that pip's index is used"
    )]
    NoIndex,
}

impl FeedError {
    fn unusable(url: &str, why: impl ToString) -> Self {
        Self::Unusable {
            url: hide_credentials(url),
            why: printable(why),
        }
    }

    fn misfit(url: &str, why: impl ToString) -> Self {
        Self::Misfit {
            url: hide_credentials(url),
            why: printable(why),
        }
    }

    /// Checks whether the feed has no releases, or does not exist. A forge may ask for a login to hide that a
    /// repository does not exist.
    pub fn is_gone(&self) -> bool {
        match self {
            Self::Fetch(error) | Self::Refused { error, .. } => {
                error.is_not_found()
                    || error.has_status(&[reqwest::StatusCode::UNAUTHORIZED])
                        && matches!(self, Self::Fetch(_))
            }
            other => matches!(other, Self::Empty { .. } | Self::NoReleases(_)),
        }
    }

    pub fn is_not_found(&self) -> bool {
        match self {
            Self::Fetch(error) => error.is_not_found(),
            other => matches!(other, Self::NoArchive(_)),
        }
    }
}

/// Fails if the URL of a file or of the git repository contains credentials. Locks are committed, and ebuilds publish
/// these URLs.
pub fn refuse_credentials(files: &[OfferedFile], upstream: &Upstream) -> Result<(), FeedError> {
    let urls = files
        .iter()
        .flat_map(|file| &file.url)
        .map(ToString::to_string);
    let secret = urls
        .chain(upstream.repository())
        .find(|url| has_credentials(url));
    let why = "its credentials would be published; remove them from the spec, and give them with --mirror";
    secret.map_or(Ok(()), |url| Err(FeedError::misfit(&url, why)))
}

fn printable(text: impl ToString) -> String {
    text.to_string()
        .escape_debug()
        .to_string()
        .replace("\\'", "'")
}

pub struct Feed<'a> {
    pub client: &'a Client,
    pub package: &'a PackageName,
    pub upstream: &'a Upstream,
    /// The package's lock, which records how upstream spells each locked version.
    pub lock: &'a Lock,
    pub digests: Option<&'a Digests>,
    has_pypi_remote_id: bool,
    github: RefCell<github_api::Releases>,
}

impl<'a> Feed<'a> {
    pub fn new(
        package: &'a PackageFile,
        lock: &'a Lock,
        client: &'a Client,
        digests: Option<&'a Digests>,
    ) -> Self {
        Self {
            client,
            package: &package.name,
            upstream: &package.base.upstream,
            lock,
            digests,
            has_pypi_remote_id: package.base.remote_ids.keys().any(|it| &**it == "pypi"),
            github: RefCell::default(),
        }
    }

    /// Lists the feed's releases. An empty feed is an error, because such a feed is broken and does not mean that the
    /// package is up to date.
    pub fn list(&self) -> Result<Listing, FeedError> {
        let (url, mut listing) = match self.upstream {
            Upstream::NvidiaRedist(spec) => (
                spec.base().to_string(),
                redist::list(self.client, &spec.base())?,
            ),
            Upstream::Github(spec) => (
                github::home(&spec.repo).to_string(),
                github::list(self, spec)?,
            ),
            Upstream::Page(spec) => (join(&spec.url, ", "), page::list(self, spec)?),
            Upstream::Git(spec) => (spec.url.to_string(), git_refs::list(self, spec)?),
            Upstream::Pypi(spec) => return pypi::releases(self.client, spec, &self.lock.releases),
            Upstream::Absent => return Ok(Listing::default()),
        };
        listing.releases.sort_by(|a, b| a.rank.cmp(&b.rank));
        listing.strays.sort_by(|a, b| a.rank.cmp(&b.rank));
        if !listing.releases.is_empty() {
            return Ok(listing);
        }
        if listing.strays.is_empty() {
            let why = "it lists no release that fits the spec; check the spec's tag or pattern too"
                .to_owned();
            return Err(FeedError::Empty {
                url: hide_credentials(&url),
                why: printable(join([why].iter().chain(&listing.notes), "; ")),
            });
        }
        let examples = join(
            listing.strays.iter().rev().take(EXAMPLES).map(|it| &it.tag),
            ", ",
        );
        Err(FeedError::misfit(
            &url,
            format!("its `tag` matches none of the tags, such as {examples}"),
        ))
    }

    /// Returns the value that places a locked release in the order of the listed releases.
    pub fn rank(&self, release: &Release) -> Version {
        let label = release.label.parse().ok();
        let label = label.filter(|_| !self.ranks_are_versions());
        label.unwrap_or_else(|| release.version.clone())
    }

    pub fn ranks_are_versions(&self) -> bool {
        !matches!(self.upstream, Upstream::NvidiaRedist(_))
    }

    pub fn offer(&self, listed: &Announced) -> Result<Offer, FeedError> {
        match (&listed.offer, self.upstream) {
            (Some(offer), Upstream::Pypi(_)) => pypi::with_claims(offer, self.client, self.lock),
            (Some(offer), Upstream::Page(spec)) => page::unless_ambiguous(offer, spec),
            (Some(offer), _) => Ok(offer.clone()),
            (None, Upstream::NvidiaRedist(spec)) => redist::offer(self.client, spec, &listed.rank),
            (None, Upstream::Github(spec)) => github::assets(self, spec, listed),
            (None, _) => Err(FeedError::NoSuchRelease(listed.rank.clone())),
        }
    }

    /// Returns the release's offer, if that is known without another request.
    pub fn offer_at_hand(&self, listed: &Announced) -> Option<Offer> {
        match self.upstream {
            Upstream::Github(spec) if listed.offer.is_none() => {
                github::assets_already_read(self, spec, listed)
            }
            _ => listed.offer.clone(),
        }
    }

    /// Checks whether upstream marks the release as a pre-release, whatever its version says. The check can cost a
    /// request.
    pub fn is_marked_as_prerelease(&self, listed: &Announced) -> Result<bool, FeedError> {
        match self.upstream {
            Upstream::Github(spec) => github::is_marked(self, spec, listed),
            _ => Ok(false),
        }
    }

    /// Checks whether the spec takes the assets of GitHub releases. Such a release can be deleted while its tag stays.
    fn follows_assets(&self) -> bool {
        matches!(self.upstream, Upstream::Github(spec) if !spec.assets.is_empty())
    }

    /// Checks whether the feed has stopped listing a release, as far as the part that was read can show.
    pub fn no_longer_lists(&self, release: &Release, listing: &Listing) -> bool {
        match self.upstream {
            // Many pages list only the newest release, and nothing shows whether a page is complete.
            Upstream::Page(_) => self.has_withdrawn(release, listing),
            // The listing has a note of its own for a yanked release.
            Upstream::Pypi(_) => !listing.names(release),
            Upstream::Github(_) if self.follows_assets() && listing.names(release) => {
                self.has_withdrawn(release, listing)
            }
            Upstream::Absent => false,
            Upstream::NvidiaRedist(_) | Upstream::Github(_) | Upstream::Git(_) => {
                !listing.names(release) && !listing.is_partial
            }
        }
    }

    /// Checks whether upstream has withdrawn a release. A listing can lack a release by accident, so the release's
    /// archive must be gone too.
    pub fn has_withdrawn(&self, release: &Release, listing: &Listing) -> bool {
        // Python's index is JSON, so it cannot be cut short unnoticed. Its files show nothing, because it keeps those
        // of a yanked release.
        if self.upstream.pypi().is_some() {
            return listing.find(release).is_none();
        }
        if listing.names(release) && !self.follows_assets()
            || matches!(self.upstream, Upstream::Absent)
        {
            return false;
        }
        let archive = release.files.iter().find(|file| file.role.extra.is_none());
        match archive.and_then(|file| file.url.as_ref()) {
            // `--digests` is for working with no server, so the server is not asked.
            Some(_) if self.digests.is_some() => false,
            Some(url) => self.client.head(url).is_err_and(|it| it.is_not_found()),
            None => !listing.is_partial,
        }
    }

    /// Finds one release. Where possible, the other releases are not listed.
    pub fn find(&self, version: &Version) -> Result<Offer, FeedError> {
        let found = match self.upstream {
            Upstream::NvidiaRedist(spec) => redist::find(self, spec, version)?,
            Upstream::Github(spec)
                if let Some(offer) = github::without_asking(self, spec, version) =>
            {
                Some(offer)
            }
            Upstream::Absent => {
                let label = version
                    .to_string()
                    .parse()
                    .ok()
                    .filter(|_| !version.has_revision());
                label.map(|label| Offer::new(version.clone(), label, Vec::new()))
            }
            _ => self.find_listed(version)?,
        };
        let offer = found.ok_or_else(|| FeedError::NoSuchRelease(version.clone()))?;
        if self.lacks_archives(&offer) && self.lock.release(version).is_none() {
            return Err(FeedError::NoArchive(offer.version));
        }
        Ok(offer)
    }

    fn find_listed(&self, version: &Version) -> Result<Option<Offer>, FeedError> {
        let listed = self.list()?.releases;
        if let Some(exact) = listed.iter().find(|listed| listed.rank == *version) {
            return self.offer(exact).map(Some);
        }
        // NVIDIA's versions end in a build number, which people leave out.
        for build in listed.iter().rev().filter(|it| it.rank.cut(3) == *version) {
            if !build.prerelease && !self.is_marked_as_prerelease(build)? {
                return self.offer(build).map(Some);
            }
        }
        Ok(None)
    }

    pub fn lacks_archives(&self, offer: &Offer) -> bool {
        offer.files.is_empty() && !matches!(self.upstream, Upstream::Git(_) | Upstream::Absent)
    }
}
