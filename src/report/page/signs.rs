//! A sign for each verdict and outcome, so that a reader never has to go by colour alone.

use serde::Serialize;

use crate::results::{CellResult, Night, Outcome, Run, Verdict};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Sign {
    pub mark: char,
    /// The class in `style.css` that gives the sign its colour.
    pub class: &'static str,
    pub meaning: &'static str,
}

impl Sign {
    const PASSED: Self = Self::new('✓', "passed", Verdict::Passed.meaning());
    const FLAKY: Self = Self::new('~', "flaky", "passed, but is flaky");
    const FAILED: Self = Self::new('✗', "failed", Verdict::Failed.meaning());
    const ENVIRONMENT: Self = Self::new('!', "environment", Verdict::Environment.meaning());
    const BUILT: Self = Self::new('○', "built", Verdict::Built.meaning());
    const INTERRUPTED: Self = Self::new('?', "interrupted", Verdict::Interrupted.meaning());
    pub const LEFT_OUT: Self = Self::new('–', "excluded", "excluded or skipped");
    pub const ABSENT: Self = Self::new('·', "excluded", "no result");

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

pub fn sign(result: &CellResult) -> Sign {
    let is_flaky = result.tests().any(|(_, it)| it.outcome == Outcome::Flaky);
    match result.verdict {
        Verdict::Passed if is_flaky => Sign::FLAKY,
        verdict => verdict.into(),
    }
}

/// Returns the verdict whose colour the run gets. A run that needs attention is not green, even if all cells passed.
pub fn tone(run: &Run) -> Verdict {
    let needs_attention = run.night.as_ref().is_some_and(Night::needs_attention);
    match run.verdict() {
        Verdict::Passed if needs_attention || run.held_by_findings() > 0 => Verdict::Built,
        verdict => verdict,
    }
}
