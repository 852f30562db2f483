//! `lock.json`: the releases that `bump` has recorded for a package, and the digests of their files.

mod format;
mod hold;
mod requires;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::hold::{FailedCell, Hold, HoldReason};
pub use self::requires::Requires;
use crate::cuda::Platform;
use crate::gentoo::{Digest, DistEntry, DistName, HashKind, Name, PackageName, Version};
use crate::python::WheelTag;
use crate::spec::{
    Distfile, FOLLOWED_LOCK, PackageFile, Problem, Problems, Project, RelPath, Source, Url,
};
use crate::sys::fs;
use crate::text_type::checked_string;

/// The size limit of a lock, in MiB. A CUDA toolkit's lock takes about 25 KiB for each release.
const MAX_SIZE: u64 = 16;

/// The releases of one package. Each list is sorted from the oldest version to the newest, and no version is in two
/// lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lock {
    pub releases: Vec<Release>,
    pub held: Vec<Hold>,
    /// The releases that a person has dropped. Even an old one stays here, because the feed would bring it back if the
    /// newer releases were held or dropped.
    pub dropped: BTreeSet<Version>,
}

/// All the locks of a project. Each key is the package whose folder has the lock.
pub type Locks = BTreeMap<PackageName, Lock>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub version: Version,
    /// Upstream's name for the release, such as a tag or the version in the name of one of NVIDIA's redistrib files.
    pub label: RelPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// The number of new revisions that each package's ebuild for this release has had.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub revbumps: BTreeMap<PackageName, u32>,
    /// The texts of the findings that a person has accepted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub accepted: BTreeSet<String>,
    /// The digest of the ebuild that the release would get. Only a hand-written package has this digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<Digest>,
    /// The release's Python requirements. Only a release from Python's package index has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Requires>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<LockedFile>,
}

checked_string!(
    CommitId,
    "a commit id",
    "it must have 40 or 64 hexadecimal digits",
    |text| { matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) }
);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedFile {
    pub name: DistName,
    pub role: Role,
    /// The file's URL. A file from Python's package index has no URL, because each machine may use a different index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<Url>,
    /// The folder that an archive of sources unpacks into. The folder is known only if `bump` read the archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<RelPath>,
    pub size: u64,
    pub digests: BTreeMap<HashKind, Attested>,
}

/// The purpose of a file. For a plain archive of sources, every field is `None`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<Platform>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub component: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cuda: Option<u32>,
    /// The tag of a wheel. Other files have no tag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub python: Option<WheelTag>,
    /// This field is set if the file is one of the spec's `distfiles`, and does not come from the feed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Extra>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extra {
    Public,
    /// A person must download the file. The URL is a page for that person, and no program can download from it.
    FetchRestricted,
}

impl Role {
    pub fn of(distfile: &Distfile) -> Self {
        let extra = if distfile.fetch_restricted {
            Extra::FetchRestricted
        } else {
            Extra::Public
        };
        Self {
            extra: Some(extra),
            ..Self::default()
        }
    }

    pub fn is_fetch_restricted(&self) -> bool {
        self.extra == Some(Extra::FetchRestricted)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attested {
    pub hex: Digest,
    pub from: Origin,
}

/// The source of a digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The digest comes from upstream's feed.
    Vendor,
    /// The digest was computed from a download.
    Download,
    /// The digest was computed from a file that was already in DISTDIR.
    Distdir,
    /// The digest comes from a file that was given with `--digests`.
    ThirdParty,
}

impl Release {
    /// Counts the package's new revisions of this release. A package that has moved keeps the count of its old name.
    pub fn revbumps_of(&self, package: &PackageFile) -> u32 {
        let names = package.base.moved_from.iter().chain([&package.name]);
        names
            .filter_map(|name| self.revbumps.get(name))
            .copied()
            .max()
            .unwrap_or(0)
    }

    /// Checks whether the release records the contents of a distfile, or the commit of a git tag, that has this name.
    pub fn pins(&self, name: &str) -> bool {
        let is_its_tag = self.commit.is_some() && self.label.as_str() == name;
        is_its_tag || self.files.iter().any(|file| file.name.as_str() == name)
    }

    pub fn requires_of(&self, file: &DistName) -> Option<&Requires> {
        let mut all = self.requires.iter();
        all.find(|it| it.files.is_empty() || it.files.contains(file))
    }

    /// Returns the release that stands for the head of upstream's repository. No lock has this release.
    pub fn live() -> &'static Self {
        static LIVE: LazyLock<Release> = LazyLock::new(|| {
            let version = "9999".parse().expect("a valid version");
            Release::bare(version, "HEAD".parse().expect("a valid label"))
        });
        &LIVE
    }

    /// Returns the release that a hand-written ebuild of this version stands for.
    pub fn on_disk(ebuild: &Version) -> Self {
        let version = ebuild.with_revision(0);
        let label = version.to_string().parse().expect("a version is a label");
        Self::bare(version, label)
    }

    pub fn bare(version: Version, label: RelPath) -> Self {
        Self {
            version,
            label,
            commit: None,
            revbumps: BTreeMap::new(),
            accepted: BTreeSet::new(),
            copy: None,
            requires: Vec::new(),
            files: Vec::new(),
        }
    }
}

impl LockedFile {
    pub fn entry(&self) -> DistEntry {
        DistEntry {
            size: self.size,
            digests: self
                .digests
                .iter()
                .map(|(kind, digest)| (*kind, digest.hex.clone()))
                .collect(),
        }
    }
}

impl Lock {
    /// Returns the path of a package's lock, relative to the project's root.
    pub fn path(owner: &PackageName) -> String {
        format!("specs/{owner}/lock.json")
    }

    /// Returns the path of the file that records the holds and drops of a hand-written package.
    pub fn followed_path(name: &PackageName) -> String {
        format!("specs/{name}/{FOLLOWED_LOCK}")
    }

    pub fn load(root: &Path, path: String) -> Result<Self, Problem> {
        let text = fs::optional(fs::read_text(&root.join(&path), MAX_SIZE))?;
        text.map_or(Ok(Self::default()), |text| {
            Self::parse(Source { path, text })
        })
    }

    pub fn load_all(project: &Project) -> Result<Locks, Problems> {
        let owners = project
            .packages
            .par_iter()
            .filter(|(_, package)| package.base.extends.is_none());
        let locks = owners.map(|(name, _)| {
            let mut lock = Self::load(&project.root, Self::path(name))?;
            // A release that a person has dropped must stay dropped when a spec replaces the hand-written ebuilds.
            if project.settings.adopted && lock == Self::default() {
                lock.dropped = Self::load(&project.root, Self::followed_path(name))?.dropped;
            }
            Ok::<_, Problem>((name.clone(), lock))
        });
        Ok(Problems::all(locks.collect::<Vec<_>>())?
            .into_iter()
            .collect())
    }

    pub fn release(&self, version: &Version) -> Option<&Release> {
        self.releases
            .iter()
            .find(|release| release.version == *version)
    }

    pub fn locked_and_held(&self) -> impl Iterator<Item = &Release> {
        self.releases
            .iter()
            .chain(self.held.iter().map(|hold| &hold.release))
    }

    /// Records that a person has seen these findings of a release that is locked or held.
    pub fn accept(&mut self, version: &Version, findings: &BTreeSet<String>) {
        let held = self.held.iter_mut().map(|hold| &mut hold.release);
        for release in self.releases.iter_mut().chain(held) {
            if release.version == *version {
                release.accepted.extend(findings.iter().cloned());
            }
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.releases.iter().map(|release| &release.version)
    }

    /// Lists the versions that are in this lock and not in `other`.
    pub fn beyond(&self, other: &Self) -> Vec<Version> {
        self.versions()
            .filter(|version| other.release(version).is_none())
            .cloned()
            .collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &LockedFile> {
        self.releases.iter().flat_map(|release| &release.files)
    }

    /// Adds a release. The release replaces any locked, held or dropped entry of the same version.
    pub fn insert(&mut self, release: Release) {
        self.remove(&release.version);
        self.releases.push(release);
        self.releases.sort_by(|a, b| a.version.cmp(&b.version));
    }

    /// Adds a hold. The hold replaces any locked, held or dropped entry of the same version.
    pub fn insert_hold(&mut self, hold: Hold) {
        self.remove(&hold.release.version);
        self.held.push(hold);
        self.held
            .sort_by(|a, b| a.release.version.cmp(&b.release.version));
    }

    /// Forgets a version, whether it is locked, held or dropped.
    pub fn remove(&mut self, version: &Version) {
        self.releases.retain(|release| release.version != *version);
        self.held.retain(|hold| hold.release.version != *version);
        self.dropped.remove(version);
    }

    pub fn hold(&self, version: &Version) -> Option<&Hold> {
        self.held
            .iter()
            .find(|hold| hold.release.version == *version)
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.component, &self.python, self.extra) {
            (Some(component), ..) => f.write_str(component)?,
            (_, Some(tag), _) => write!(f, "the wheel {tag}")?,
            (.., Some(_)) => f.write_str("a distfile")?,
            _ => f.write_str("the archive")?,
        }
        self.platform
            .iter()
            .try_for_each(|platform| write!(f, " for {platform}"))?;
        self.cuda
            .iter()
            .try_for_each(|major| write!(f, " and CUDA {major}"))
    }
}
