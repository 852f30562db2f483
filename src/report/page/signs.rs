//! A sign for each verdict and outcome, so that no colour has to be told from another.

use serde::Serialize;

use crate::results::{History, Outcome, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Sign {
    pub mark: char,
    /// For its colour.
    pub class: &'static str,
    pub meaning: &'static str,
}

impl Sign {
    const PASSED: Self = Self::new('✓', "passed", "passed");
    pub const FLAKY: Self = Self::new('~', "flaky", "passed, but is flaky");
    const FAILED: Self = Self::new('✗', "failed", "failed");
    const ENVIRONMENT: Self = Self::new('!', "environment", "the machine failed");
    const BUILT: Self = Self::new('○', "built", "built, and no test ran");
    const INTERRUPTED: Self = Self::new('?', "interrupted", "cut off");
    pub const LEFT_OUT: Self = Self::new('–', "excluded", "excluded or skipped");
    const ABSENT: Self = Self::new('·', "excluded", "no result that night");

    pub const LEGEND: [Self; 8] = [
        Self::PASSED,
        Self::FLAKY,
        Self::FAILED,
        Self::ENVIRONMENT,
        Self::BUILT,
        Self::INTERRUPTED,
        Self::LEFT_OUT,
        Self::ABSENT,
    ];

    const fn new(mark: char, class: &'static str, meaning: &'static str) -> Self {
        Self {
            mark,
            class,
            meaning,
        }
    }
}

impl From<Verdict> for Sign {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::PASSED,
            Verdict::Failed => Self::FAILED,
            Verdict::Environment => Self::ENVIRONMENT,
            Verdict::Built => Self::BUILT,
            Verdict::Interrupted => Self::INTERRUPTED,
        }
    }
}

impl From<Outcome> for Sign {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::PASSED,
            Outcome::Flaky => Self::FLAKY,
            Outcome::SkippedByRule | Outcome::SkippedItself => Self::LEFT_OUT,
            Outcome::Failed | Outcome::Crashed | Outcome::TimedOut | Outcome::NotRun => {
                Self::FAILED
            }
        }
    }
}

/// A mark for each night, the last for tonight. With no earlier night there is none.
pub fn marks<T: Copy + Into<Sign>>(history: &History<T>, tonight: T) -> String {
    if history.is_empty() {
        return String::new();
    }
    let all = history.iter().copied().chain([Some(tonight)]);
    all.map(|it| it.map_or(Sign::ABSENT, Into::into).mark)
        .collect()
}
