//! A cell's tests: their suites, their outcomes, and the attempts behind those.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::words::in_words;
use crate::spec::Framework;

/// One entry for each of a run's `nights`.
pub type History<T> = Vec<Option<T>>;

/// A test binary or folder, a build's CTest tests, or the package's commands.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suite {
    pub name: String,
    /// Older results do not say.
    #[serde(default)]
    pub framework: Option<Framework>,
    /// A failure that is no single test's.
    pub problem: Option<String>,
    /// Skips that match no test.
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
    /// How a test that a rule skips did when it was tried all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unskipped: Option<Outcome>,
    /// All of them, if there was more than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// Its outcome on each of the run's `nights`.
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
    /// The second try of a test that failed, in a process of its own.
    Alone,
    /// The whole suite again, one test at a time, because a test passed its second try.
    Repeat,
    /// A test that a rule skips, tried on request.
    Unskipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    /// It both failed and passed, and the order of the tests is not the cause.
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

    /// Results that do not say are from when there were only these two.
    pub fn framework(&self) -> Framework {
        match self.framework {
            Some(framework) => framework,
            None if self.name == Framework::Command.key() => Framework::Command,
            None => Framework::Catch2,
        }
    }
}

impl Test {
    /// A test phase that does not use the runner counts as one test with this name.
    pub const WHOLE_PHASE: &str = "src_test";

    /// No filter or skip rule reaches such a test.
    pub fn is_a_whole_phase(&self) -> bool {
        self.name == Self::WHOLE_PHASE
    }

    /// On the latest earlier night that has one.
    pub fn last_outcome(&self) -> Option<Outcome> {
        self.history.iter().rev().find_map(|outcome| *outcome)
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
