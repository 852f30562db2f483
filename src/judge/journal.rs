//! Reads the journal that `runner/journal.py` writes. The test runner has already decided each test's outcome.

use std::io::BufRead;

use serde::Deserialize;

use crate::results::{Attempt, Outcome, Round, Suite, Test};
use crate::spec::Framework;

#[derive(Debug, Default)]
pub struct Journal {
    pub(super) suites: Vec<Suite>,
    pub(super) filters: Vec<String>,
    pub(super) end: End,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum End {
    /// There is no journal, because no test suite was run.
    #[default]
    Absent,
    CutOff,
    Unreadable(String),
    /// The test runner failed the phase, for this reason.
    Failed(String),
    Finished,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum JournalLine {
    Suite {
        name: String,
        framework: Framework,
        filters: Vec<String>,
    },
    Listed {
        tests: Vec<String>,
        skipped: Vec<Skipped>,
        stale_skips: Vec<String>,
    },
    Began {
        test: usize,
    },
    /// `outcome` and `message` describe the test after all its attempts so far, and not only this attempt.
    Attempt {
        test: usize,
        attempt: Attempt,
        outcome: Outcome,
        message: String,
    },
    Problem {
        message: String,
    },
    Finish {
        failure: Option<String>,
    },
}

#[derive(Deserialize)]
struct Skipped {
    test: usize,
    reason: String,
}

impl Journal {
    /// The size limit of a journal, in MiB. The test runner has the same limit.
    pub const MAX_MIB: u64 = 256;

    pub fn unreadable(why: impl ToString) -> Self {
        Self {
            end: End::Unreadable(why.to_string()),
            ..Self::default()
        }
    }

    /// Reads a journal. If a line is damaged, everything before that line is kept.
    pub fn read(text: impl BufRead) -> Self {
        let mut journal = Self {
            end: End::CutOff,
            ..Self::default()
        };
        if let Err(why) = journal.read_lines(text) {
            journal.end = End::Unreadable(why);
        }
        journal.suites = gather_commands(journal.suites);
        for suite in &mut journal.suites {
            suite.tests.iter_mut().for_each(close);
        }
        journal
    }

    fn read_lines(&mut self, text: impl BufRead) -> Result<(), String> {
        for (index, line) in text.split(b'\n').enumerate() {
            let damaged = || format!("its line {} is damaged", index + 1);
            self.end = End::CutOff;
            let line = line.map_err(|error| error.to_string())?;
            let line = serde_json::from_slice(&line).map_err(|_| damaged())?;
            self.apply(line).ok_or_else(damaged)?;
        }
        Ok(())
    }

    /// Applies one line. Returns `None` if the line refers to a test suite or a test that no earlier line introduced.
    fn apply(&mut self, line: JournalLine) -> Option<()> {
        match line {
            JournalLine::Suite {
                name,
                framework,
                filters,
            } => {
                self.suites.push(Suite::new(name, framework));
                self.filters.extend(filters);
            }
            JournalLine::Listed {
                tests,
                skipped,
                stale_skips,
            } => {
                let suite = self.suites.last_mut()?;
                suite.tests.extend(tests.into_iter().map(Test::not_run));
                suite.stale_skips = stale_skips;
                for skip in skipped {
                    let test = suite.tests.get_mut(skip.test)?;
                    test.outcome = Outcome::SkippedByRule;
                    test.message = skip.reason;
                }
            }
            JournalLine::Began { test } => begin(self.test(test)?),
            JournalLine::Attempt {
                test,
                attempt,
                outcome,
                message,
            } => record(self.test(test)?, attempt, outcome, message),
            JournalLine::Problem { message } => {
                self.suites.last_mut()?.problem.get_or_insert(message);
            }
            JournalLine::Finish { failure } => {
                self.end = failure.map_or(End::Finished, End::Failed);
            }
        }
        Some(())
    }

    fn test(&mut self, place: usize) -> Option<&mut Test> {
        self.suites.last_mut()?.tests.get_mut(place)
    }
}

/// Marks a test that has begun as timed out. The end of its first attempt replaces that outcome, so the mark stays only
/// if the cell is stopped first. Several tests may have the mark at the same time.
fn begin(test: &mut Test) {
    if test.attempts.is_empty() && test.outcome == Outcome::NotRun {
        test.outcome = Outcome::TimedOut;
        test.message = "the cell was stopped inside the test".to_owned();
    }
}

fn record(test: &mut Test, attempt: Attempt, outcome: Outcome, message: String) {
    if attempt.round == Round::Unskipped {
        test.unskipped = Some(attempt.outcome);
    } else {
        test.outcome = outcome;
        test.message = message;
        test.seconds = attempt.seconds.or(test.seconds);
    }
    test.attempts.push(attempt);
}

fn close(test: &mut Test) {
    let was_seen = |outcome| test.attempts.iter().any(|it| it.outcome == outcome);
    let is_unfounded = match test.outcome {
        Outcome::Passed | Outcome::Flaky => !was_seen(Outcome::Passed),
        Outcome::SkippedItself => !was_seen(Outcome::SkippedItself),
        _ => false,
    };
    if is_unfounded {
        test.message = format!(
            "the journal gives the test the outcome {}, but no attempt supports that",
            test.outcome
        );
        test.outcome = Outcome::NotRun;
    }
    // A single attempt only repeats the test's own fields.
    if test.attempts.len() == 1 {
        test.attempts = Vec::new();
    }
}

/// Joins the suites of all commands into one. The test runner treats each command as a separate suite, but reports show
/// them together.
fn gather_commands(suites: Vec<Suite>) -> Vec<Suite> {
    let is_commands = |suite: &Suite| suite.framework == Some(Framework::Command);
    let mut gathered = Vec::<Suite>::new();
    for suite in suites {
        match gathered.iter_mut().find(|known| is_commands(known)) {
            Some(commands) if is_commands(&suite) => {
                commands.tests.extend(suite.tests);
                commands.stale_skips.extend(suite.stale_skips);
                commands.problem = commands.problem.take().or(suite.problem);
            }
            _ => gathered.push(suite),
        }
    }
    gathered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_that_is_under_way_when_the_cell_is_stopped_has_timed_out() {
        let text = r#"{"event": "suite", "name": "bin/tests", "framework": "catch2", "filters": []}
{"event": "listed", "tests": ["a", "b", "c", "d"], "skipped": [], "stale_skips": []}
{"event": "began", "test": 2}
{"event": "began", "test": 1}
{"event": "began", "test": 0}
{"event": "attempt", "test": 1, "attempt": {"round": "first", "outcome": "passed"}, "outcome": "passed", "message": ""}"#;
        let journal = Journal::read(text.as_bytes());
        assert_eq!(journal.end, End::CutOff);
        assert_eq!(
            Vec::from_iter(journal.suites[0].tests.iter().map(|test| test.outcome)),
            [
                Outcome::TimedOut,
                Outcome::Passed,
                Outcome::TimedOut,
                Outcome::NotRun
            ]
        );
    }
}
