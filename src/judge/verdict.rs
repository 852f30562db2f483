//! Decides a cell's verdict from Portage's steps and from the outcomes of the tests.

use super::cell_verdict::CellVerdict;
use super::evidence::{Ending, Event, Evidence, Step};
use super::journal::{End, Journal};
use crate::results::{Blame, Failure, Outcome, Phase, Suite, Test, Verdict};
use crate::spec::Framework;

pub fn judge(mut evidence: Evidence) -> CellVerdict {
    let failure = failure(&evidence);
    if evidence.subject.has_own_tests && evidence.journal.end == End::Absent {
        let suite = test_phase(&evidence, failure.as_ref());
        evidence.journal.suites.push(suite);
    }
    let mut decided = match failure {
        Some(failure) => CellVerdict::stopped(failure),
        None => without_failure(&evidence.journal),
    };
    let notes = evidence.steps.iter().flat_map(Step::notes);
    decided.notes.extend(notes.cloned());
    decided.suites = evidence.journal.suites;
    decided.filters = evidence.journal.filters;
    decided
}

/// Describes a test phase that does not use the test runner, as a suite with one test. The suite is empty unless the
/// phase passed, or failed through the package's own fault.
fn test_phase(evidence: &Evidence, failure: Option<&Failure>) -> Suite {
    let is_its_start = |event: &Event| matches!(event, Event::Began { ebuild, phase: Phase::Test, .. } if *ebuild == evidence.subject.ebuild);
    let mut steps = evidence.steps.iter();
    let ending = steps
        .find(|it| it.events.iter().any(is_its_start))
        .map(|it| it.ending);
    let own = failure.filter(|it| it.phase == Phase::Test && it.blame == Some(Blame::Package));
    let outcome = match ending {
        Some(Ending::Succeeded) => Some(Outcome::Passed),
        Some(Ending::TimedOut(_)) => own.map(|_| Outcome::TimedOut),
        _ => own.map(|_| Outcome::Failed),
    };
    let mut suite = Suite::new(Framework::Command.key().to_owned(), Framework::Command);
    suite.tests.extend(outcome.map(|outcome| Test {
        outcome,
        message: own.map(|it| it.message.clone()).unwrap_or_default(),
        ..Test::not_run(Test::WHOLE_PHASE.to_owned())
    }));
    suite
}

fn failure(evidence: &Evidence) -> Option<Failure> {
    let subject = &evidence.subject;
    let in_tests = |message| Failure {
        phase: Phase::Test,
        package: Some(subject.ebuild.package.clone()),
        blame: Some(Blame::Package),
        message,
    };
    for step in &evidence.steps {
        let Some(failure) = step.failure(subject) else {
            continue;
        };
        // The journal says more about failed tests than the message of the ebuild's `die` does.
        let died_in_tests = step.ending == Ending::Failed
            && failure.blame == Some(Blame::Package)
            && failure.phase == Phase::Test;
        let of_tests = failed_tests(&evidence.journal).filter(|_| died_in_tests);
        return Some(of_tests.map_or(failure, in_tests));
    }

    if !evidence
        .steps
        .iter()
        .any(|step| step.has_merged(&subject.ebuild))
    {
        let message =
            "emerge succeeded, but Portage's hooks never reported that the package was merged";
        return CellVerdict::machine_fault(Phase::Merge, message).failure;
    }
    if let Some(message) = failed_tests(&evidence.journal) {
        return Some(in_tests(message));
    }
    let cut_off = "the tests' journal stops short: src_test must end with gpu-test_finish";
    (evidence.journal.end == End::CutOff).then(|| in_tests(cut_off.to_owned()))
}

fn failed_tests(journal: &Journal) -> Option<String> {
    match &journal.end {
        End::Unreadable(why) => return Some(format!("the tests' journal is refused: {why}")),
        End::Failed(why) => return Some(why.clone()),
        End::Absent | End::CutOff | End::Finished => {}
    }
    journal.suites.iter().find_map(|suite| {
        let failed = suite.tests.iter().find(|test| test.outcome.is_failure());
        let failed = failed.map(|test| format!("{}: {}", test.name, test.outcome));
        let problem = suite.problem.clone().or(failed)?;
        Some(format!("{}: {problem}", suite.name))
    })
}

/// Decides the verdict of a cell in which nothing failed. If no test passed either, the cell has only shown that the
/// package builds.
fn without_failure(journal: &Journal) -> CellVerdict {
    let any = |holds: fn(&Test) -> bool| {
        let mut tests = journal.suites.iter().flat_map(|suite| &suite.tests);
        tests.any(holds)
    };
    if any(|test| test.outcome.is_pass()) {
        let note = |suite: &Suite| format!("every test of {} skipped itself", suite.name);
        return CellVerdict {
            notes: journal
                .suites
                .iter()
                .filter(|suite| skipped_itself(suite))
                .map(note)
                .collect(),
            ..CellVerdict::plain(Verdict::Passed)
        };
    }
    let mut decided = CellVerdict::plain(Verdict::Built);
    if any(|test| test.outcome == Outcome::SkippedByRule) {
        let note =
            "skip rules leave out every test, so this cell shows only that the package builds";
        decided.notes.push(note.to_owned());
    } else if !journal.filters.is_empty() {
        decided.notes.push("no test matches the filter".to_owned());
    }
    decided
}

fn skipped_itself(suite: &Suite) -> bool {
    let outcomes = || suite.tests.iter().map(|test| test.outcome);
    outcomes().any(|outcome| outcome == Outcome::SkippedItself) && !outcomes().any(Outcome::is_pass)
}
