//! Tests of the gate's rules, with a table for each rule. `night/worlds` tests the same rules in whole simulated
//! nights.

use super::objection::Reason;
use super::{Decision, Evidence, Objection, Want, decide};
use crate::cuda::Gpu;
use crate::gentoo::{Atom, Digest};
use crate::plan::{Links, Matrix, Selection};
use crate::project::Snapshot;
use crate::results::{
    Attempt, Blame, CellResult, Failure, Outcome, Phase, Round, Run, Suite, Test, Verdict,
};
use crate::sample::{self, Draft, SOURCE};
use crate::spec::Framework;

const TESTED: &str = "test: {commands: {one: 'true'}}\n";

/// Makes an overlay with two packages, in which `user` needs `lib`.
fn overlay(lib: &str, user: &str, more_of_user: &str) -> Snapshot {
    let draft = Draft::default().with("lib", &format!("{SOURCE}{TESTED}"), lib);
    let spec = format!("{SOURCE}{TESTED}rdepend: a/lib\n{more_of_user}");
    draft.with("user", &spec, user).load().snapshot()
}

/// Returns a result for each of the words in `runs`, for the last cell that matches the atoms.
///
/// A word either names a way in which the cell stops, or has a sign for each test: `+` passes, `-` fails, `!` crashes,
/// `~` is flaky, `s` skips itself, and `_` is not run. `^` is an abort at exit, and `@` marks a result from the cache.
/// `word*3` stands for three runs.
fn results(snapshot: &Snapshot, atoms: &str, runs: &str) -> Vec<CellResult> {
    let mut atoms = atoms.split(' ').map(|it| it.parse::<Atom>().unwrap());
    let selection = Selection {
        atoms: Vec::from_iter(atoms.next()),
        with: atoms.collect(),
        ..Selection::default()
    };
    let (ebuilds, links) = (snapshot.ebuilds(), Links::default());
    let matrix = Matrix::new(
        &snapshot.workspace.project,
        &ebuilds,
        &[],
        &snapshot.catalog,
        &links,
    );
    let planned = matrix.plan(&selection, &[Gpu::with_any_driver("90".parse().unwrap())]);
    let run = |word: &str| {
        let (word, times) = word.split_once('*').unwrap_or((word, "1"));
        vec![ending(sample::result(planned.last().unwrap()), word); times.parse().unwrap()]
    };
    runs.split_whitespace().flat_map(run).collect()
}

fn ending(mut result: CellResult, word: &str) -> CellResult {
    result.reused = word.starts_with('@');
    let word = word.trim_start_matches('@');
    let mut suite = Suite::new("tests".to_owned(), Framework::Command);
    let stop = match word {
        "compile" => Some((Phase::Compile, Blame::Package)),
        "install" => Some((Phase::Install, Blame::Package)),
        "404" => Some((Phase::Fetch, Blame::Package)),
        "machine" => Some((Phase::Preflight, Blame::Environment)),
        _ => {
            suite.problem = word.split_once('^').map(|it| format!("it aborted{}", it.1));
            suite.tests = word.chars().enumerate().filter_map(test).collect();
            word.contains(['-', '!', '^'])
                .then_some((Phase::Test, Blame::Package))
        }
    };
    result
        .suites
        .extend((!suite.tests.is_empty()).then_some(suite));
    result.verdict = match stop {
        Some((_, Blame::Environment)) => Verdict::Environment,
        Some(_) => Verdict::Failed,
        None if result.has_a_passing_test() => Verdict::Passed,
        None => Verdict::Built,
    };
    result.failure = stop.map(|(phase, blame)| Failure {
        phase,
        package: Some(format!("{}-{}", result.cell.package, result.cell.version)),
        blame: Some(blame),
        message: String::new(),
    });
    result
}

fn test((place, sign): (usize, char)) -> Option<Test> {
    let outcome = match sign {
        '+' => Outcome::Passed,
        '-' => Outcome::Failed,
        '!' => Outcome::Crashed,
        '~' => Outcome::Flaky,
        's' => Outcome::SkippedItself,
        '_' => Outcome::NotRun,
        _ => return None,
    };
    let failed_attempt = Attempt {
        round: Round::First,
        outcome: Outcome::Failed,
        seconds: None,
        message: String::new(),
    };
    Some(Test {
        outcome,
        attempts: Vec::from_iter((sign == '~').then_some(failed_attempt)),
        ..Test::not_run(place.to_string())
    })
}

fn run_of(cells: impl IntoIterator<Item = Vec<CellResult>>) -> Run {
    Run {
        complete: true,
        cells: cells.into_iter().flatten().collect(),
        ..Run::starting_now(Vec::new())
    }
}

fn decided(before: &Snapshot, after: &Snapshot, run: Run, waiver: &str) -> Decision {
    let waivers = Vec::from_iter(waiver.parse().ok());
    let mut decision = decide(before, after, &Evidence::new(&[run]), &waivers);
    // These tables test only the cells. `tests/integration/installs.rs` covers the comparisons and the update tests.
    let is_of_installs =
        |it: &Objection| matches!(it.want, Some(Want::Predecessor(..) | Want::Update(_)));
    decision.objections.retain(|it| !is_of_installs(it));
    decision
}

fn in_a_word(decision: &Decision) -> String {
    let Some(objection) = decision.objections.first() else {
        let trailers = decision.trailers();
        let word = trailers.first().and_then(|it| it.split(':').next());
        return word.unwrap_or("published").to_lowercase();
    };
    match (&objection.want, &objection.reason) {
        (Some(Want::Again(..)), _) => "again".to_owned(),
        (Some(Want::Control(..)), _) => "control".to_owned(),
        (None, Reason::Lack(lack)) => format!("{lack:?}"),
        _ if objection.is_doubt() => "wait".to_owned(),
        _ => "broken".to_owned(),
    }
}

#[test]
fn an_old_failure_excuses_exactly_the_same_failure() {
    let before = overlay("1", "1", "");
    let (new_lib, new_user) = (overlay("2", "1", ""), overlay("1", "2", ""));
    // The columns are the runs of the control and of the cell, and then the answers for a consumer and a new version.
    for (control, now, consumer, new) in [
        ("", "++", "published", "published"),
        ("", "+-", "control", "control"),
        ("++", "+-", "again", "again"),
        ("++", "+- +-", "broken", "broken"),
        ("@+-", "+-", "control", "control"),
        ("+-", "+-", "still-failing", "still-failing"),
        ("+--", "++-", "still-failing", "still-failing"),
        ("++-", "+-- +--", "broken", "broken"),
        ("+-", "+! +!", "broken", "broken"),
        ("+-", "+-^ +-^", "broken", "broken"),
        ("+-^", "+-^", "still-failing", "still-failing"),
        ("++^", "__^23*2", "broken", "broken"),
        ("+-", "compile compile", "broken", "broken"),
        ("++", "@compile", "again", "again"),
        ("++", "@compile ++", "published", "published"),
        ("++", "compile ++", "published", "published"),
        ("compile", "compile", "still-failing", "FailsAsBefore"),
        ("install", "compile", "control", "control"),
        ("install*2", "compile compile", "broken", "broken"),
        ("compile compile", "+- +-", "still-failing", "broken"),
        ("++", "ss ss", "broken", "NoTestRan"),
        ("++", "+s +s", "broken", "published"),
        ("+-", "+s", "published", "published"),
        ("ss", "ss", "published", "NoTestRan"),
        ("", "machine", "wait", "wait"),
        ("", "machine ++", "published", "published"),
        ("machine", "+-", "wait", "wait"),
        ("", "404", "control", "wait"),
        ("404", "404", "still-failing", "wait"),
        ("++", "404", "wait", "wait"),
        // A test turns flaky.
        ("++", "+~", "again", "again"),
        ("+~", "+~", "published", "published"),
        ("++", "+~ ++*9", "again", "again"),
        ("++", "+~ ++*10", "published", "published"),
        ("++", "@+! ++", "again", "again"),
        ("++", "+! ++ +!", "control", "control"),
        ("++*10", "+! ++ +!", "broken", "broken"),
        ("++*4 +!", "+! ++ +!", "still-failing", "still-failing"),
        ("+~", "+- +-", "again", "again"),
        ("+~", "+-*11", "broken", "broken"),
    ] {
        for (after, expected) in [(&new_lib, consumer), (&new_user, new)] {
            let run = run_of([
                results(after, "a/lib", "+"),
                results(&before, "a/user", control),
                results(after, "a/user", now),
            ]);
            let answer = in_a_word(&decided(&before, after, run, ""));
            assert_eq!(answer, expected, "`{control}`, then `{now}`");
        }
    }
}

#[test]
fn a_refusal_names_the_new_fault_and_not_the_old_one() {
    let (before, after) = (overlay("1", "1", ""), overlay("1", "2", ""));
    let run = run_of([
        results(&before, "a/user", "+-"),
        results(&after, "a/user", "+-^*2"),
    ]);
    let objection = &decided(&before, &after, run, "").objections[0];
    assert_eq!(
        objection.to_string(),
        "a/user-2 sm_90 fails: tests: it aborted"
    );
}

#[test]
fn an_old_failure_counts_only_on_a_gpu_that_passes_some_test() {
    let (before, after) = (overlay("1", "1", ""), overlay("1", "2", ""));
    for (of_lib, expected) in [
        ("", "wait"),
        ("@+", "again"),
        ("@+ -", "wait"),
        ("+", "FailsAsBefore"),
    ] {
        let run = run_of([
            results(&after, "a/lib", of_lib),
            results(&before, "a/user", "--"),
            results(&after, "a/user", "--"),
        ]);
        assert_eq!(
            in_a_word(&decided(&before, &after, run, "")),
            expected,
            "{of_lib}"
        );
    }
}

#[test]
fn a_control_keeps_to_the_series_of_the_release_that_it_undoes() {
    let (before, after) = (overlay("1.0, 2.0", "1", ""), overlay("1.1, 2.0", "1", ""));
    let common = [
        results(&after, "=a/lib-1.1", "+"),
        results(&before, "a/user =a/lib-2.0", "+-"),
        results(&after, "a/user =a/lib-2.0", "+-"),
    ];
    for (with_first, with_new, expected) in [
        ("", "", "NotBuiltAgainst(\"a/lib-1.1\")"),
        ("", "+- +-", "control"),
        ("++", "+- +-", "broken"),
        ("", "++", "still-failing"),
    ] {
        let pairs = [
            results(&before, "a/user =a/lib-1.0", with_first),
            results(&after, "a/user =a/lib-1.1", with_new),
        ];
        let run = run_of(common.clone().into_iter().chain(pairs));
        assert_eq!(in_a_word(&decided(&before, &after, run, "")), expected);
    }
}

#[test]
fn a_waiver_covers_missing_evidence_and_never_a_failure() {
    let (before, after) = (overlay("1", "1", ""), overlay("1", "2", ""));
    for (control, now, without, with) in [
        ("", "", "Untested", "waived"),
        ("", "machine", "wait", "waived"),
        ("", "404", "wait", "waived"),
        ("", "ss", "NoTestRan", "waived"),
        ("++", "+- +-", "broken", "broken"),
        ("machine", "+- +-", "wait", "wait"),
    ] {
        let run = run_of([
            results(&before, "a/user", control),
            results(&after, "a/user", now),
        ]);
        let answer = |waiver| in_a_word(&decided(&before, &after, run.clone(), waiver));
        assert_eq!([answer(""), answer("a/user")], [without, with], "{now}");
    }
}

#[test]
fn no_waiver_covers_a_version_that_failed_as_a_dependency() {
    let (before, after) = (overlay("1", "1", ""), overlay("2", "1", ""));
    let mut of_user = results(&after, "a/user", "compile");
    let failure = of_user[0].failure.as_mut().unwrap();
    (failure.package, failure.blame) = (Some("a/lib-2".to_owned()), Some(Blame::Dependency));
    let decision = decided(&before, &after, run_of([of_user]), "a/lib");
    assert!(decision.objections[0].is_regression());
    assert_eq!(*decision.objections[0].package, *"a/lib");
}

#[test]
fn a_pass_counts_only_if_it_is_of_these_inputs_and_all_tests() {
    type Edit = fn(&mut Run);
    let table: [(Edit, &str); 8] = [
        (|_| {}, "published"),
        (
            |run| run.cells[0].cell.version = "1".parse().unwrap(),
            "Untested",
        ),
        (
            |run| run.cells[0].provenance.inputs = Some(Digest::sha256("other")),
            "OtherInputs",
        ),
        (|run| run.cells[0].provenance.inputs = None, "OtherInputs"),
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
            "Excluded(\"\")",
        ),
    ];
    let (before, after) = (overlay("1", "1", ""), overlay("1", "2", ""));
    for (row, (edit, expected)) in table.into_iter().enumerate() {
        let mut run = run_of([results(&after, "a/user", "+")]);
        edit(&mut run);
        assert_eq!(
            in_a_word(&decided(&before, &after, run, "")),
            expected,
            "row {row}"
        );
    }
}

#[test]
fn a_build_proves_a_consumer_only_if_no_gpu_could_test_it() {
    let (before, after) = (overlay("1", "1", ""), overlay("2", "1", ""));
    for (no_gpu_can, expected) in [(true, "published"), (false, "NoTestRan")] {
        let mut built = results(&after, "a/user", "0");
        built[0].cell.build_only = no_gpu_can;
        let run = run_of([results(&after, "a/lib", "+"), built]);
        assert_eq!(in_a_word(&decided(&before, &after, run, "")), expected);
    }
}

#[test]
fn no_waiver_lets_a_drop_strand_a_consumer() {
    let needs_old = "depend: <a/lib-2";
    let (before, after) = (overlay("1", "1", needs_old), overlay("2", "1", needs_old));
    let decision = decided(
        &before,
        &after,
        run_of([results(&after, "a/lib", "+")]),
        "a/user",
    );
    let refusal = decision.to_string();
    assert!(
        refusal.contains("\n  a/user-1 needs a/lib and <a/lib-2, which"),
        "{refusal}"
    );
}

#[test]
fn a_new_version_must_be_installable_with_each_flag_that_the_old_one_was() {
    let optional = "use: {extra: More}\ndepend: 'extra? ( ~a/lib-${PV} )'";
    let (before, after) = (overlay("1", "1", optional), overlay("1", "2", optional));
    let decision = decided(
        &before,
        &after,
        run_of([results(&after, "a/user", "+")]),
        "",
    );
    assert!(
        decision
            .to_string()
            .contains("a/user-2 needs a/lib and ~a/lib-2"),
        "{decision}"
    );
}

#[test]
fn a_first_version_that_fails_waits_until_the_gpu_has_passed_some_test() {
    let (before, after) = (overlay("1", "", ""), overlay("1", "1", ""));
    for (of_lib, expected) in [("-", "wait"), ("+", "broken")] {
        let run = run_of([
            results(&after, "a/lib", of_lib),
            results(&after, "a/user", "-*2"),
        ]);
        assert_eq!(
            in_a_word(&decided(&before, &after, run, "a/user")),
            expected
        );
    }
}
