//! Tests of every way in which a test can end, with a real test suite of each framework and real emerge.

use std::collections::BTreeMap;

use crate::support::Lab;

const AWKWARD: &str = r#"awkward "a", <b>[c]</b> \ é $(id) *"#;
const AWKWARD_SKIP: &str = "awkward: -~ ruled, out [too]";

struct Framework {
    /// The framework's part of the spec. The word SETTINGS marks the place of the test suite's settings.
    yaml: &'static str,
    suite: &'static str,
    /// The text that comes before the name of each test.
    prefix: &'static str,
    awkward: &'static str,
    awkward_skip: &'static str,
    /// The outcome of a test that exits with status 0 before it has finished.
    early_exit: &'static str,
}

impl Framework {
    fn lab(&self) -> Lab {
        let prefix = self.prefix;
        let settings = format!(
            "{{timeout: 8s, skip: [
                {{tests: ['{prefix}ruled_out', '{prefix}{}', renamed], sm: '>=90', reason: not on Hopper}},
                {{tests: ['{prefix}first'], sm: 86, reason: another GPU}},
                {{tests: ['{prefix}last'], version: '>=2', reason: another version}}]}}",
            self.awkward_skip
        );
        Lab::new(&format!(
            "test: {}",
            self.yaml.replace("SETTINGS", &settings.replace('\n', " "))
        ))
    }

    /// Checks that the tests have the outcomes in `between`, and that the tests `first` and `last` passed.
    #[track_caller]
    fn has_outcomes(&self, lab: &Lab, between: &[(&str, &str)]) {
        let all = between
            .iter()
            .chain(&[("first", "passed"), ("last", "passed")]);
        let named =
            all.map(|(name, outcome)| (format!("{}{name}", self.prefix), (*outcome).to_owned()));
        assert_eq!(lab.outcomes(), BTreeMap::from_iter(named));
    }

    fn check(&self) {
        let lab = self.lab();
        self.check_green(&lab);
        for (name, outcome, text) in [
            ("fails", "failed", "1"),
            ("crashes", "crashed", ""),
            ("hangs", "timed-out", "ran out of time"),
            ("exits", self.early_exit, ""),
        ] {
            lab.test_only(&format!("first {name} last"))
                .exits(1)
                .says(&format!("{}: {}{name}", self.suite, self.prefix));
            self.has_outcomes(&lab, &[(name, outcome)]);
            assert_eq!(lab.cause(), "failed package test app-misc/lab-1.0");
            let test = &lab.cell()["suites"][0]["tests"][1];
            assert!(test["message"].as_str().unwrap().contains(text), "{test}");
            assert_eq!(test["attempts"][1]["round"], "alone");
            assert!(lab.cell()["suites"][0]["problem"].is_null(), "{name}");
        }
        // Under CTest, each test has its own process, so an abort at exit counts as the failure of that test.
        if self.suite != "ctest" {
            lab.test(&["--filter=*first", "--filter=*fails", "--env=LAB_ABORT=1"])
                .exits(1)
                .says("it died of SIGABRT outside any test");
        }
        lab.test(&["--env", "LAB_EMPTY=1"])
            .exits(1)
            .says(&format!("{}: it lists no test", self.suite));
    }

    fn check_green(&self, lab: &Lab) {
        let words = ["first", "skips", "flaky", "ruled_out", "awkward", "last"];
        let filters = words.map(|word| format!("--filter=*{word}*"));
        let mut arguments = Vec::from_iter(filters.iter().map(String::as_str));
        arguments.push("--run-skipped");
        let cell = format!("app-misc/lab-1.0 sm_90: {}", self.suite);
        lab.test(&arguments)
            .ok()
            .says("Passed (1 passed); 1 flaky test")
            .says(&format!(
                "Skip rules that match no test (1)\n    {cell}: renamed"
            ))
            .says(&format!(
                "Skipped tests that pass (1)\n    {cell}: {}ruled_out",
                self.prefix
            ));
        self.has_outcomes(
            lab,
            &[
                ("skips", "skipped-itself"),
                ("flaky", "flaky"),
                ("ruled_out", "skipped-by-rule"),
                (self.awkward, "passed"),
                (self.awkward_skip, "skipped-by-rule"),
            ],
        );
        assert!(
            lab.read("results/results.json")
                .contains("no such hardware")
        );
    }
}

const CATCH2: Framework = Framework {
    yaml: "{catch2: {bin/catch2: SETTINGS}}",
    suite: "bin/catch2",
    prefix: "",
    awkward: AWKWARD,
    awkward_skip: AWKWARD_SKIP,
    early_exit: "crashed",
};

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn catch2_gets_the_right_outcomes() {
    CATCH2.check();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_googletest_gets_the_right_outcomes() {
    let framework = Framework {
        yaml: "{gtest: {bin/gtest: SETTINGS}}",
        suite: "bin/gtest",
        prefix: "Lab.",
        ..CATCH2
    };
    framework.check();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_ctest_gets_the_right_outcomes() {
    let framework = Framework {
        yaml: "{ctest: SETTINGS}",
        suite: "ctest",
        // Each test has its own process. Only the missing output shows that the test did not finish.
        early_exit: "failed",
        ..CATCH2
    };
    framework.check();
}

#[test]
#[ignore = "long: use tests/run --long"]
fn long_pytest_gets_the_right_outcomes() {
    let framework = Framework {
        yaml: "{pytest: {test_lab.py: SETTINGS}}",
        suite: "test_lab.py",
        prefix: "test_lab.py::test_",
        awkward: r#"awkward["a", <b>[c]</b> $(id) *]"#,
        awkward_skip: "awkward[-~ ruled, out [too]]",
        ..CATCH2
    };
    framework.check();
}
