//! Joins what Portage did with what the tests did.

use super::evidence::{Ending, Event, Evidence, Step};
use super::journal::{End, Journal};
use super::judgement::Judgement;
use crate::results::{Blame, Failure, Outcome, Phase, Suite, Test, Verdict};
use crate::spec::Framework;

pub fn judge(mut evidence: Evidence) -> Judgement {
    let failure = failure(&evidence);
    if evidence.subject.has_own_tests && evidence.journal.end == End::Absent {
        let suite = test_phase(&evidence, failure.as_ref());
        evidence.journal.suites.push(suite);
    }
    let mut judgement = match failure {
        Some(failure) => Judgement::stopped(failure),
        None => without_failure(&evidence.journal),
    };
    let notes = evidence.steps.iter().flat_map(Step::notes);
    judgement.notes.extend(notes.cloned());
    judgement.suites = evidence.journal.suites;
    judgement.filters = evidence.journal.filters;
    judgement
}

/// A test phase that does not use the runner counts as one test. The suite is empty unless that passed, or failed
/// through the package's own fault.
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
        // The journal says more of failed tests than the ebuild's last words do.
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
        let message = "emerge succeeded, and Portage's hooks never saw the package merged";
        return Judgement::machine_fault(Phase::Merge, message).failure;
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

/// A cell in which no test passed is no failure, and no proof.
fn without_failure(journal: &Journal) -> Judgement {
    let any = |holds: fn(&Test) -> bool| {
        let mut tests = journal.suites.iter().flat_map(|suite| &suite.tests);
        tests.any(holds)
    };
    if any(|test| test.outcome.is_pass()) {
        let note = |suite: &Suite| format!("every test of {} skipped itself", suite.name);
        return Judgement {
            notes: journal
                .suites
                .iter()
                .filter(|suite| skipped_itself(suite))
                .map(note)
                .collect(),
            ..Judgement::plain(Verdict::Passed)
        };
    }
    let mut judgement = Judgement::plain(Verdict::Built);
    if any(|test| test.outcome == Outcome::SkippedByRule) {
        let note = "rules skip every test, so this proves only that it builds";
        judgement.notes.push(note.to_owned());
    } else if !journal.filters.is_empty() {
        judgement
            .notes
            .push("no test matches the filter".to_owned());
    }
    judgement
}

fn skipped_itself(suite: &Suite) -> bool {
    let outcomes = || suite.tests.iter().map(|test| test.outcome);
    outcomes().any(|outcome| outcome == Outcome::SkippedItself) && !outcomes().any(Outcome::is_pass)
}
