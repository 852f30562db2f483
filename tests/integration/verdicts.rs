//! Tests, with real emerge, of cases in which a wrong verdict is easy to give.

use crate::support::{Lab, System};

const CATCH2: &str = "test: {catch2: {bin/catch2: {skip: [{tests: Gemm NT, reason: a twin}]}}}";

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_test_that_fails_and_then_skips_itself_has_failed() {
    let lab = Lab::new(CATCH2);
    lab.test_only("first retreats")
        .exits(1)
        .says("retreats: failed");
    let attempts = &lab.cell()["suites"][0]["tests"][1]["attempts"];
    assert_eq!(attempts[1]["outcome"], "skipped-itself");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn tests_that_pass_only_alone_have_failed_and_the_order_is_named() {
    let lab = Lab::new(CATCH2);
    lab.test_only("first order")
        .exits(1)
        .says("2 passed, 48 failed")
        .says("the order of the tests is the cause");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_binary_that_runs_nothing_fails_whatever_its_neighbour_did() {
    let lab = Lab::new("test: {catch2: {bin/many: {}, bin/catch2: {}}}");
    lab.test(&["--env=LAB_TESTS=2", "--env=LAB_EMPTY=1"])
        .exits(1)
        .says("2 passed")
        .says("bin/catch2: it lists no test");
    lab.add("lab", "test: {catch2: {bin/many: {}, bin/duplicates: {}}}");
    lab.test(&["--env=LAB_TESTS=2"])
        .exits(1)
        .says("2 passed")
        .says("bin/duplicates: it ");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_child_that_aborts_does_not_fail_the_test_that_forked_it() {
    let lab = Lab::new(CATCH2);
    lab.test_only("first forks last").ok().says("3 passed");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_name_picks_exactly_its_test() {
    let lab = Lab::new(CATCH2);
    lab.test_only("crashes gemm 10").exits(1);
    let outcomes = lab.outcomes();
    assert_eq!(outcomes["Gemm NT"], "skipped-by-rule");
    assert_eq!(outcomes["gemm nt"], "failed");
    assert_eq!(outcomes["crashes"], "crashed");
    assert_eq!(outcomes[r"10 \xB5s"], "passed");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_package_whose_every_test_a_rule_skips_is_no_failure_and_no_proof() {
    let lab =
        Lab::new("test: {commands: {big: {run: 'false', skip: [{sm: 90, reason: too old}]}}}");
    let lab = Lab(lab.0.committed());
    lab.test(&[])
        .says("skip rules leave out every test")
        .says("1 version not tested");
    assert_eq!(lab.cause(), "built");
    lab.run("publish --require results")
        .exits(1)
        .says("none of its tests ran");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_cmake_package_that_prepares_for_tests_runs_its_ctest_tests() {
    let lab = Lab::new("test: {sandbox: {gpu: write}, depend: '>=dev-cpp/catch-3'}");
    lab.test(&["--env=LAB_GREEN=1"]).ok();
    assert_eq!(lab.outcomes()["first"], "passed");
    let ebuild = lab.read("overlay/app-misc/lab/lab-1.0.ebuild");
    assert!(ebuild.contains("gpu-test_sandbox write") && ebuild.contains(">=dev-cpp/catch-3"));
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_many_tests_take_few_processes() {
    let lab = Lab::new("test: {catch2: {bin/many: {}}}");
    let processes = || {
        lab.bash("cat $(find results -name processes) | wc -l")
            .ok()
            .stdout
    };
    lab.test(&[
        "--env=LAB_TESTS=50000",
        "--filter=*set 49999.",
        "--keep-work",
    ])
    .ok()
    .says(": 1 passed");
    // One process lists the tests, and one process runs them.
    assert_eq!(processes(), "2\n");
    lab.test(&["--env=LAB_TESTS=2000", "--env=LAB_CRASH=1", "--keep-work"])
        .exits(1)
        .says("1999 passed, 1 crashed");
    // The four processes are the listing, the run that crashes, the run of the remaining tests, and the repeat.
    assert_eq!(processes(), "4\n");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_command_keeps_its_tabs() {
    let script = "make -f - <<'EOF'\\nall:\\n\\ttouch made\\nEOF\\ntest -e made";
    let lab = Lab::new(&format!("test: {{commands: {{makes: \"{script}\"}}}}"));
    lab.test(&[]).ok();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_journal_past_its_limit_is_never_green() {
    let grow = "truncate -s 257M /run/nvoverlay/results/journal.jsonl";
    let lab = Lab::new(&format!(
        "test: {{commands: {{grows: '{grow}', next: 'true'}}}}"
    ));
    lab.test(&[])
        .exits(1)
        .says("larger than the limit of 256 MiB");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_plain_emerge_brings_in_the_runner_and_comes_to_the_same_outcomes() {
    let lab = Lab::new(CATCH2);
    let system = System::new(&lab);
    let emerge = |filter: &str| {
        system.sh(&format!("GPU_TEST_FILTER=$'{filter}' FEATURES=test emerge --color=n --quiet-build=n app-misc/lab"))
    };
    emerge(r"first\nflaky\nGemm*")
        .exits(1)
        .says("Flaky: bin/catch2: flaky")
        .says("Failed: bin/catch2: gemm nt: failed")
        .says("2 passed, 1 failed");
    emerge(r"first\nskips").ok().says("1 passed, 0 failed");
    emerge("skips").exits(1).says("Every test skipped itself");
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_googletests_that_a_global_environment_keeps_from_running_have_not_passed() {
    let lab = Lab::new("test: {gtest: {bin/gtest: {}}}");
    lab.test(&["--filter=Lab.f*", "--env=LAB_NO_GPU=1"])
        .exits(1)
        .says(": 3 skipped itself");
    lab.test(&["--filter=Lab.f*", "--env=LAB_NO_MEMORY=1"])
        .exits(1)
        .says(": 3 not run");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn ctest_hides_neither_a_failed_set_up_nor_why_a_test_did_not_run() {
    let lab = Lab::new("test:\n  ctest:");
    lab.test_only("first discovered unbuilt")
        .exits(1)
        .says("failed: ctest: discovered")
        .says("not run: ctest: unbuilt (Could not find executable");
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_python_module_that_skips_itself_is_reported() {
    let lab = Lab::new("test: {pytest: {test_module.py: {}}, commands: {smoke: 'true'}}");
    lab.test(&[])
        .ok()
        .says("note: every test of test_module.py skipped itself");
    assert_eq!(lab.outcomes()["test_module.py"], "skipped-itself");
}
