//! The changes that a night made to the overlay, and the releases that the night left out.

use std::fmt;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::fact::ReleaseId;
use super::held::Held;
use crate::bump::PassedOver;
use crate::text_type::count;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Night {
    /// The name of the night's folder.
    pub name: String,
    /// The ebuilds that the published branch gained, as `category/name-version`.
    pub published: Vec<String>,
    /// The ebuilds that the branch gained only in the bot's clone, because the push failed or the night stopped.
    pub unpushed: Vec<String>,
    pub dropped: Vec<String>,
    /// The branches that wait for a person to merge them, including the branches of earlier nights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub review: Vec<Branch>,
    /// All releases that the locks hold, including the holds of earlier nights.
    pub held: Vec<Held>,
    pub waiting: Vec<Waiting>,
    pub passed_over: Vec<PassedOver>,
    pub troubles: Vec<Trouble>,
    /// A problem, such as a refusal by the gate, ended the night before the night could publish.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// The things that the night before did not have, with one line for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub news: Vec<String>,
    /// The news that the command of `--notify` failed to deliver, on this night or on an earlier night.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untold: Vec<String>,
}

/// A branch with releases that pass the gate, for a person to review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: String,
    pub releases: Vec<ReleaseId>,
    /// The name of the night that made the commit. A branch that a person has taken over has no such night.
    pub since: Option<String>,
}

/// A new release on which the gate could not decide. The next night tests the release again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub release: ReleaseId,
    pub why: String,
}

/// A problem outside any cell, such as a feed that is down or a push that failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub message: String,
}

/// The kind of a problem, which decides the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TroubleKind {
    Finding,
    Input,
    Environment,
}

#[derive(Serialize)]
pub struct List {
    pub title: &'static str,
    pub items: Vec<String>,
}

impl Night {
    /// Returns the lists that are not empty.
    pub fn lists(&self) -> Vec<List> {
        let held = Vec::from_iter(self.held.iter().map(|it| it.describe(&self.name)));
        let all = [
            List::of("Published", &self.published),
            List::of("Not pushed", &self.unpushed),
            List::of("Dropped", &self.dropped),
            List::of("To review", &self.review),
            List::of("Held", &held),
            List::of("Waiting for the next night", &self.waiting),
            List::of("Passed over", &self.passed_over),
            List::of("Problems", &self.troubles),
        ];
        all.into_iter().filter(|it| !it.items.is_empty()).collect()
    }

    /// Returns the parts that the night adds to a headline.
    pub(super) fn counts(&self) -> Vec<String> {
        let all = [
            (self.published.len(), "published"),
            (self.unpushed.len(), "not pushed"),
            (self.review.len(), "to review"),
            (self.held.len(), "held"),
            (self.waiting.len(), "left for the next night"),
        ];
        let some = all.into_iter().filter(|(number, _)| *number > 0);
        let mut parts = Vec::from_iter(some.map(|(number, word)| format!("{number} {word}")));
        if !self.troubles.is_empty() {
            parts.push(count(self.troubles.len(), "problem"));
        }
        parts
    }

    pub(super) fn why_unfinished(&self) -> String {
        match self.troubles.first() {
            Some(trouble) => format!("Stopped: {}", trouble.first_line()),
            None => "Cut off before the end, or still running".to_owned(),
        }
    }

    pub fn hold_of(&self, release: &ReleaseId) -> Option<&Held> {
        self.held.iter().find(|held| held.release == *release)
    }

    pub fn needs_attention(&self) -> bool {
        !(self.held.is_empty() && self.waiting.is_empty() && self.troubles.is_empty())
    }
}

impl Trouble {
    pub fn first_line(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl List {
    fn of(title: &'static str, items: &[impl ToString]) -> Self {
        let items = items.iter().map(ToString::to_string).collect();
        Self { title, items }
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, releases) = (&self.name, join(&self.releases, ", "));
        match &self.since {
            Some(night) => write!(f, "{name}, since {night}: {releases}"),
            None => write!(f, "{name}, which a person has taken over: {releases}"),
        }
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.release, self.why)
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
