use super::applicant::{Applicant, Novelty, Proof};
use super::decision::{Lack, decide};
use crate::gentoo::Digest;
use crate::results::{Blame, CellResult, Failure, Phase, Run, Verdict};

const FORMAT_1: &str = include_str!("../../tests/fixtures/results-format-1.json");

fn stored_run() -> Run {
    serde_json::from_str(FORMAT_1).unwrap()
}

fn applicant(version: &str, needs: Proof) -> Applicant {
    Applicant {
        package: "app-misc/demo".parse().unwrap(),
        version: version.parse().unwrap(),
        inputs: Digest::sha256(version),
        generated_overlay: Some(Digest::sha256("this overlay")),
        needs,
        has_waiver: false,
        novelty: Novelty::New,
        path: String::new(),
    }
}

fn cell(applicant: &Applicant, verdict: Verdict) -> CellResult {
    let mut result = stored_run().cells.remove(0);
    result.cell.version = applicant.version.with_revision(0);
    result.provenance.inputs = Some(applicant.inputs.clone());
    result.verdict = verdict;
    result
}

/// As the first release stored it: with a digest of the whole overlay alone.
fn without_inputs(result: &mut CellResult, overlay: &str) {
    result.provenance.inputs = None;
    result.provenance.overlay_digest = Digest::sha256(overlay);
}

fn run_of(cells: Vec<CellResult>) -> Run {
    Run {
        cells,
        ..stored_run()
    }
}

/// The name of what the applicant lacks, `waived` or `published`.
fn answer(applicant: &Applicant, run: Run) -> String {
    match decide(std::slice::from_ref(applicant), &[run]) {
        Ok(waived) if waived.is_empty() => "published".to_owned(),
        Ok(_) => "waived".to_owned(),
        Err(refusal) => format!("{:?}", refusal.0[0].1)
            .split('(')
            .next()
            .unwrap()
            .to_owned(),
    }
}

#[test]
fn a_version_needs_a_cell_that_passed_and_none_that_failed() {
    use Verdict::{Built, Environment, Failed, Interrupted, Passed};
    for (verdicts, without_waiver, with_waiver) in [
        (&[Passed][..], "published", "published"),
        (&[Environment, Built, Passed], "published", "published"),
        (&[Passed, Failed], "Failed", "Failed"),
        (&[Built], "NoTestRan", "waived"),
        (&[Environment], "NotJudged", "waived"),
        (&[Interrupted], "NotJudged", "waived"),
        (&[], "Untested", "waived"),
    ] {
        let mut applicant = applicant("2.0-r1", Proof::PassingTests);
        let run = run_of(
            verdicts
                .iter()
                .map(|verdict| cell(&applicant, *verdict))
                .collect(),
        );
        assert_eq!(
            answer(&applicant, run.clone()),
            without_waiver,
            "{verdicts:?}"
        );
        applicant.has_waiver = true;
        assert_eq!(answer(&applicant, run), with_waiver, "{verdicts:?}");
    }
}

#[test]
fn a_pass_counts_only_if_it_is_of_these_inputs_and_all_tests() {
    type Edit = fn(&mut Run);
    let table: [(Edit, &str); 10] = [
        (
            |run| run.cells[0].cell.version = "1.0".parse().unwrap(),
            "Untested",
        ),
        (
            |run| run.cells[0].cell.package = "app-misc/other".parse().unwrap(),
            "Untested",
        ),
        (
            |run| run.cells[0].provenance.inputs = Some(Digest::sha256("other")),
            "OtherInputs",
        ),
        (
            |run| run.cells[0].provenance.filters = vec!["one".to_owned()],
            "Narrowed",
        ),
        (
            |run| run.cells[0].provenance.rules_sm = "86".parse().ok(),
            "Narrowed",
        ),
        (|run| run.complete = false, "RunUnfinished"),
        (
            |run| run.excluded = vec![run.cells.remove(0).cell],
            "Excluded",
        ),
        (
            |run| without_inputs(&mut run.cells[0], "this overlay"),
            "published",
        ),
        (
            |run| without_inputs(&mut run.cells[0], "another overlay"),
            "OtherInputs",
        ),
        (
            |run| {
                without_inputs(&mut run.cells[0], "this overlay");
                run.cells[0].provenance.command += " '--env=GPU_TEST_FILTER=ok*'";
            },
            "Narrowed",
        ),
    ];
    let applicant = applicant("2.0-r1", Proof::PassingTests);
    for (row, (edit, expected)) in table.into_iter().enumerate() {
        let mut run = run_of(vec![cell(&applicant, Verdict::Passed)]);
        edit(&mut run);
        assert_eq!(answer(&applicant, run), expected, "row {row}");
    }
}

#[test]
fn a_build_is_enough_only_where_there_are_no_tests() {
    let applicant = applicant("2.0", Proof::Build);
    let mut built = cell(&applicant, Verdict::Built);
    assert_eq!(answer(&applicant, run_of(vec![built.clone()])), "NoTestRan");
    built.suites.clear();
    assert_eq!(answer(&applicant, run_of(vec![built])), "published");
}

#[test]
fn a_failure_on_other_inputs_does_not_count() {
    let applicant = applicant("2.0", Proof::PassingTests);
    let mut earlier = cell(&applicant, Verdict::Failed);
    earlier.provenance.inputs = Some(Digest::sha256("before the mend"));
    let run = run_of(vec![earlier, cell(&applicant, Verdict::Passed)]);
    assert_eq!(answer(&applicant, run), "published");
}

#[test]
fn no_waiver_covers_a_version_that_failed_as_a_dependency() {
    let mut library = applicant("2.0-r1", Proof::Build);
    library.has_waiver = true;
    let mut consumer = cell(&applicant("3.0", Proof::Build), Verdict::Failed);
    consumer.failure = Some(Failure {
        phase: Phase::Compile,
        package: Some(library.to_string()),
        blame: Some(Blame::Dependency),
        message: String::new(),
    });
    assert_eq!(answer(&library, run_of(vec![consumer.clone()])), "Failed");
    let mended = cell(&library, Verdict::Passed);
    assert_eq!(
        answer(&library, run_of(vec![consumer, mended])),
        "published"
    );
}

#[test]
fn a_refusal_lists_each_version_with_what_it_lacks() {
    let applicants = [
        applicant("1.0", Proof::AnyTests),
        applicant("2.0-r1", Proof::Build),
    ];
    let refusal = decide(&applicants, &[]).unwrap_err().to_string();
    assert!(
        refusal.contains(&format!("\n  app-misc/demo-1.0: {}\n", Lack::HandWritten)),
        "{refusal}"
    );
    assert!(
        refusal.contains("\n  app-misc/demo-2.0-r1: it was not tested\n"),
        "{refusal}"
    );
}

/// What is true of a random cell, noted as it is made and not worked out as the gate does.
struct Truth {
    applicant: usize,
    proves: bool,
    condemns: bool,
}

fn random_cell(
    rng: &mut fastrand::Rng,
    applicants: &[Applicant],
    complete: bool,
) -> (CellResult, Truth) {
    use Verdict::{Built, Environment, Failed, Interrupted, Passed};
    let number = rng.usize(..applicants.len());
    let applicant = &applicants[number];
    let verdict = [
        Passed,
        Passed,
        Passed,
        Built,
        Failed,
        Environment,
        Interrupted,
    ][rng.usize(..7)];
    let mut result = cell(applicant, verdict);

    let mut same_inputs = false;
    match rng.usize(..6) {
        0 => result.provenance.inputs = Some(Digest::sha256("other")),
        1 => without_inputs(&mut result, "another overlay"),
        2 => {
            without_inputs(&mut result, "this overlay");
            same_inputs = applicant.generated_overlay.is_some();
        }
        _ => same_inputs = true,
    }
    let filtered = rng.usize(..5) == 0;
    result
        .provenance
        .filters
        .extend(filtered.then(|| "one".to_owned()));
    let only_built = verdict == Built && rng.bool();
    if only_built {
        result.suites.clear();
    }

    let counts = same_inputs;
    let is_enough =
        verdict == Passed && !filtered || only_built && applicant.needs != Proof::PassingTests;
    let truth = Truth {
        applicant: number,
        proves: counts && complete && is_enough,
        condemns: counts && verdict == Failed,
    };
    (result, truth)
}

#[test]
fn nothing_is_published_that_no_passing_cell_or_waiver_covers() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut published = 0;
    for round in 0..2000 {
        let mut applicants = Vec::new();
        for version in 1..=rng.usize(1..4) {
            let needs = [
                Proof::PassingTests,
                Proof::PassingTests,
                Proof::Build,
                Proof::AnyTests,
            ][rng.usize(..4)];
            let mut applicant = applicant(&version.to_string(), needs);
            applicant.has_waiver = rng.usize(..4) == 0;
            applicant.generated_overlay.take_if(|_| rng.usize(..4) == 0);
            applicants.push(applicant);
        }
        let mut runs = Vec::new();
        let mut truths = Vec::new();
        for _ in 0..rng.usize(1..3) {
            let complete = rng.usize(..5) != 0;
            let (cells, more): (_, Vec<_>) = (0..rng.usize(..5))
                .map(|_| random_cell(&mut rng, &applicants, complete))
                .unzip();
            runs.push(Run {
                complete,
                ..run_of(cells)
            });
            truths.extend(more);
        }

        let is_covered = |number: usize| {
            let own = || truths.iter().filter(move |truth| truth.applicant == number);
            !own().any(|truth| truth.condemns)
                && (applicants[number].has_waiver || own().any(|truth| truth.proves))
        };
        let allowed = decide(&applicants, &runs).is_ok();
        assert_eq!(
            allowed,
            (0..applicants.len()).all(is_covered),
            "round {round}"
        );
        published += usize::from(allowed);
    }
    assert!((200..1800).contains(&published), "{published}");
}
