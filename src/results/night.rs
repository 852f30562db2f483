//! What a night did with the overlay, beside testing it.

use std::fmt;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::fact::ReleaseId;
use crate::bump::PassedOver;
use crate::lock::HoldReason;
use crate::text_type::count;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Night {
    /// Its folder's.
    pub name: String,
    /// The ebuilds that the branch gained, as `category/name-version`.
    pub published: Vec<String>,
    /// Those that it gained in the bot's clone alone, since the push failed.
    pub unpushed: Vec<String>,
    pub dropped: Vec<String>,
    /// The branches that wait for a person to merge them, since any night.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub review: Vec<Branch>,
    /// All that the locks hold, since any night.
    pub held: Vec<Held>,
    pub waiting: Vec<Waiting>,
    pub passed_over: Vec<PassedOver>,
    pub troubles: Vec<Trouble>,
    /// A trouble, such as a refusal by the gate, ended the night before it had published.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// What the night before did not have, a line for each thing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub news: Vec<String>,
    /// The news that the command of `--notify` has failed to tell, on this night or an earlier one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untold: Vec<String>,
}

/// A branch with sound releases, for a person to review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    pub commit: String,
    pub releases: Vec<ReleaseId>,
    /// The name of the night that made the commit. A branch that a person has taken over has none.
    pub since: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
    #[serde(flatten)]
    pub release: ReleaseId,
    pub reason: HoldReason,
    pub why: String,
    /// A night's name.
    pub since: String,
    /// Repeats the failure, if there was one and its night had the same folder of nights.
    pub command: Option<String>,
}

/// A new release that could not be judged, and is tried again on the next night.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub release: ReleaseId,
    pub why: String,
}

/// Something that went wrong outside any cell, as with a feed or a push.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub message: String,
}

/// As the exit codes have them.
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
    /// The lists that have something in them.
    pub fn lists(&self) -> Vec<List> {
        let all = [
            List::of("Published", &self.published),
            List::of("Not pushed", &self.unpushed),
            List::of("Dropped", &self.dropped),
            List::of("To review", &self.review),
            List::of("Held", &self.held),
            List::of("Waiting", &self.waiting),
            List::of("Passed over", &self.passed_over),
            List::of("Troubles", &self.troubles),
        ];
        all.into_iter().filter(|it| !it.items.is_empty()).collect()
    }

    /// Its parts of a headline.
    pub(super) fn counts(&self) -> Vec<String> {
        let all = [
            (self.published.len(), "published"),
            (self.unpushed.len(), "not pushed"),
            (self.review.len(), "to review"),
            (self.held.len(), "held"),
            (self.waiting.len(), "waiting"),
        ];
        let some = all.into_iter().filter(|(number, _)| *number > 0);
        let mut parts = Vec::from_iter(some.map(|(number, word)| format!("{number} {word}")));
        if !self.troubles.is_empty() {
            parts.push(count(self.troubles.len(), "trouble"));
        }
        parts
    }

    pub(super) fn why_unfinished(&self) -> String {
        match self.troubles.first() {
            Some(trouble) => format!("Stopped: {}", trouble.first_line()),
            None => "Cut off before the end, or still at work".to_owned(),
        }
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

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, since {}: {}", self.release, self.since, self.why)?;
        match &self.command {
            Some(command) => write!(f, "\nrepeat: {command}"),
            None => Ok(()),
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
