//! Reads a cell's log as it streams by: where the emerge is, what went wrong first, and whose fault it is.

use std::sync::LazyLock;

use regex::Regex;

use crate::report::{Failure, Verdict};

/// How many lines of an error are kept.
const EXCERPT: usize = 6;
const MAX_LINE: usize = 400;

/// Portage's announcements, and the phase that each begins.
const PHASES: [(&str, &str); 8] = [
    (">>> Running pre-merge checks", "pretend"),
    (">>> Unpacking source", "unpack"),
    (">>> Preparing source", "prepare"),
    (">>> Configuring source", "configure"),
    (">>> Compiling source", "compile"),
    (">>> Test phase: ", "test"),
    (">>> Install ", "install"),
    (">>> Installing (", "merge"),
];

/// Signs that the machine is at fault, each with what to add to the line.
const ENVIRONMENT: [(&str, &str); 6] = [
    ("No space left on device", ""),
    ("There is NOT at least", ""),
    (
        "Killed signal terminated program",
        " (out of memory: try --env MAKEOPTS=-j1)",
    ),
    (
        "license(s)",
        "\nRead the licence in the overlay or in ::gentoo, and accept it with --accept-license.",
    ),
    ("!!! Couldn't download", ""),
    ("Your current profile is invalid", ""),
];

#[derive(Debug, Default)]
pub struct BuildLog {
    phase: String,
    package: Option<String>,
    pub notes: Vec<String>,
    /// From our own scripts, and so beyond doubt.
    fault: Option<String>,
    environment: Option<String>,
    corrupt: Vec<String>,
    first_error: Vec<String>,
    /// What `die` said, or what Portage said of the dependencies.
    last_words: Vec<String>,
    died: bool,
    tail: std::collections::VecDeque<String>,
}

impl BuildLog {
    pub fn new(phase: &str) -> Self {
        Self {
            phase: phase.to_owned(),
            ..Self::default()
        }
    }

    /// Returns a word of progress if this line starts a phase.
    pub fn read(&mut self, line: &[u8]) -> Option<String> {
        static EMERGING: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^>>> Emerging (binary )?\(\d+ of \d+\) ([^:\s]+)"));
        static DIED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^ \* ERROR: ([^:\s]+)\S* failed \((\w+) phase\)"));
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\berror( #?\w+)?: |^CMake Error|undefined reference to|^nvcc fatal|ACCESS DENIED|hunks? FAILED",
            )
        });
        static UNRESOLVED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                "^emerge: there are no ebuilds|^!!! (All ebuilds|The ebuild selected|Multiple package)",
            )
        });

        let line = anstream::adapter::strip_bytes(line).into_vec();
        let line = String::from_utf8_lossy(&line);
        let line = line[..line.floor_char_boundary(MAX_LINE)].trim_end();
        if line.is_empty() {
            return None;
        }
        if self.tail.len() == EXCERPT {
            self.tail.pop_front();
        }
        self.tail.push_back(line.to_owned());

        // What a test prints is its own business, and must not pass for Portage's word or ours.
        let testing = self.phase == "test" && !self.died;
        if !testing {
            self.note_faults(line);
        }
        excerpt(
            &mut self.first_error,
            line,
            !self.died && !testing && ERROR.is_match(line),
        );
        excerpt(&mut self.last_words, line, UNRESOLVED.is_match(line));
        if UNRESOLVED.is_match(line) {
            self.phase = "resolve".to_owned();
        }
        if self.died && self.last_words.is_empty() {
            self.last_words = vec![String::new(); EXCERPT];
            self.last_words[0] = line.trim_start_matches([' ', '*']).to_owned();
        }
        if let Some(found) = DIED.captures(line).filter(|_| !self.died) {
            (self.package, self.phase, self.died) =
                (Some(found[1].to_owned()), found[2].to_owned(), true);
        }

        if let Some(found) = EMERGING.captures(line) {
            self.package = Some(found[2].to_owned());
            return Some(format!(
                "{} {}",
                if found.get(1).is_some() {
                    "cached"
                } else {
                    "emerge"
                },
                &found[2]
            ));
        }
        let announced = PHASES
            .iter()
            .find(|(start, _)| line.starts_with(start))
            .map(|(_, phase)| *phase);
        let phase = announced
            .or(line.strip_prefix("nvoverlay: phase: "))
            .filter(|_| !self.died)?;
        // An error line in a phase that went on to succeed was no real error.
        (self.phase, self.first_error, self.environment) = (phase.to_owned(), Vec::new(), None);
        Some(
            format!("{phase} {}", self.package.as_deref().unwrap_or_default())
                .trim_end()
                .to_owned(),
        )
    }

    fn note_faults(&mut self, line: &str) {
        self.notes
            .extend(line.strip_prefix("nvoverlay: note: ").map(str::to_owned));
        self.fault = self
            .fault
            .take()
            .or(line.strip_prefix("nvoverlay: fault: ").map(str::to_owned));
        let sign = ENVIRONMENT.iter().find(|(sign, _)| line.contains(sign));
        self.environment = self
            .environment
            .take()
            .or(sign.map(|(_, advice)| format!("{}{advice}", line.trim())));
        excerpt(
            &mut self.corrupt,
            line,
            line.contains("VERIFY FAILED") || line.contains("Digest verification failed"),
        );
    }

    pub fn failure(&self, message: impl Into<String>) -> Failure {
        Failure {
            phase: self.phase.clone(),
            package: self.package.clone(),
            message: message.into(),
        }
    }

    /// Whether the phase is one in which only the machine can be at fault.
    pub fn is_before_build(&self) -> bool {
        matches!(self.phase.as_str(), "preflight" | "fetch" | "start")
    }

    /// The verdict on an emerge that failed.
    pub fn diagnose(&self) -> (Verdict, Failure) {
        let text = |lines: &[String]| {
            Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
        };
        let of_package = |message| (Verdict::Failed, message);
        let of_machine = |message| (Verdict::Environment, message);
        let tail = || Vec::from(self.tail.clone()).join("\n");
        let (verdict, message) = (self.fault.clone().map(of_machine))
            .or_else(|| {
                text(&self.corrupt)
                    .filter(|_| self.phase == "fetch")
                    .map(of_package)
            })
            .or_else(|| self.environment.clone().map(of_machine))
            .or_else(|| self.is_before_build().then(tail).map(of_machine))
            .unwrap_or_else(|| {
                of_package(
                    text(&self.first_error)
                        .or_else(|| text(&self.last_words))
                        .unwrap_or_else(tail),
                )
            });
        (verdict, self.failure(message))
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Keeps the first line that `starts` an excerpt, and the few after it.
fn excerpt(lines: &mut Vec<String>, line: &str, starts: bool) {
    if lines.len() < EXCERPT && (starts || !lines.is_empty()) {
        lines.push(line.to_owned());
    }
}
