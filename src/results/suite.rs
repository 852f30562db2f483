//! A cell's tests, with their test suites, their outcomes, and the attempts that led to each outcome.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::words::in_words;
use crate::spec::Framework;

/// A history has one entry for each of a run's `nights`. The entry is `None` for a night with no result.
pub type History<T> = Vec<Option<T>>;

pub(super) fn is_blank<T>(history: &[Option<T>]) -> bool {
    history.iter().all(Option::is_none)
}

/// A test suite is one test binary, one folder of tests, a build's CTest tests, or the package's test commands.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suite {
    pub name: String,
    /// Older results do not record the framework.
    #[serde(default)]
    pub framework: Option<Framework>,
    /// A failure of the test suite that no single test explains.
    pub problem: Option<String>,
    /// The skip rules that match no test.
    pub stale_skips: Vec<String>,
    pub tests: Vec<Test>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    /// The failure's text, or the reason for a skip.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The outcome of a test that a skip rule matches, if the user asked to run the test anyway.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unskipped: Option<Outcome>,
    /// All attempts at the test. The list is empty if there was only one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// The test's outcome on each of the run's `nights`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: History<Outcome>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub round: Round,
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Round {
    First,
    /// The second attempt at a test that failed, in a process of its own.
    Alone,
    /// A repeat of the whole test suite, one test at a time, because a test passed its second attempt.
    Repeat,
    /// An attempt at a test that a skip rule matches, made because the user asked for it.
    Unskipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    /// The test both failed and passed, and the order of the tests is not the cause.
    Flaky,
    Failed,
    Crashed,
    TimedOut,
    SkippedByRule,
    SkippedItself,
    NotRun,
}

impl Suite {
    pub fn new(name: String, framework: Framework) -> Self {
        Self {
            name,
            framework: Some(framework),
            problem: None,
            stale_skips: Vec::new(),
            tests: Vec::new(),
        }
    }

    pub fn problem_in_words(&self) -> Option<String> {
        Some(format!("{}: {}", self.name, self.problem.as_ref()?))
    }

    /// Returns the framework. Results that do not record it were written when only commands and Catch2 were supported.
    pub fn framework(&self) -> Framework {
        match self.framework {
            Some(framework) => framework,
            None if self.name == Framework::Command.key() => Framework::Command,
            None => Framework::Catch2,
        }
    }
}

impl Test {
    /// A test phase that does not use the test runner counts as one test with this name.
    pub const WHOLE_PHASE: &str = "src_test";

    /// Checks whether the test stands for a whole test phase. No filter or skip rule applies to such a test.
    pub fn is_a_whole_phase(&self) -> bool {
        self.name == Self::WHOLE_PHASE
    }

    /// Returns the outcome from the latest earlier night on which the test had one.
    pub fn last_outcome(&self) -> Option<Outcome> {
        self.history.iter().rev().find_map(|outcome| *outcome)
    }

    pub fn has_stopped_passing(&self) -> bool {
        self.outcome.is_failure() && self.last_outcome().is_some_and(Outcome::is_pass)
    }

    pub fn not_run(name: String) -> Self {
        Self {
            name,
            outcome: Outcome::NotRun,
            seconds: None,
            message: String::new(),
            unskipped: None,
            attempts: Vec::new(),
            history: Vec::new(),
        }
    }
}

impl Outcome {
    pub fn is_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky)
    }

    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Failed | Self::Crashed | Self::TimedOut | Self::NotRun
        )
    }

    pub fn is_skip(self) -> bool {
        matches!(self, Self::SkippedByRule | Self::SkippedItself)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, f)
    }
}
