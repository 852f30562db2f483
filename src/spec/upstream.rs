//! The kinds of feed, and the policy that picks releases from a feed.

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
    /// The releases come from NVIDIA's redistrib_*.json files, each of which lists the archives of one release.
    NvidiaRedist(RedistFeed),
    /// The releases are the tags of a GitHub repository. If you give `assets`, they are its GitHub releases instead.
    Github(GithubFeed),
    /// The releases come from web pages that link to the archives.
    Page(PageFeed),
    /// The releases are the tags of a git repository, which the ebuild clones with git-r3.eclass.
    Git(GitFeed),
    /// The releases come from a project in Python's package index.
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

    /// Returns the URL from which git can clone the source.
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

    /// Lists the platforms for which the spec itself names a file. `None` stands for a file that serves all platforms.
    pub fn named_platforms(&self) -> Vec<Option<Platform>> {
        match self {
            Self::Github(feed) => feed.assets.iter().map(|(platform, _)| platform).collect(),
            Self::Page(feed) => feed.files.iter().map(|(platform, _)| platform).collect(),
            Self::NvidiaRedist(_) | Self::Git(_) | Self::Pypi(_) | Self::Absent => Vec::new(),
        }
    }

    /// Returns the patterns of the submodules to clone. `None` means all submodules.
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
    /// The PRODUCT in NVIDIA's address developer.download.nvidia.com/compute/PRODUCT/redist.
    pub product: Name,
    /// The URL of the folder that has the redistrib files. Give it only if the folder is not at NVIDIA's usual address.
    pub url: Option<Url>,
    /// The single component to install, if the package is a library. The package gets the version of this component.
    pub component: Option<Name>,
    /// The components to install, if the package is a CUDA toolkit. A release may lack some of them. The package's
    /// version is NVIDIA's name for the release, such as 13.0.2 in redistrib_13.0.2.json.
    #[serde(default)]
    pub components: Vec<Name>,
    /// More components, each listed below the USE flag that installs it.
    #[serde(default)]
    pub optional: IndexMap<UseFlag, Vec<Name>>,
    /// The components that you leave out on purpose. `bump` reports any other component that the spec leaves out.
    #[serde(default)]
    pub ignore: Vec<Name>,
}

impl RedistFeed {
    /// Makes a feed in which no component is chosen yet.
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
    /// The GitHub repository, written as owner/name.
    pub repo: GithubRepo,
    /// The patterns of the tags that are releases. The default is v${PV}.
    #[serde(default = "TagPattern::usual")]
    pub tag: Vec<TagPattern>,
    /// Regular expressions for the tags that are not releases of this package. `bump` reports any other tag that fits
    /// no pattern and looks like a newer version.
    #[serde(default)]
    pub ignore: Vec<TagRegex>,
    /// The release asset to download in place of the tag's archive. Give one name for all platforms, or one for each.
    #[serde(default)]
    pub assets: ByPlatform<VersionText>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageFeed {
    /// The pages to search for links to archives.
    pub url: Vec<Url>,
    /// The URL that the URL of every archive starts with.
    pub base: Url,
    /// A regular expression for an archive's path below `base`. Give one expression for all platforms, or one for each.
    /// The expression needs a group named `version`, and may have a group named `cuda` for the CUDA major version.
    pub files: ByPlatform<FilePattern>,
}

/// One file for all platforms, or one file for each platform.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "ByPlatformOrText")]
#[schemars(rename = "{T}ByPlatformOrText")]
pub struct ByPlatform<T> {
    /// The file that serves every platform, such as an archive of sources.
    all: Option<T>,
    /// The file for amd64.
    amd64: Option<T>,
    /// The file for arm64 servers, which NVIDIA calls sbsa.
    arm64: Option<T>,
    /// The file for Jetson.
    jetson: Option<T>,
}

impl<T> ByPlatform<T> {
    /// Lists each file with its platform. The platform is `None` for the file that serves all platforms.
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
    /// The http or https URL of the git repository.
    pub url: Url,
    /// The patterns of the tags that are releases. The default is v${PV}.
    #[serde(default = "TagPattern::usual")]
    pub tag: Vec<TagPattern>,
    /// Regular expressions for the tags that are not releases of this package. `bump` reports any other tag that fits
    /// no pattern and looks like a newer version.
    #[serde(default)]
    pub ignore: Vec<TagRegex>,
    /// The submodules to clone, written like EGIT_SUBMODULES in an ebuild. The default is all submodules.
    pub submodules: Option<Vec<Submodule>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "PypiOrText")]
pub struct PypiFeed {
    /// The name of the Python project, as you would give it to pip.
    pub name: ProjectName,
    /// If true, the package uses a wheel for each version of Python and each platform, in place of the sdist.
    #[serde(default)]
    pub wheels: bool,
}

checked_string!(
    Submodule,
    "a submodule pattern",
    "write a name or \"*\"; put - in front of a submodule to leave it out",
    |text| { is_word(text, "+_.-/*") }
);

/// A regular expression for the path of an archive. Reading a spec only parses the expression, because compiling it
/// would take most of the time of `check`.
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
    /// The number of leading parts of a version that make a series, such as 2 for CUDA's X.Y. `bump` then adds the
    /// newest release of each series in the lock, and of each newer series.
    pub series: Option<NonZeroU32>,
    /// The number of versions to keep in each series. `bump` drops the older versions. The default is to drop none.
    pub keep: Option<NonZeroU32>,
    /// The versions that `bump` never drops.
    pub pin: Vec<Version>,
    /// `bump` takes only the releases in this range of versions.
    pub within: Option<VersionRange>,
    /// If true, `bump` also takes alphas, betas and release candidates.
    pub prereleases: bool,
    /// The platforms that upstream no longer builds for. A new release does not wait for files for these platforms.
    pub gone: Vec<Platform>,
    /// This key is only for a hand-written package. A line of the ebuild that contains any of these texts is right for
    /// every release, and needs no change in a copy.
    pub constant: Vec<Line>,
    /// This key is only for a hand-written package. If true, only `bump --to` copies the package's ebuild.
    pub by_hand: bool,
}
