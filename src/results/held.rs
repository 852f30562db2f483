//! A held release as a report shows it: why the release is held, and what a person can do about it.

use serde::{Deserialize, Serialize};

use super::fact::ReleaseId;
use crate::lock::HoldReason;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
    #[serde(flatten)]
    pub release: ReleaseId,
    pub reason: HoldReason,
    /// The one line of explanation that the lock records.
    pub why: String,
    /// The name of the night that first held the release, as the lock records it.
    pub since: String,
    /// The time at which that night started, if this folder of nights had that night.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_time: Option<String>,
    /// The texts of the findings that hold the release, as the lock records them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// The command that repeats the failure. The lock does not record it, because it has one machine's paths.
    pub command: Option<String>,
    /// The review branches whose releases the command needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<String>,
    /// The failure is known only if a night in this folder of nights has seen it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<HeldFailure>,
}

/// The latest failure of a held release. A night that does not test the release again copies this record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeldFailure {
    /// The name of the night whose results have the cell.
    pub night: String,
    /// The name of the cell.
    pub cell: String,
    /// The cell's index in the `cells` of that night.
    pub index: usize,
    /// The cell's whole first error.
    pub error: String,
    /// The paths of the logs are relative to the folder of the `results.json` that has this record.
    pub logs: Vec<String>,
}

impl Held {
    /// Returns what a person can do next. The text between two backticks is a command or an option.
    pub fn next_step(&self) -> String {
        let merge = self.branches.iter().map(|branch| {
            format!("To repeat the failure, first merge the branch `{branch}` into your clone. ")
        });
        String::from_iter(merge) + &self.remedy()
    }

    fn remedy(&self) -> String {
        let release = &self.release;
        match self.reason {
            HoldReason::Failed => format!(
                "Fix the spec or the hand-written ebuild of {}, for example with a patch or a skip rule. Then run \
                 `nvoverlay generate`, commit and push, and the next night tests the release again. If the fault is \
                 upstream's, you can also wait for a newer release.",
                release.package
            ),
            HoldReason::BreaksConsumer => format!(
                "Fix the consumer that is named above, or limit its dependency, as in `<{release}`. Then run \
                 `nvoverlay generate`, commit and push, and the next night tests the release again. You can also \
                 wait for a newer release of either package."
            ),
            HoldReason::Findings => format!(
                "Read the findings. If they are harmless, run `nvoverlay accept {release} --commit` and push. \
                 Otherwise change the spec or the hand-written ebuild."
            ),
            HoldReason::Untestable => "Give the version that is named above a test, or a GPU, with which it can pass. \
                 To publish without a passing result, add `--waive ATOM` for that version to `nvoverlay nightly`."
                .to_owned(),
        }
    }

    /// Describes the hold for a terminal or a summary. `tonight` is the name of the night that reports the hold.
    pub(super) fn describe(&self, tonight: &str) -> String {
        let mut lines = vec![format!(
            "{}, since {}: {}",
            self.release, self.since, self.why
        )];
        // The error of a cell that failed tonight is already among the causes.
        if let Some(failure) = self.failure.as_ref().filter(|it| it.night != tonight) {
            lines.extend(failure.error.lines().map(|line| format!("| {line}")));
        }
        lines.extend(self.command.iter().map(|it| format!("repeat: {it}")));
        lines.push(format!("next: {}", self.next_step()));
        lines.join("\n")
    }
}
