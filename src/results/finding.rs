//! The ways in which a new release differs from the version that it follows, once both are installed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fact::ReleaseId;
use super::words::visible;
use crate::gentoo::Version;

/// All the findings about one release. The findings that hold the release come first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    #[serde(flatten)]
    pub release: ReleaseId,
    /// The version that the release is compared with. A package's first version has no such version.
    pub follows: Option<Version>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub effect: Effect,
    pub kind: FindingKind,
    /// The text is one line. A lock records this text when a person accepts the finding.
    pub text: String,
    /// The lines that would resolve the finding if they were added to the spec.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yaml: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Holds,
    /// The finding would hold the release, but a person has accepted it.
    Accepted,
    Reported,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Soname,
    Symbol,
    GpuCode,
    Library,
    Collision,
    Licence,
    Requirement,
    Option,
    Tests,
    Programs,
    Headers,
    Size,
    QaNotice,
    /// A part of the comparison or of the update could not be made.
    Unchecked,
}

impl Finding {
    /// The text may have names from upstream's files, so it is made safe for a lock, a commit and a terminal.
    pub fn new(kind: FindingKind, holds: bool, text: impl AsRef<str>) -> Self {
        Self {
            effect: if holds {
                Effect::Holds
            } else {
                Effect::Reported
            },
            kind,
            text: visible(text.as_ref()).replace(['\n', '\t'], " "),
            yaml: None,
        }
    }
}

impl Findings {
    /// Lists the texts of the findings that hold the release.
    pub fn holding(&self) -> impl Iterator<Item = &String> {
        let holding = self.findings.iter().filter(|it| it.effect == Effect::Holds);
        holding.map(|it| &it.text)
    }

    pub fn hold(&self) -> bool {
        self.holding().next().is_some()
    }

    pub fn title(&self) -> String {
        match &self.follows {
            Some(version) if version.with_revision(0) == self.release.version => {
                format!("Findings of a new revision of {}", self.release)
            }
            Some(version) => format!("Findings of {}, compared with {version}", self.release),
            None => format!("Findings of {}", self.release),
        }
    }

    /// Says what the reader can do, if the findings hold the release.
    pub fn advice(&self) -> Option<String> {
        let command = format!("nvoverlay accept {}", self.release);
        let advice = format!(
            "Change the spec or the hand-written ebuild, or accept the findings with `{command}`."
        );
        self.hold().then_some(advice)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.effect {
            Effect::Holds => write!(f, "holds the release: {}", self.text)?,
            Effect::Accepted => write!(f, "accepted: {}", self.text)?,
            Effect::Reported => f.write_str(&self.text)?,
        }
        self.yaml.iter().try_for_each(|yaml| write!(f, "\n{yaml}"))
    }
}

impl fmt::Display for Findings {
    /// The text is a paragraph for a commit's message.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.title())?;
        for finding in &self.findings {
            write!(f, "\n- {}", finding.to_string().replace('\n', "\n    "))?;
        }
        Ok(())
    }
}
