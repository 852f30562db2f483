use super::assessment::{Objection, assess, counterpart};
use super::second_run::after_two_runs;
use crate::gate::{Applicant, Novelty, Proof};
use crate::gentoo::Digest;
use crate::plan::Cell;
use crate::results::{Blame, CellResult, Failure, Outcome, Phase, Run, Test, Verdict};

fn stored_run() -> Run {
    serde_json::from_str(include_str!("../../tests/fixtures/results-format-1.json")).unwrap()
}

/// `text` is the name of a way to stop, or a sign for each test: `+` passes and `-` fails.
fn cell(version: &str, text: &str) -> CellResult {
    let mut result = stored_run().cells.remove(0);
    result.cell.version = version.parse().unwrap();
    result.provenance.inputs = Some(Digest::sha256(""));
    let stop = |phase, blame| Failure {
        phase,
        package: Some(format!("app-misc/demo-{version}")),
        blame: Some(blame),
        message: String::new(),
    };
    result.failure = match text {
        "compile" => Some(stop(Phase::Compile, Blame::Package)),
        "install" => Some(stop(Phase::Install, Blame::Package)),
        "fetch" => Some(stop(Phase::Fetch, Blame::Package)),
        "dependency" => Some(stop(Phase::Compile, Blame::Dependency)),
        "machine" => Some(stop(Phase::Preflight, Blame::Environment)),
        _ => text
            .contains('-')
            .then(|| stop(Phase::Test, Blame::Package)),
    };
    result.verdict = match &result.failure {
        None => Verdict::Passed,
        Some(_) if text == "machine" => Verdict::Environment,
        Some(_) => Verdict::Failed,
    };
    let test = |(place, sign): (usize, &str)| Test {
        outcome: if sign == "+" {
            Outcome::Passed
        } else {
            Outcome::Failed
        },
        ..Test::not_run(place.to_string())
    };
    result.suites[0].tests = text.match_indices(['+', '-']).map(test).collect();
    result
}

fn answer(novelty: Novelty, before: &str, now: &str) -> &'static str {
    let version = if novelty == Novelty::New { "2" } else { "1" };
    let applicant = Applicant {
        package: "app-misc/demo".parse().unwrap(),
        version: version.parse().unwrap(),
        inputs: Digest::sha256(""),
        generated_overlay: None,
        needs: Proof::PassingTests,
        has_waiver: false,
        novelty,
        path: String::new(),
    };
    let cells = |version, text| Vec::from_iter((text != "none").then(|| cell(version, text)));
    let run = Run {
        cells: cells(version, now),
        ..stored_run()
    };
    let assessment = assess(&[applicant], &run, &cells("1", before));
    match assessment.objections.first() {
        Some(Objection::Regression(_)) => "regression",
        Some(Objection::NotJudged(_) | Objection::Unproven(_)) => "wait",
        Some(Objection::Untestable(_)) => "untestable",
        None if !assessment.still_failing.is_empty() => "still failing",
        None if !assessment.waived.is_empty() => "waived",
        None => "sound",
    }
}

#[test]
fn only_what_has_got_worse_counts_against_a_change() {
    // Before and now, and then the answers for a new version and for one with a new dependency.
    for (before, now, new, consumer) in [
        ("++", "++", "sound", "sound"),
        ("++", "+-", "regression", "regression"),
        ("+-", "+-", "still failing", "still failing"),
        ("+--", "++-", "still failing", "still failing"),
        ("++-", "+--", "regression", "regression"),
        ("--", "--", "wait", "wait"),
        ("+-", "compile", "regression", "regression"),
        ("compile", "compile", "wait", "still failing"),
        ("install", "compile", "regression", "regression"),
        ("compile", "+-", "regression", "still failing"),
        ("++", "machine", "wait", "wait"),
        ("machine", "+-", "wait", "wait"),
        ("++", "fetch", "wait", "wait"),
        ("++", "dependency", "regression", "regression"),
        ("none", "dependency", "wait", "wait"),
        ("none", "+-", "regression", "regression"),
        ("none", "none", "untestable", "waived"),
    ] {
        assert_eq!(answer(Novelty::New, before, now), new, "{before} {now}");
        assert_eq!(
            answer(Novelty::Dependencies, before, now),
            consumer,
            "{before} {now}"
        );
    }
}

#[test]
fn a_cell_is_held_against_the_nearest_that_is_no_newer() {
    let at = |text: &str| {
        let (version, cuda) = text.split_once(' ').unwrap();
        Cell {
            cuda: Some(cuda.parse().unwrap()),
            ..cell(version, "").cell
        }
    };
    let earlier = ["1 12.9", "1 13.0", "2 13.0", "4 13.0"].map(at);
    for (new, nearest) in [
        ("2 13.0", Some("2 13.0")),
        ("3 13.0", Some("2 13.0")),
        ("2 13.1", Some("2 13.0")),
        ("2 12.9", Some("1 12.9")),
        ("0.9 13.0", None),
    ] {
        assert_eq!(
            counterpart(&at(new), &earlier, |it| it),
            nearest.map(at).as_ref(),
            "{new}"
        );
    }
}

#[test]
fn a_test_that_fails_in_one_of_two_runs_is_flaky_unless_the_failures_only_move() {
    for (first, second, tally) in [
        ("+-", "++", "1 passed, 1 flaky"),
        ("+-", "+-", "1 passed, 1 failed"),
        ("--", "+-", "1 flaky, 1 failed"),
        ("+-", "--", "1 flaky, 1 failed"),
        ("+-", "-+", "1 flaky, 1 failed"),
    ] {
        let result = after_two_runs(&cell("1", first), cell("1", second));
        assert_eq!(result.tally(), tally, "{first} {second}");
    }
}
