//! All that was observed of one cell.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::journal::Journal;
use crate::results::Phase;

#[derive(Debug)]
pub struct Evidence {
    pub subject: Subject,
    /// The build's, and then the test's. They stop at the first that does not succeed.
    pub steps: Vec<Step>,
    pub journal: Journal,
}

/// The package under test.
#[derive(Debug)]
pub struct Subject {
    pub ebuild: EbuildId,
    /// The overlay's name, which is not the subject's repository if that is ::gentoo.
    pub overlay: String,
    /// It has no spec, and Portage says that it has a test phase.
    pub has_own_tests: bool,
}

/// One container.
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
    /// By the kernel or an operator. Nothing inside a container can kill its first process.
    Killed,
    TimedOut(Duration),
    Interrupted,
}

/// What Portage's hooks and our own scripts report from a container. It has a file of its own, which no output reaches.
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
    /// The emerge of one member of a layer succeeded, so its binary package is whole.
    Placed {
        atom: String,
    },
    /// check-reqs.eclass found too little disk space or memory.
    RequirementsUnmet,
    /// The kernel killed some process for want of memory.
    OutOfMemory,
    /// At some moment of the step, the disk behind this folder had less than 1 GiB left.
    DiskLow {
        folder: String,
    },
    /// At some moment of the step, the disk behind this folder was full.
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
    /// It finds one if every licence is accepted.
    Unlicensed,
    /// It finds one if the image's own packages are updated too.
    Outdated,
    /// It can install each dependency from ::gentoo by itself, but not all of them together.
    Conflict,
    /// It cannot install this dependency from ::gentoo, even by itself.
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
    /// `category/name-version`, with its revision.
    pub package: String,
    pub repository: String,
}

/// Portage's variable of this name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeType {
    Binary,
    #[serde(other)]
    Source,
}

/// What a server said when it was asked for a distfile that Portage could not fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// It has the file, so the bytes are not the Manifest's.
    Served,
    Missing,
    Unreachable,
}

impl Event {
    /// `None` for a line that was cut off.
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_str(&String::from_utf8_lossy(line)).ok()
    }
}
