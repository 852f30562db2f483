use std::time::Duration;

use serde_json::{Value, json};

use super::cell_verdict::CellVerdict;
use super::evidence::{EbuildId, Ending, Event, Evidence, Step, Subject};
use super::excerpt::Excerpt;
use super::journal::Journal;
use super::verdict::judge;
use crate::results::{Outcome, Verdict};

const OURS: &str = "a/ours-1::overlay";
const LIBRARY: &str = "a/library-1::overlay";
const THEIRS: &str = "a/theirs-1::gentoo";

fn about(ebuild: &str, mut event: Value) -> Value {
    let (package, repository) = ebuild.split_once("::").unwrap();
    event["package"] = package.into();
    event["repository"] = repository.into();
    event
}

fn began(ebuild: &str, phase: &str) -> Value {
    about(
        ebuild,
        json!({"event": "began", "phase": phase, "merge_type": "source"}),
    )
}

fn died(ebuild: &str) -> Value {
    about(ebuild, json!({"event": "died", "message": "last words"}))
}

fn merged(ebuild: &str) -> Value {
    about(ebuild, json!({"event": "merged"}))
}

fn unfetched(ebuild: &str, answer: &str) -> Value {
    about(
        ebuild,
        json!({"event": "unfetched", "answer": answer, "url": "http://example.org/a"}),
    )
}

fn stage(phase: &str) -> Value {
    json!({"event": "stage", "phase": phase})
}

fn bare(event: &str) -> Value {
    json!({"event": event})
}

fn judged(ending: Ending, events: &[Value], log: &str, journal: Journal) -> CellVerdict {
    let mut excerpt = Excerpt::default();
    log.lines().for_each(|line| excerpt.read(line.as_bytes()));
    let parse = |event: &Value| Event::parse(event.to_string().as_bytes()).unwrap();
    judge(Evidence {
        subject: Subject {
            ebuild: EbuildId {
                package: "a/ours-1".to_owned(),
                repository: "overlay".to_owned(),
            },
            overlay: "overlay".to_owned(),
            has_own_tests: false,
        },
        steps: vec![Step {
            ending,
            events: events.iter().map(parse).collect(),
            excerpt,
        }],
        journal,
    })
}

/// Returns the verdict, followed by the blame, phase and package of any failure.
fn cause(decided: &CellVerdict) -> String {
    let failure = json!(decided.failure);
    let parts = [
        &json!(decided.verdict),
        &failure["blame"],
        &failure["phase"],
        &failure["package"],
    ];
    Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join(" ")
}

#[test]
fn a_disk_that_was_full_for_a_moment_is_the_machines_fault_and_words_alone_are_not() {
    let words = "fatal error: error writing to a.s: No space left on device";
    for (phase, disk, log, expected) in [
        ("compile", Some("disk-full"), "", Verdict::Environment),
        ("compile", Some("disk-low"), words, Verdict::Environment),
        ("compile", Some("disk-low"), "error: typo", Verdict::Failed),
        ("compile", None, words, Verdict::Failed),
        ("test", Some("disk-full"), "", Verdict::Environment),
        ("test", Some("disk-low"), words, Verdict::Failed),
    ] {
        let mut events = vec![began(OURS, phase), died(OURS)];
        events.extend(disk.map(|event| json!({"event": event, "folder": "/"})));
        let decided = judged(Ending::Failed, &events, log, Journal::default());
        assert_eq!(decided.verdict, expected, "{phase} {disk:?} {log}");
    }
}

#[test]
fn a_failed_emerge_is_blamed_on_whoever_was_at_work() {
    let fault = json!({"event": "fault", "message": "the GPU has gone"});
    let uninstallable = json!({"event": "uninstallable", "atom": "a/theirs"});
    let compiling = began(OURS, "compile");
    for (events, expected) in [
        (vec![], "environment environment start"),
        (vec![stage("resolve")], "environment environment resolve"),
        (
            vec![compiling.clone(), died(OURS)],
            "failed package compile a/ours-1",
        ),
        (vec![began(OURS, "merge")], "failed package merge a/ours-1"),
        (
            vec![began(LIBRARY, "install"), died(LIBRARY)],
            "failed dependency install a/library-1",
        ),
        (
            vec![began(THEIRS, "compile"), died(THEIRS)],
            "environment environment compile a/theirs-1",
        ),
        (
            vec![began(LIBRARY, "postinst"), merged(LIBRARY)],
            "environment environment merge",
        ),
        (
            vec![
                began(LIBRARY, "pretend"),
                died(LIBRARY),
                began(OURS, "pretend"),
            ],
            "failed dependency pretend a/library-1",
        ),
        (
            vec![began(OURS, "test"), died(OURS), fault],
            "environment environment test a/ours-1",
        ),
        (
            vec![began(OURS, "setup"), bare("requirements-unmet"), died(OURS)],
            "environment environment setup a/ours-1",
        ),
        (
            vec![compiling, died(OURS), bare("out-of-memory")],
            "environment environment compile a/ours-1",
        ),
        (
            vec![began(OURS, "test"), died(OURS), bare("out-of-memory")],
            "failed package test a/ours-1",
        ),
        (
            vec![stage("fetch"), bare("unresolved")],
            "failed package resolve",
        ),
        (
            vec![stage("fetch"), bare("unlicensed")],
            "environment environment resolve",
        ),
        (
            vec![uninstallable],
            "environment environment resolve a/theirs",
        ),
        (
            vec![unfetched(OURS, "served")],
            "failed package fetch a/ours-1",
        ),
        (
            vec![unfetched(LIBRARY, "missing")],
            "failed dependency fetch a/library-1",
        ),
        (
            vec![unfetched(THEIRS, "missing")],
            "environment environment fetch a/theirs-1",
        ),
        (
            vec![unfetched(OURS, "unreachable")],
            "environment environment fetch a/ours-1",
        ),
    ] {
        for log in [
            "",
            "No space left on device\n>>> Install x\nnvoverlay: fault: planted",
        ] {
            let decided = judged(Ending::Failed, &events, log, Journal::default());
            assert_eq!(cause(&decided), expected, "{events:?}");
        }
    }
}

#[test]
fn each_ending_has_its_verdict() {
    let timed_out = Ending::TimedOut(Duration::from_secs(60));
    for (ending, event, expected) in [
        (
            timed_out,
            began(OURS, "compile"),
            "failed package compile a/ours-1",
        ),
        (
            timed_out,
            began(THEIRS, "compile"),
            "environment environment compile a/theirs-1",
        ),
        (timed_out, stage("fetch"), "environment environment fetch"),
        (
            Ending::Killed,
            began(OURS, "test"),
            "environment environment test a/ours-1",
        ),
        (
            Ending::Interrupted,
            began(OURS, "test"),
            "interrupted test a/ours-1",
        ),
        (Ending::Succeeded, merged(OURS), "built"),
        (
            Ending::Succeeded,
            merged(LIBRARY),
            "environment environment merge",
        ),
    ] {
        assert_eq!(
            cause(&judged(ending, &[event], "", Journal::default())),
            expected
        );
    }
}

#[test]
fn the_first_error_of_the_last_phase_is_quoted() {
    let events = [began(OURS, "compile"), died(OURS)];
    let message = |log| {
        judged(Ending::Failed, &events, log, Journal::default())
            .failure
            .unwrap()
            .message
    };
    assert_eq!(
        message("probe.c: error: harmless\n>>> Compiling source"),
        "last words"
    );
    assert_eq!(
        message(
            "[1/2] cc\n\x1b[1ma.c: error: real\nnext\n * ERROR: a/ours-1::overlay failed (compile phase):\nstack"
        ),
        "a.c: error: real\nnext"
    );
    assert_eq!(
        message(">>> Install a/ours-1\n!!! dobin: tool does not exist"),
        "!!! dobin: tool does not exist"
    );
}

#[test]
fn a_patch_is_named_however_it_fails() {
    let message = |last_words: &str, output: &str| {
        let death = about(OURS, json!({"event": "died", "message": last_words}));
        let events = [began(OURS, "prepare"), death];
        let log = format!(" * Applying fix.patch ...\n{output}");
        let decided = judged(Ending::Failed, &events, &log, Journal::default());
        decided.failure.unwrap().message
    };
    for last_words in [
        "patch '-p1' '-f' '-g0' '--no-backup-if-mismatch' failed with '/a/files/fix.patch'",
        "patch '-p1' '-d' 'src/lib' failed with 'fix.patch'",
        "patch -p1  failed with /a/files/fix.patch",
    ] {
        for output in [
            "1 out of 2 hunks FAILED -- saving rejects to file a.c.rej",
            "can't find file to patch at input line 3",
            "The next patch would create the file a.c,\nwhich already exists!  Applying it anyway.",
            "patch: **** Only garbage was found in the patch input.",
        ] {
            assert_eq!(
                message(last_words, output),
                format!("the patch fix.patch does not apply\n{output}")
            );
        }
    }
    assert_eq!(
        message("patchelf failed with 1", ""),
        "patchelf failed with 1"
    );
}

fn suite(tests: &[&str], skipped: &[usize]) -> Vec<Value> {
    let skipped = Vec::from_iter(
        skipped
            .iter()
            .map(|test| json!({"test": test, "reason": "a rule"})),
    );
    vec![
        json!({"event": "suite", "name": "tests", "framework": "catch2", "filters": []}),
        json!({"event": "listed", "tests": tests, "skipped": skipped, "stale_skips": []}),
    ]
}

fn attempt(test: usize, outcome: &str, standing: &str) -> Value {
    let attempt = json!({"round": "first", "outcome": outcome, "seconds": 1, "message": ""});
    json!({"event": "attempt", "test": test, "attempt": attempt, "outcome": standing, "message": ""})
}

fn finish() -> Value {
    json!({"event": "finish", "failure": null})
}

fn text(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn after_a_merge(journal: &[u8]) -> CellVerdict {
    judged(
        Ending::Succeeded,
        &[merged(OURS)],
        "",
        Journal::read(journal),
    )
}

#[test]
fn a_merge_passes_only_with_a_whole_journal_in_which_a_test_passed() {
    let passed = attempt(0, "passed", "passed");
    let problem = json!({"event": "problem", "message": "it lists no test"});
    let refusal = json!({"event": "finish", "failure": "Every test skipped itself"});
    let flaky = [
        attempt(0, "failed", "failed"),
        attempt(0, "passed", "flaky"),
    ];
    let began = json!({"event": "began", "test": 0});
    // In every case, a skip rule leaves out the second test.
    for (lines, verdict, outcome) in [
        (
            vec![passed.clone(), finish()],
            Verdict::Passed,
            Outcome::Passed,
        ),
        (
            [&flaky[..], &[finish()]].concat(),
            Verdict::Passed,
            Outcome::Flaky,
        ),
        (vec![passed.clone()], Verdict::Failed, Outcome::Passed),
        (
            vec![passed.clone(), problem, finish()],
            Verdict::Failed,
            Outcome::Passed,
        ),
        (
            [vec![passed.clone(), finish()], suite(&[], &[])].concat(),
            Verdict::Failed,
            Outcome::Passed,
        ),
        (
            vec![passed, attempt(7, "passed", "passed"), finish()],
            Verdict::Failed,
            Outcome::Passed,
        ),
        (vec![finish()], Verdict::Failed, Outcome::NotRun),
        (vec![began], Verdict::Failed, Outcome::TimedOut),
        (
            vec![attempt(0, "failed", "flaky"), finish()],
            Verdict::Failed,
            Outcome::NotRun,
        ),
        (
            vec![attempt(0, "skipped-itself", "skipped-itself"), refusal],
            Verdict::Failed,
            Outcome::SkippedItself,
        ),
    ] {
        let journal = text(&[suite(&["one", "two"], &[1]), lines].concat());
        let decided = after_a_merge(journal.as_bytes());
        assert_eq!(decided.verdict, verdict, "{journal}");
        assert_eq!(decided.suites[0].tests[0].outcome, outcome, "{journal}");
    }
}

#[test]
fn tests_that_rules_all_skip_are_no_failure_and_no_pass() {
    let journal = text(&[suite(&["one"], &[0]), vec![finish()]].concat());
    assert_eq!(after_a_merge(journal.as_bytes()).verdict, Verdict::Built);
}

#[test]
fn a_journal_that_is_refused_is_never_green() {
    let decided = judged(
        Ending::Succeeded,
        &[merged(OURS)],
        "",
        Journal::unreadable("too large"),
    );
    assert_eq!(cause(&decided), "failed package test a/ours-1");
}

/// Makes a journal in which a test's outcome may contradict its attempts.
fn random_journal(random: &mut fastrand::Rng) -> Vec<Value> {
    let outcomes = [
        "passed",
        "flaky",
        "failed",
        "crashed",
        "timed-out",
        "skipped-by-rule",
        "skipped-itself",
        "not-run",
    ];
    let mut lines = Vec::new();
    for _ in 0..random.usize(1..=2) {
        let tests = &["a", "b", "c"][..random.usize(1..=3)];
        lines.extend(suite(
            tests,
            &Vec::from_iter((0..tests.len()).filter(|_| random.u8(..5) == 0)),
        ));
        for _ in 0..random.usize(..7) {
            let mut pick = || {
                if random.u8(..3) > 0 {
                    "passed"
                } else {
                    random.choice(outcomes).unwrap()
                }
            };
            let outcome = pick();
            let standing = pick();
            lines.push(attempt(random.usize(..tests.len()), outcome, standing));
        }
    }
    lines.push(finish());
    lines
}

/// Checks whether each listed test was skipped or had a passing attempt, without using the code under test.
fn accounts_for_every_test(lines: &[Value]) -> bool {
    let mut suites = Vec::<Vec<bool>>::new();
    for line in lines {
        if let Some(tests) = line["tests"].as_array() {
            let skipped = line["skipped"].as_array().unwrap();
            suites.push(
                (0..tests.len())
                    .map(|test| skipped.iter().any(|skip| skip["test"] == test))
                    .collect(),
            );
        } else if let Some("passed" | "skipped-itself") = line["attempt"]["outcome"].as_str() {
            suites.last_mut().unwrap()[line["test"].as_u64().unwrap() as usize] = true;
        }
    }
    suites.iter().flatten().all(|accounted| *accounted)
}

#[test]
fn whatever_the_attempts_and_wherever_the_cut_a_pass_accounts_for_every_test() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut passes = 0;
    for _ in 0..3000 {
        let lines = random_journal(&mut random);
        let journal = text(&lines);
        if after_a_merge(journal.as_bytes()).verdict == Verdict::Passed {
            assert!(accounts_for_every_test(&lines), "{journal}");
            passes += 1;
        }

        // The cut removes more than the last newline, because a journal is still complete without that.
        let cut = &journal.as_bytes()[..random.usize(..journal.len() - 1)];
        assert_eq!(after_a_merge(cut).verdict, Verdict::Failed, "{journal}");

        let endings = [
            Ending::Failed,
            Ending::Killed,
            Ending::Interrupted,
            Ending::TimedOut(Duration::MAX),
        ];
        let events = [began(OURS, "test"), merged(OURS)];
        let whole = || Journal::read(journal.as_bytes());
        let stopped = judged(
            random.choice(endings).unwrap(),
            &events[..random.usize(..=2)],
            "",
            whole(),
        );
        assert!(
            !matches!(stopped.verdict, Verdict::Passed | Verdict::Built),
            "{journal}"
        );
        assert_ne!(
            judged(Ending::Succeeded, &events[..1], "", whole()).verdict,
            Verdict::Passed
        );
    }
    assert!(passes > 100, "only {passes} journals were green");
}

#[test]
fn the_error_of_a_test_phase_starts_with_its_own_most_telling_line() {
    let start = ">>> Source compiled.\n>>> Test phase: a/ours-1\n";
    for (words, output, expected) in [
        ("no greeting", "", "no greeting"),
        ("no greeting", "one\ntwo", "no greeting\none\ntwo"),
        ("", "one\ntwo", "two\none"),
        ("", "", "src_test called die, and printed nothing"),
        (
            "emake failed",
            "one\nt.c:1: error: typo",
            "t.c:1: error: typo",
        ),
        (
            "pytest failed",
            "an error: as expected\nFAILED t.py::sum - assert 1 == 2",
            "FAILED t.py::sum - assert 1 == 2",
        ),
        (
            "Tests failed.",
            "The following tests FAILED:\n\t  2 - sum (Failed)",
            "2 - sum (Failed)",
        ),
    ] {
        let death = about(OURS, json!({"event": "died", "message": words}));
        let (events, log) = ([began(OURS, "test"), death], format!("{start}{output}"));
        let decided = judged(Ending::Failed, &events, &log, Journal::default());
        assert_eq!(decided.failure.unwrap().message, expected);
    }
}
