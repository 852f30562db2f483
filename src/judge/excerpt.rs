//! The few lines of a log that show what went wrong. These lines alone never decide what is to blame.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

const MAX_LINES: usize = 6;
/// A line is cut after this many bytes.
const MAX_LINE: usize = 400;

static NEW_PHASE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[r"^>>> (Emerging|Unpacking|Preparing|Configuring|Compiling|Test phase|Install)"])
});
static DIED: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"^ \* ERROR: \S+ failed \("]));
static BUILD_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\berror( #?\w+)?: ",
        r"^CMake Error|^nvcc fatal|undefined reference to",
        r"hunks? FAILED|^can't find file to patch|^The next patch would|^patch: \*{4} ",
        r"^!!! (do|new)\w+: ",
        r"ACCESS DENIED|There is NOT at least|Detected file collision",
    ])
});
/// Matches the lines in which pytest, unittest, Automake and CTest name a failed test without giving its duration.
static FAILED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^(FAILED \S+::|FAIL: )\S",
        r"^\t *\d+ - .+ \((Failed|SEGFAULT|Timeout|Subprocess aborted)\)",
    ])
});
static PORTAGE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^emerge: there are no ebuilds|^!!! (All ebuilds|The ebuild selected|Multiple package)",
        r"^\[blocks B|Error: circular dependencies|^The following (license|USE) changes",
        r"VERIFY FAILED|Digest verification failed",
    ])
});

/// Matches the message with which `eapply` dies, whatever went wrong. Older versions of Portage do not quote the path.
static PATCH_FAILED: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"^patch .*failed with '?(?:.*/)?([^/]+?)'?$"]));

/// Returns the patch's name, if `last_words` is the message with which `eapply` died.
pub(super) fn failed_patch(last_words: &str) -> Option<&str> {
    Some(PATCH_FAILED.captures(last_words)?.get(1)?.as_str())
}

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&patterns.join("|")).expect("a valid pattern")
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Excerpt {
    build_error: Vec<String>,
    portage_error: Vec<String>,
    #[serde(default)]
    failed_tests: Vec<String>,
    tail: VecDeque<String>,
    has_died: bool,
    #[serde(default)]
    pub(super) tells_of_full_disk: bool,
}

impl Excerpt {
    pub fn read(&mut self, line: &[u8]) {
        let line = anstream::adapter::strip_bytes(line).into_vec();
        let line = String::from_utf8_lossy(&line);
        self.tells_of_full_disk |= line.contains("No space left on device");
        let line = line[..line.floor_char_boundary(MAX_LINE)].trim_end();
        if line.is_empty() {
            return;
        }
        keep_from(&PORTAGE_ERROR, &mut self.portage_error, line);

        // After an ebuild has died, Portage prints only advice on how to report the error.
        self.has_died |= DIED.is_match(line);
        if self.has_died {
            return;
        }
        if self.tail.len() == MAX_LINES {
            self.tail.pop_front();
        }
        self.tail.push_back(line.to_owned());
        // If a new phase begins, the earlier phase succeeded, so its error lines were not real errors.
        if NEW_PHASE.is_match(line) {
            self.build_error.clear();
            self.failed_tests.clear();
        }
        // The lines before the test phase say nothing about the tests.
        if line.starts_with(">>> Test phase") {
            self.tail.clear();
        }
        keep_from(&FAILED_TEST, &mut self.failed_tests, line);
        keep_from(&BUILD_ERROR, &mut self.build_error, line);
    }

    /// Returns the first error of the last phase.
    pub(super) fn build_error(&self) -> Option<String> {
        (!self.build_error.is_empty()).then(|| self.build_error.join("\n"))
    }

    /// Explains why a test phase died. `last_words` is the message that was given to `die`. The most useful line comes
    /// first, because a hold quotes only that line.
    pub(super) fn test_error(&self, last_words: &str) -> String {
        let mut lines = match (&self.failed_tests[..], &self.build_error[..]) {
            ([], []) => Vec::from_iter(self.tail.iter().map(String::as_str)),
            ([], found) | (found, _) => return found.join("\n").trim_start().to_owned(),
        };
        let first = Some(last_words)
            .filter(|it| !it.is_empty())
            .or(lines.last().copied());
        lines.retain(|it| Some(*it) != first);
        lines.insert(
            0,
            first.unwrap_or("src_test called die, and printed nothing"),
        );
        lines.join("\n")
    }

    /// Returns Portage's error about dependencies or distfiles. If there is none, returns the end of the log.
    pub(super) fn portage_error(&self) -> String {
        if self.portage_error.is_empty() {
            return self.tail();
        }
        self.portage_error.join("\n")
    }

    pub(super) fn tail(&self) -> String {
        Vec::from(self.tail.clone()).join("\n")
    }
}

/// Keeps the first line that matches `start`, and the few after it.
fn keep_from(start: &Regex, kept: &mut Vec<String>, line: &str) {
    if kept.len() < MAX_LINES && (!kept.is_empty() || start.is_match(line)) {
        kept.push(line.to_owned());
    }
}
