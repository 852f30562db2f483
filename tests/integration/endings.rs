//! Tests of how the test runner reports the end of a test suite's process. A script imitates a GoogleTest binary.

use serde_json::Value;

use crate::support::{Project, repository};

/// A fake test suite with one test, which always fails. `BEFORE` and `AFTER` are bash code that runs around that test.
const SUITE: &str = r#"#!/usr/bin/env bash
report='{"testsuites": [{"name": "A", "testsuite": [{"name": "old", "status": "RUN", "timestamp": "2026",
    "time": "0s", "result": "COMPLETED", "failures": [{"failure": "wrong"}]}]}]}'
echo "${report}" > "${2#*json:}"
[[ $1 != --gtest_list_tests ]] || exit 0
echo "process $$"
BEFORE
printf '[ RUN      ] A.old\n[  FAILED  ] A.old (0 ms)\n'
AFTER
"#;

/// Returns the first line of the test suite's first problem.
fn problem(script: &str) -> Option<String> {
    let project = Project::empty();
    project.write("suite", script);
    let runner = repository().join("runner");
    project
        .bash(&format!(
            "ulimit -c 0; chmod +x suite
            python3 -B '{}' --journal journal run --framework gtest --timeout 60s suite",
            runner.display()
        ))
        .ok();
    let journal = project.read("journal");
    let mut events = journal
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let problem = events.find(|event| event["event"] == "problem")?;
    Some(problem["message"].as_str()?.lines().next()?.to_owned())
}

#[test]
fn a_failed_test_explains_only_the_frameworks_own_exit_status() {
    for (after, expected) in [
        ("exit 1", None),
        ("kill -ABRT $$", Some("it died of SIGABRT outside any test")),
        ("exit 23", Some("it ended with status 23 outside any test")),
    ] {
        let script = SUITE.replace("BEFORE", "").replace("AFTER", after);
        assert_eq!(problem(&script).as_deref(), expected, "{after}");
    }
}

#[test]
fn the_first_line_of_a_problem_has_nothing_that_changes_between_runs() {
    let before = |bash| SUITE.replace("BEFORE", bash);
    for (script, expected) in [
        (
            before(r#"rm "${2#*json:}"; kill -SEGV $$"#),
            "it died of SIGSEGV before it began a test",
        ),
        (
            before(r#"echo "[$$" > "${2#*json:}"; exit 1"#),
            "its report cannot be read, and it ended with status 1",
        ),
        (
            "#!/no/such/shell\n".to_owned(),
            "it cannot be started: No such file or directory",
        ),
    ] {
        assert_eq!(problem(&script).as_deref(), Some(expected));
    }
}
