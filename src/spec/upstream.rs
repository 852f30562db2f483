//! The kinds of feed, and the policy that picks releases from one.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Line, ProjectName, TagPattern, TagRegex, Url, VersionText};
use crate::cuda::Platform;
use crate::gentoo::{Name, UseFlag, Version, VersionRange};
use crate::text_type::{Invalid, checked_string, is_word, text_type};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Upstream {
    /// NVIDIA's redistrib_*.json files.
    NvidiaRedist(RedistFeed),
    /// A GitHub repository's tags or, with `assets`, its releases.
    Github(GithubFeed),
    /// Web pages that link to the archives.
    Page(PageFeed),
    /// A git repository's tags, cloned by git-r3.
    Git(GitFeed),
    /// A project of Python's package index.
    Pypi(PypiFeed),
    /// The spec has no `upstream`, so its maintainer names each version.
    #[default]
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    Absent,
}

impl Upstream {
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Where git finds the source.
    pub fn repository(&self) -> Option<String> {
        match self {
            Self::Github(feed) => Some(format!("https://github.com/{}.git", feed.repo)),
            Self::Git(feed) => Some(feed.url.to_string()),
            Self::NvidiaRedist(_) | Self::Page(_) | Self::Pypi(_) | Self::Absent => None,
        }
    }

    pub fn pypi(&self) -> Option<&PypiFeed> {
        match self {
            Self::Pypi(feed) => Some(feed),
            _ => None,
        }
    }

    /// Lists the platforms for which the spec itself names a file. `None` stands for all of them.
    pub fn named_platforms(&self) -> Vec<Option<Platform>> {
        match self {
            Self::Github(feed) => feed.assets.iter().map(|(platform, _)| platform).collect(),
            Self::Page(feed) => feed.files.iter().map(|(platform, _)| platform).collect(),
            Self::NvidiaRedist(_) | Self::Git(_) | Self::Pypi(_) | Self::Absent => Vec::new(),
        }
    }

    /// `None` is all of them.
    pub fn submodules(&self) -> Option<&[Submodule]> {
        match self {
            Self::Git(feed) => feed.submodules.as_deref(),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RedistFeed {
    /// As in developer.download.nvidia.com/compute/PRODUCT/redist.
    pub product: Name,
    /// The folder of the feed, where it is not that one.
    pub url: Option<Url>,
    /// The one component of a library. The package takes its version.
    pub component: Option<Name>,
    /// The components of a toolkit, of which a release may lack some. The package takes the release's label.
    #[serde(default)]
    pub components: Vec<Name>,
    /// More components, by the flag that installs them.
    #[serde(default)]
    pub optional: IndexMap<UseFlag, Vec<Name>>,
    /// Components that are left out on purpose. `bump` reports any other that it leaves out.
    #[serde(default)]
    pub ignore: Vec<Name>,
}

impl RedistFeed {
    /// With no component chosen yet.
    pub fn new(product: Name, url: Option<Url>) -> Self {
        Self {
            product,
            url,
            component: None,
            components: Vec::new(),
            optional: IndexMap::new(),
            ignore: Vec::new(),
        }
    }

    pub fn base(&self) -> Url {
        let usual = format!(
            "https://developer.download.nvidia.com/compute/{}/redist/",
            self.product
        );
        self.url
            .clone()
            .unwrap_or_else(|| usual.parse().expect("a name is safe in a URL"))
    }

    pub fn wanted(&self) -> impl Iterator<Item = &Name> {
        self.component
            .iter()
            .chain(&self.components)
            .chain(self.optional.values().flatten())
    }

    pub fn flag_of(&self, component: &Name) -> Option<&UseFlag> {
        self.optional
            .iter()
            .find(|(_, components)| components.contains(component))
            .map(|(flag, _)| flag)
    }
}

checked_string!(
    GithubRepo,
    "a GitHub repository",
    "write owner/name",
    |text| {
        let part = |part: &str| is_word(part, "_.-") && !part.starts_with('.');
        text.split_once('/')
            .is_some_and(|(owner, name)| part(owner) && part(name))
    }
);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "GithubOrText")]
pub struct GithubFeed {
    /// owner/name.
    pub repo: GithubRepo,
    /// How tags are spelt. The default is v${PV}.
    #[serde(default = "TagPattern::usual")]
    pub tag: Vec<TagPattern>,
    /// Regular expressions for tags that are no releases of this package. `bump` names any other that looks newer.
    #[serde(default)]
    pub ignore: Vec<TagRegex>,
    /// The release asset for all platforms or for each, in place of the tag's archive.
    #[serde(default)]
    pub assets: ByPlatform<VersionText>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageFeed {
    /// The pages to search.
    pub url: Vec<Url>,
    /// The address that archives lie below.
    pub base: Url,
    /// For all platforms or for each, a regular expression for an archive's path below `base`.
    /// It has a group named `version`, and may have one named `cuda` for the CUDA major.
    pub files: ByPlatform<FilePattern>,
}

/// One file for all platforms, or one for each.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "ByPlatformOrText")]
#[schemars(rename = "{T}ByPlatformOrText")]
pub struct ByPlatform<T> {
    /// Serves every platform, as sources do.
    all: Option<T>,
    amd64: Option<T>,
    /// For servers, which NVIDIA calls sbsa.
    arm64: Option<T>,
    jetson: Option<T>,
}

impl<T> ByPlatform<T> {
    /// The file for all platforms comes with `None`.
    pub fn iter(&self) -> impl Iterator<Item = (Option<Platform>, &T)> {
        let keys = [
            (None, &self.all),
            (Some(Platform::Amd64), &self.amd64),
            (Some(Platform::Arm64), &self.arm64),
            (Some(Platform::Jetson), &self.jetson),
        ];
        keys.into_iter()
            .filter_map(|(platform, file)| Some((platform, file.as_ref()?)))
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}

impl<T> Default for ByPlatform<T> {
    fn default() -> Self {
        Self {
            all: None,
            amd64: None,
            arm64: None,
            jetson: None,
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "GitOrText")]
pub struct GitFeed {
    pub url: Url,
    /// How tags are spelt. The default is v${PV}.
    #[serde(default = "TagPattern::usual")]
    pub tag: Vec<TagPattern>,
    /// Regular expressions for tags that are no releases of this package. `bump` names any other that looks newer.
    #[serde(default)]
    pub ignore: Vec<TagRegex>,
    /// As EGIT_SUBMODULES. The default is all of them.
    pub submodules: Option<Vec<Submodule>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "PypiOrText")]
pub struct PypiFeed {
    /// The project's name, as pip takes it.
    pub name: ProjectName,
    /// Takes a wheel for each Python and platform, in place of the sdist.
    #[serde(default)]
    pub wheels: bool,
}

checked_string!(
    Submodule,
    "a submodule pattern",
    "write a name or \"*\", with - in front to leave it out",
    |text| { is_word(text, "+_.-/*") }
);

/// Only parsed here. Compiling it would be most of the time that `check` takes.
#[derive(Debug, Clone)]
pub struct FilePattern(String);

impl FromStr for FilePattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = |why: &str| {
            Invalid::new(
                text,
                "a file pattern",
                why.lines().last().unwrap_or_default(),
            )
        };
        regex_syntax::parse(text).map_err(|error| invalid(&error.to_string()))?;
        if !text.contains("<version>") {
            return Err(invalid("it needs a group (?<version>...)"));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for FilePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_type!(FilePattern);

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Policy {
    /// Follows each locked series, where a series is this many leading numbers: 2 for CUDA's X.Y.
    pub series: Option<NonZeroU32>,
    /// Keeps this many of the newest versions, in each series. The default is to drop none.
    pub keep: Option<NonZeroU32>,
    /// Versions that are never dropped.
    pub pin: Vec<Version>,
    /// Takes only releases in this range.
    pub within: Option<VersionRange>,
    /// Takes alphas, betas and release candidates too.
    pub prereleases: bool,
    /// Platforms that upstream no longer builds for, so that no release waits for them.
    pub gone: Vec<Platform>,
    /// For a hand-written package: a line of its ebuild with any of these texts in it is right for every release.
    pub constant: Vec<Line>,
    /// For a hand-written package: only `bump --to` copies its ebuild.
    pub by_hand: bool,
}
