//! Tests of test suites whose tests share the GPU. Two tests show that they overlap by waiting for each other's files.

use crate::support::bench::{Bench, FRAMEWORKS, for_each};
use crate::support::{Lab, Project};

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_free_job_takes_every_test_that_a_slow_one_would_keep_waiting() {
    for_each(&FRAMEWORKS, |framework| {
        let script = "case $1 in slow) mark slow; await a; await b; await c ;; *) await slow; mark $1 ;; esac";
        let bench = Bench::scripted(framework, "slow a b c", script);
        bench.run("--jobs 2");
        assert_eq!(bench.outcomes(), ["passed"; 4]);
    });
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_test_that_needs_the_gpu_to_itself_is_flaky_and_one_that_fails_alone_has_failed() {
    // If the repeats also ran side by side, `holder` would stay long enough for `greedy` to meet it again.
    let script = "case $1 in
        holder) mark busy; mark began; if has tried; then sleep 1; fi; await tried; rm $TMPDIR/busy ;;
        greedy) await began; sleep 0.2; if has busy; then mark tried; exit 1; fi ;;
        broken) false ;;
    esac";
    for_each(&FRAMEWORKS, |framework| {
        let bench = Bench::scripted(framework, "holder greedy broken", script);
        bench.run("--jobs 2");
        assert_eq!(bench.outcomes(), ["passed", "flaky", "failed"]);
        assert!(bench.message(1).ends_with("try fewer jobs."));
    });
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_process_that_cannot_start_beside_another_is_run_after_it() {
    let bench = Bench::scripted("gtest", "a b c", "await refused");
    let exclusive = r#"#!/bin/bash
        [[ $1 == --gtest_list_tests ]] && exec bin/real "$@"
        flock --nonblock "${TMPDIR}/gpu" bin/real "$@" || { touch "${TMPDIR}/refused"; kill -ABRT $$; }"#;
    bench.project.bash("mv lab/bin/{gtest,real}").ok();
    bench.project.write("lab/bin/gtest", exclusive);
    bench.project.bash("chmod +x lab/bin/gtest").ok();
    bench.run("--jobs 2");
    assert_eq!(bench.outcomes(), ["passed"; 3]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn ctest_keeps_its_locks_and_orders_among_the_jobs() {
    let script = "case $1 in
        left) mark left; await right ;;
        right) mark right; await left ;;
        lock*) mkdir $TMPDIR/lock; sleep 0.3; rmdir $TMPDIR/lock ;;
        setup) sleep 0.3; mark setup ;;
        user) has setup; sleep 0.3; mark user ;;
        after) has user ;;
    esac";
    let bench = Bench::scripted("ctest", "left right lock1 lock2 after user setup", script);
    bench.project.append(
        "lab/CTestTestfile.cmake",
        "set_tests_properties(lock1 lock2 PROPERTIES RESOURCE_LOCK gpu)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED data)
        set_tests_properties(after PROPERTIES DEPENDS user)\n",
    );
    bench.run("--jobs 7");
    assert_eq!(bench.outcomes(), ["passed"; 7]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn many_tiny_tests_share_their_processes() {
    let bench = Bench::new("catch2", "bin/many", "LAB_TESTS=10000");
    bench.run("--jobs 2");
    assert!(bench.outcomes() == ["passed"; 10_000]);
    let processes = bench.project.read("lab/processes").lines().count();
    assert!((3..40).contains(&processes), "{processes}");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_run_that_is_ended_leaves_readable_output_a_whole_journal_and_no_process() {
    let script = "case $1 in
        a) echo a1; mark a1; await b1; echo a2; mark a2 ;;
        b) await a1; echo b1; mark b1; await a2; echo b2 ;;
    esac
    echo $$ > $TMPDIR/$1.pid; sleep 0.5; mark $1; exec sleep 1000";
    for_each(&["catch2", "gtest"], |framework| {
        let bench = Bench::scripted(framework, "a b unreached", script);
        bench
            .bash(
                "suite --timeout 60s --jobs 2 & await a; await b
                until [[ $(grep -c began /mnt/journal) == 2 ]]; do sleep 0.02; done
                kill $!; wait $! || echo \"status $?\"
                for pid in $(cat $TMPDIR/*.pid); do timeout 30 tail -s 0.02 --pid $pid -f /dev/null; done",
            )
            .ok()
            .says("status 143")
            .says("a1\na2\n")
            .says("b1\nb2\n");
        assert_eq!(bench.events("began").len(), 2);
        assert_eq!(bench.outcomes(), ["not-run"; 3]);
    });
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn an_emerge_gives_the_runner_its_jobs_and_its_work_folder() {
    let lab = Lab::new(
        r#"phases:
  src_test:
    before: |
      local -x LAB_SCRIPTED="left right baseline"
      cat > "${BUILD_DIR}"/script <<-EOF || die
        touch "${T}/\$1"
        until [[ -e ${T}/left && -e ${T}/right ]]; do sleep 0.02; done
        [[ \$1 != baseline || -e ${S}/baseline ]] || ! touch "${S}"/baseline
      EOF
test: {gtest: {bin/gtest: {jobs: 2, timeout: 1m}}}"#,
    );
    lab.test(&[])
        .exits(1)
        .says("2 passed, 1 failed")
        .says("it needs a file that its first attempt wrote");
}

#[test]
fn the_default_matrix_runs_the_samples_of_the_newest_frontend_alone() {
    let plan = Project::frozen()
        .run("plan cudnn-frontend --cuda 13.0 --sm 90 --json")
        .ok()
        .json();
    let cells = plan["cells"].as_array().unwrap().iter();
    let with_samples = cells.filter(|cell| cell["use"][0] == "samples");
    assert_eq!(
        Vec::from_iter(with_samples.map(|cell| &cell["version"])),
        ["1.24.0"]
    );
}
