//! The contents of a feed, in one form for every kind of feed.

use super::index::Link;
use super::{FeedError, printable, spelling};
use crate::gentoo::{DistEntry, DistName, Version};
use crate::lock::{CommitId, LockedFile, Release, Role};
use crate::spec::{RelPath, Url};
use crate::text_type::Invalid;

#[derive(Debug, Default)]
pub struct Listing {
    /// The releases, oldest first.
    pub releases: Vec<Announced>,
    pub strays: Vec<Stray>,
    /// The tags that the spec's `ignore` leaves out.
    pub ignored: Vec<String>,
    /// True if part of the feed could not be read.
    pub is_partial: bool,
    pub notes: Vec<String>,
}

/// A release that a feed names.
#[derive(Debug, Clone)]
pub struct Announced {
    /// The value that orders the releases. Usually that is the version. In NVIDIA's redistrib feed it is upstream's
    /// name for the release, which need not resemble the version.
    pub rank: Version,
    pub label: RelPath,
    pub prerelease: bool,
    /// The version as upstream spells it. The field is set if the names of the release's files must still be worked
    /// out.
    pub spelling: Option<String>,
    /// The release's files, if the list has them. NVIDIA's redistrib index has only the names of releases, and a list
    /// of tags has no assets. `Feed::offer` then fetches the files.
    pub offer: Option<Offer>,
}

/// A tag that has a number in it, but does not give a release.
#[derive(Debug)]
pub struct Stray {
    /// The tag, escaped so that it is safe to print.
    pub tag: String,
    /// The tag's place in the order. The value can be compared with `rank_of_tag` of another tag.
    pub rank: Version,
    pub kind: StrayKind,
}

#[derive(Debug)]
pub enum StrayKind {
    Unmatched,
    /// Another tag stands for this version.
    SameVersion(Version),
    Yanked,
    /// The version has an epoch or a local part.
    Unspellable,
}

/// A release with its files.
#[derive(Debug, Clone)]
pub struct Offer {
    pub version: Version,
    pub label: RelPath,
    pub commit: Option<CommitId>,
    pub files: Vec<OfferedFile>,
    /// A description of each thing in the feed that the spec neither takes nor ignores.
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct OfferedFile {
    pub name: DistName,
    /// The URL that goes into the lock and the ebuild. A file from Python's index has none. Such a file has a `link`
    /// instead, for as long as the index lists it.
    pub url: Option<Url>,
    pub link: Option<Link>,
    pub role: Role,
    /// The size and digest that the vendor gives for the file.
    pub claim: Option<DistEntry>,
}

impl Listing {
    pub fn find(&self, release: &Release) -> Option<&Announced> {
        self.releases
            .iter()
            .find(|listed| listed.label == release.label)
    }

    /// Checks whether the feed has upstream's name for this release, even if the spec no longer turns that name into a
    /// release.
    pub(super) fn names(&self, release: &Release) -> bool {
        self.find(release).is_some() || self.strays.iter().any(|it| it.tag == *release.label)
    }

    pub fn ignores(&self, release: &Release) -> bool {
        self.ignored.iter().any(|tag| *tag == *release.label)
    }
}

impl Stray {
    pub(super) fn new(tag: &str, kind: StrayKind) -> Option<Self> {
        Some(Self {
            rank: spelling::rank(tag)?,
            tag: printable(tag),
            kind,
        })
    }
}

impl Offer {
    pub(super) fn new(version: Version, label: RelPath, files: Vec<OfferedFile>) -> Self {
        Self {
            version,
            label,
            commit: None,
            files,
            left_out: Vec::new(),
        }
    }
}

impl OfferedFile {
    pub fn at(name: DistName, url: Url, role: Role, claim: Option<DistEntry>) -> Self {
        Self {
            name,
            url: Some(url),
            link: None,
            role,
            claim,
        }
    }

    pub(super) fn indexed(name: DistName, role: Role, link: Link) -> Self {
        Self {
            name,
            url: None,
            link: Some(link),
            role,
            claim: None,
        }
    }

    /// Returns the URL from which this machine can download the file.
    pub fn address(&self) -> Result<&str, FeedError> {
        let link = self.link.as_ref().map(|link| link.url.as_str());
        link.or(self.url.as_deref())
            .ok_or_else(|| FeedError::Unlisted(self.name.clone()))
    }

    /// Returns the `Requires-Python` that the index gives for the file.
    pub fn requires_python(&self) -> Option<&str> {
        self.link.as_ref()?.requires_python.as_deref()
    }

    pub(super) fn below(
        base: &Url,
        path: &str,
        role: Role,
        claim: Option<DistEntry>,
    ) -> Result<Self, Invalid> {
        let path: RelPath = path.parse()?;
        let name = path.rsplit('/').next().unwrap_or_default().parse()?;
        Ok(Self::at(name, base.join(&path)?, role, claim))
    }
}

impl From<Offer> for Announced {
    fn from(offer: Offer) -> Self {
        Self {
            rank: offer.version.clone(),
            label: offer.label.clone(),
            prerelease: offer.version.is_prerelease(),
            spelling: None,
            offer: Some(offer),
        }
    }
}

/// Makes an offer from the lock's record, for a release about which the feed says nothing.
impl From<&Release> for Offer {
    fn from(release: &Release) -> Self {
        let files = release.files.iter().map(OfferedFile::from).collect();
        Self {
            commit: release.commit.clone(),
            ..Self::new(release.version.clone(), release.label.clone(), files)
        }
    }
}

impl From<&LockedFile> for OfferedFile {
    fn from(file: &LockedFile) -> Self {
        Self {
            name: file.name.clone(),
            url: file.url.clone(),
            link: None,
            role: file.role.clone(),
            claim: None,
        }
    }
}
