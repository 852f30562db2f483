//! A tag or release that looks newer than the lock and is not taken, with the reason.

use std::collections::BTreeSet;
use std::fmt;

use itertools::join;
use serde::{Deserialize, Serialize};

use crate::cuda::Platform;
use crate::gentoo::{Name, PackageName, Version};

const NEEDS_PERSON: &str = "needs-person";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PassedOver {
    pub package: PackageName,
    /// Upstream's name for the release.
    pub label: String,
    pub reason: String,
    pub why: String,
    /// True if the package is not up to date, because the spec does not ask for this release to be passed over.
    #[serde(skip)]
    pub is_unsettled: bool,
    /// True if the reason is worth reporting, because neither the spec nor the lock already implies it.
    #[serde(skip)]
    pub is_news: bool,
}

impl PassedOver {
    pub fn needs_a_person(&self) -> bool {
        self.reason == NEEDS_PERSON
    }
}

#[derive(Clone)]
pub enum Reason {
    Superseded(Version),
    Prerelease,
    MarkedPrerelease,
    OutOfRange,
    NoArchive,
    MissingPlatforms(Vec<Platform>),
    MissingComponents(BTreeSet<Name>),
    MissingWheels(Vec<String>),
    OnlyPureWheel,
    NoSdist,
    /// A person must decide something about the release's requirements. The text asks the question.
    Question(String),
    /// A copy of the hand-written ebuild would be wrong. The text says why.
    NeedsPerson(String),
    Yanked,
    Unspellable,
    UnknownCudaMajor,
    Unmatched,
    Dropped,
    SameVersion(Version),
    Held {
        since: String,
        why: String,
    },
}

impl Reason {
    pub fn of(&self, package: &PackageName, label: &str) -> PassedOver {
        PassedOver {
            package: package.clone(),
            label: label.to_owned(),
            reason: self.name().to_owned(),
            why: self.explain(),
            is_news: !matches!(
                self,
                Self::Prerelease
                    | Self::MarkedPrerelease
                    | Self::OutOfRange
                    | Self::Dropped
                    | Self::Yanked
                    | Self::Held { .. }
            ),
            is_unsettled: !matches!(
                self,
                Self::Superseded(_)
                    | Self::Prerelease
                    | Self::MarkedPrerelease
                    | Self::OutOfRange
                    | Self::Dropped
                    | Self::Yanked
            ),
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Superseded(_) => "superseded",
            Self::Prerelease | Self::MarkedPrerelease => "prerelease",
            Self::OutOfRange => "out-of-range",
            Self::NoArchive
            | Self::MissingPlatforms(_)
            | Self::MissingComponents(_)
            | Self::MissingWheels(_)
            | Self::OnlyPureWheel
            | Self::NoSdist => "incomplete",
            Self::UnknownCudaMajor => "unknown-cuda",
            Self::Question(_) => "requirement",
            Self::NeedsPerson(_) => NEEDS_PERSON,
            Self::Yanked => "yanked",
            Self::Unmatched | Self::Unspellable => "unmatched",
            Self::Dropped => "dropped",
            Self::SameVersion(_) => "same-version",
            Self::Held { .. } => "held",
        }
    }

    fn explain(&self) -> String {
        match self {
            Self::Superseded(newer) => format!("{newer} is newer"),
            Self::Prerelease => "a pre-release".to_owned(),
            Self::MarkedPrerelease => "GitHub marks it as a pre-release".to_owned(),
            Self::OutOfRange => "it is not in the spec's range `within`".to_owned(),
            Self::NoArchive => "it has no archive yet".to_owned(),
            Self::MissingPlatforms(platforms) => format!(
                "it waits for an archive for {0}, built for one of the overlay's CUDA major versions if it uses CUDA; \
                 if none will come, add `gone: [{0}]` to `releases`",
                join(platforms, ", ")
            ),
            Self::MissingComponents(names) => format!(
                "it waits for {}; if upstream has removed those components, take the release with --to",
                join(names, ", ")
            ),
            Self::MissingWheels(pythons) => format!(
                "it waits for wheels for Python {}; if none will come, change `versions` in the build",
                join(pythons, ", ")
            ),
            Self::OnlyPureWheel => {
                "it waits for compiled wheels; if none will come, take its pure wheel with --to"
                    .to_owned()
            }
            Self::NoSdist => {
                "it has no sdist yet; if none will come, take its wheels with `wheels: true`"
                    .to_owned()
            }
            Self::Question(question) => question.clone(),
            Self::NeedsPerson(why) => format!("it needs a person: {why}"),
            Self::Yanked => "upstream has yanked it".to_owned(),
            Self::Unspellable => "Gentoo cannot spell its version".to_owned(),
            Self::UnknownCudaMajor => {
                "compat.yaml knows no release of this CUDA major version".to_owned()
            }
            Self::Unmatched => {
                "the spec's `tag` does not match; add a pattern to `tag`, or to `ignore`".to_owned()
            }
            Self::Dropped => "it was dropped; `bump --to` takes it again".to_owned(),
            Self::SameVersion(version) => format!("another tag is taken for {version}"),
            Self::Held { since, why } => format!("held since {since}: {why}"),
        }
    }
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.package, self.label, self.why)
    }
}
