//! Tests of the outcomes that the test runner gives with real frameworks, in cases where an exit status or a name is
//! misleading.

use crate::support::bench::{Bench, FRAMEWORKS, for_each};
use crate::support::{Demo, Project, SOURCE_SPEC, outcomes};

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn tests_that_outlast_the_timeout_only_together_all_pass() {
    for_each(&FRAMEWORKS, |framework| {
        let bench = Bench::scripted(framework, "a b c d e f g", "sleep 1");
        bench.run("--timeout 6s");
        assert_eq!(bench.outcomes(), ["passed"; 7]);
    });
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_time_outside_any_test_has_the_limit_too() {
    for_each(&["catch2", "gtest"], |framework| {
        for (hang, expected) in [
            ("listing", "it cannot list its tests: it ran out of time"),
            ("start", "it ran out of time before it began a test"),
            ("exit", "it ran out of time outside any test"),
        ] {
            let bench = Bench::scripted(framework, "a", "");
            let wrapper = format!(
                "#!/bin/bash\n[[ $* == *list[-_]tests* ]] && when=listing || when=start
                [[ $when == {hang} ]] && sleep 1000
                bin/real \"$@\"
                [[ $when == listing ]] || sleep 1000"
            );
            let program = format!("lab/bin/{framework}");
            bench
                .project
                .bash(&format!("mv {program} lab/bin/real"))
                .ok();
            bench.project.write(&program, wrapper);
            bench.project.bash(&format!("chmod +x {program}")).ok();
            bench.run("--timeout 2s");
            assert_eq!(bench.outcomes().last().unwrap(), expected);
        }
    });
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_ctest_test_with_no_limit_of_its_own_times_out_and_spares_its_neighbour() {
    // The neighbour starts later, and is still running when the test runner stops CTest.
    let script = "case $1 in
        endless) if has endless; then exit 1; fi; mark endless; sleep 1000 ;;
        delay) sleep 1 ;;
        neighbour) has neighbour || { mark neighbour; sleep 1000; } ;;
    esac";
    let bench = Bench::scripted("ctest", "endless delay neighbour", script);
    let unlimited = "set_tests_properties(endless neighbour PROPERTIES TIMEOUT 0)\n";
    bench.project.append("lab/CTestTestfile.cmake", unlimited);
    bench.run("--timeout 3s --jobs 2");
    assert_eq!(bench.outcomes(), ["timed-out", "passed", "passed"]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_test_that_writes_its_missing_baseline_has_failed() {
    let script = "case $1 in
        baseline) [[ -e new/baseline ]] || { mkdir new; touch new/baseline; exit 1; } ;;
        flaky) touch log; has tried || { mark tried; exit 1; } ;;
    esac";
    for_each(&FRAMEWORKS, |framework| {
        let bench = Bench::scripted(framework, "baseline flaky", script);
        bench.run("");
        assert_eq!(bench.outcomes(), ["failed", "flaky"]);
        assert!(bench.message(0).contains("wrote include log, new\n"));
    });
    for (name, outcome) in [("baseline", "failed"), ("flaky", "flaky")] {
        let bench = Bench::scripted("command", name, script);
        bench.run("");
        assert_eq!(bench.outcomes(), [outcome]);
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn a_test_whose_name_holds_a_random_number_passes() {
    for_each(&["catch2", "gtest", "pytest"], |framework| {
        for options in ["", "--jobs 2"] {
            let bench = Bench::scripted(framework, "@a plain @b", "mark ${1//[0-9]}");
            bench.run(options);
            assert_eq!(bench.outcomes(), ["passed"; 3]);
            bench.project.bash("ls tmp/{a,plain,b}").ok();
        }
        let bench = Bench::scripted(framework, "@a @b", "[[ $1 == *a ]]");
        bench.run("");
        assert_eq!(bench.outcomes(), ["passed", "failed"]);
    });
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn ctest_runs_its_tests_whatever_an_include_script_prints() {
    let bench = Bench::scripted("ctest", "a", "");
    let prints = "execute_process(COMMAND printf \"found {}\\n{ and no newline\")\n";
    bench.project.write("lab/prints.cmake", prints);
    bench
        .project
        .append("lab/CTestTestfile.cmake", "include(prints.cmake)\n");
    bench.run("");
    assert_eq!(bench.outcomes(), ["passed"]);
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn under_ctest_a_program_that_ran_no_test_has_not_passed() {
    let first = "bin/gtest --gtest_filter=Lab.first";
    let cases = [
        (first, "passed"),
        (&format!("{first}:Lab.skips"), "passed"),
        (&format!("{first}:Lab.skips --gtest_brief=1"), "passed"),
        (&format!("env LAB_NO_GPU=1 {first}"), "skipped-itself"),
        (
            &format!("env LAB_NO_GPU=1 {first} --gtest_color=yes"),
            "skipped-itself",
        ),
        ("bin/gtest --gtest_filter=Lab.skips", "skipped-itself"),
        ("bin/gtest --gtest_filter=Lab.compiled_out", "not-run"),
        ("bin/catch2 first", "passed"),
        ("bin/catch2 --allow-running-no-tests exclude:*", "not-run"),
        (
            "python3 -m pytest test_lab.py -k \"first or skips\"",
            "passed",
        ),
        ("python3 -m pytest test_lab.py -k skips", "skipped-itself"),
    ];
    let bench = Bench::new("ctest", ".", "");
    let add = |(number, (command, _))| format!("add_test(test{number} {command})\n");
    let tests = String::from_iter(cases.into_iter().enumerate().map(add));
    bench.project.write("lab/CTestTestfile.cmake", tests);
    bench.run("--jobs 4");
    assert_eq!(bench.outcomes(), cases.map(|(_, outcome)| outcome));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn pytest_imports_the_built_package_wherever_the_tests_are() {
    let tests = "def test_built():\n    import demo\n    assert '/built/' in demo.__file__
def test_omitted():\n    import demo.omitted
def test_helper():\n    import helper\n";
    for (folder, more) in [
        ("tests", ""),
        ("tests", "touch conftest.py tests/__init__.py"),
        ("demo/tests", "touch demo/tests/{__init__,conftest}.py"),
        (
            "demo/tests",
            "touch demo/tests/{__init__,conftest}.py; cp -r demo/tests built/demo",
        ),
    ] {
        let bench = Bench::new("pytest", folder, "PYTHONPATH=/mnt/lab/built");
        bench
            .project
            .write(&format!("lab/{folder}/test_demo.py"), tests);
        let files = "helper.py {.,built}/demo/__init__.py demo/omitted/__init__.py";
        let tree = format!("cd lab; mkdir -p built/demo demo/omitted; touch {files}; {more}");
        bench.project.bash(&tree).ok();
        bench.run("");
        assert_eq!(bench.outcomes(), ["passed", "failed", "passed"], "{more}");
    }
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_a_wheel_that_omits_a_subpackage_fails_its_tests() {
    let build = "  python: {backend: setuptools}\ntest: {pytest: {tests: }}\n";
    let project = Project::with_tree("flat-wheel", &SOURCE_SPEC.replace("  cmake:\n", build));
    let setup = Demo::setup("bubblewrap").join(" ");
    let tested = project.run(&format!("test --json {setup}")).exits(1).json();
    assert_eq!(
        Vec::from_iter(outcomes(&tested["cells"][0])),
        [
            ("tests/test_halving.py::test_the_package", "passed"),
            ("tests/test_halving.py::test_the_subpackage", "failed")
        ]
    );
}
