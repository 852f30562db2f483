//! Everything that was observed while one cell ran.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::journal::Journal;
use crate::results::Phase;

#[derive(Debug)]
pub struct Evidence {
    pub subject: Subject,
    /// The steps of the build, followed by those of the test. The list ends at the first step that did not succeed.
    pub steps: Vec<Step>,
    pub journal: Journal,
}

/// The package under test.
#[derive(Debug)]
pub struct Subject {
    pub ebuild: EbuildId,
    /// The overlay's name. It differs from the ebuild's repository when the package comes from ::gentoo.
    pub overlay: String,
    /// True if the package has no spec, and Portage says that it has a test phase.
    pub has_own_tests: bool,
}

/// The record of one step. Each step runs in a container of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub ending: Ending,
    pub events: Vec<Event>,
    pub excerpt: Excerpt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    /// The kernel or an operator killed the container. Nothing inside a container can kill its first process.
    Killed,
    TimedOut(Duration),
    Interrupted,
}

/// A report from Portage's hooks or from our own scripts inside a container. Events go to a separate file, so the
/// output of a build cannot be mistaken for an event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// A phase of the whole emerge began.
    Stage {
        phase: Phase,
    },
    Began {
        #[serde(flatten)]
        ebuild: EbuildId,
        phase: Phase,
        merge_type: MergeType,
    },
    Died {
        #[serde(flatten)]
        ebuild: EbuildId,
        message: String,
    },
    Merged {
        #[serde(flatten)]
        ebuild: EbuildId,
    },
    /// The emerge of one member of a layer succeeded, so that member's binary package is complete.
    Placed {
        atom: String,
    },
    /// check-reqs.eclass found too little disk space or memory.
    RequirementsUnmet,
    /// The kernel killed a process because memory ran out.
    OutOfMemory,
    /// At some time during the step, the disk that contains this folder had less than 1 GiB free.
    DiskLow {
        folder: String,
    },
    /// At some time during the step, the disk that contains this folder was full.
    DiskFull {
        folder: String,
    },
    /// A check of the machine failed.
    Fault {
        message: String,
    },
    Note {
        message: String,
    },
    /// Portage finds no way to install the package.
    Unresolved,
    /// Portage can install the package only if more licences are accepted.
    Unlicensed,
    /// Portage can install the package only if the container image's own packages are updated too.
    Outdated,
    /// Portage can install each dependency from ::gentoo by itself, but not all of them together.
    Conflict,
    /// Portage cannot install this dependency from ::gentoo, even by itself.
    Uninstallable {
        atom: String,
    },
    Unfetched {
        #[serde(flatten)]
        ebuild: EbuildId,
        answer: Answer,
        url: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EbuildId {
    /// The package is written as `category/name-version`, including the revision.
    pub package: String,
    pub repository: String,
}

/// The value of Portage's variable `MERGE_TYPE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeType {
    Binary,
    #[serde(other)]
    Source,
}

/// The answer of a server that was asked for a distfile which Portage could not fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// The server has the file, so the fetch must have failed because the file does not match the Manifest.
    Served,
    Missing,
    Unreachable,
}

impl Event {
    /// Parses one line of an events file. Returns `None` if the line is not valid, as when it was cut off.
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_str(&String::from_utf8_lossy(line)).ok()
    }
}
