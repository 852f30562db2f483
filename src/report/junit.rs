//! Writes JUnit XML. Each cell becomes a test suite, whose first test case is the cell's emerge.

use std::io::{self, Write};
use std::time::Duration;

use quick_junit::{
    NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite, XmlString,
};

use crate::results::{CellResult, Findings, Outcome, Run, Test, Verdict, visible};

pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut report = Report::new("nvoverlay");
    if !run.complete {
        report.add_test_suite(unfinished());
    }
    report.add_test_suites(run.cells.iter().map(suite));
    report.add_test_suites(run.findings.iter().filter(|it| it.hold()).map(held));
    report.serialize(out).map_err(io::Error::other)
}

/// Returns a test suite with one error. The file is first written when a run begins, so a killed run leaves this error.
fn unfinished() -> TestSuite {
    let why = "the run is unfinished: it is still running, or it was cut off";
    let status = described(not_passed(Verdict::Interrupted), Verdict::Interrupted, why);
    let mut suite = TestSuite::new("nvoverlay");
    suite.add_test_case(case("nvoverlay run", "finishes", status, None));
    suite
}

fn held(findings: &Findings) -> TestSuite {
    let release = findings.release.to_string();
    let status = described(not_passed(Verdict::Failed), "held", &findings.to_string());
    let mut suite = TestSuite::new(text(&release));
    suite.add_test_case(case(&release, "findings", status, None));
    suite
}

fn suite(result: &CellResult) -> TestSuite {
    let label = result.label();
    let mut suite = TestSuite::new(text(&label));
    suite.set_time(duration(result.seconds));
    suite
        .extra
        .insert("hostname".into(), text(&result.provenance.host));

    let emerge = match &result.failure {
        Some(failure) => described(
            not_passed(result.verdict),
            result.verdict,
            &failure.to_string(),
        ),
        None => TestCaseStatus::success(),
    };
    suite.add_test_case(case(&format!("{label} portage"), "emerge", emerge, None));
    for (own, test) in result.tests() {
        let class = format!("{label} {}", own.name);
        let status = status(test, result.verdict);
        suite.add_test_case(case(&class, &test.name, status, test.seconds));
    }
    suite
}

fn case(class: &str, name: &str, status: TestCaseStatus, seconds: Option<f64>) -> TestCase {
    let mut case = TestCase::new(text(name), status);
    case.set_classname(text(class));
    case.set_time(duration(seconds.unwrap_or(0.0)));
    case
}

fn status(test: &Test, of_its_cell: Verdict) -> TestCaseStatus {
    let status = match test.outcome {
        Outcome::Passed => return TestCaseStatus::success(),
        Outcome::Flaky => return flaky(&test.message),
        outcome if outcome.is_skip() => TestCaseStatus::skipped(),
        _ => not_passed(of_its_cell),
    };
    described(status, test.outcome, &test.message)
}

fn flaky(message: &str) -> TestCaseStatus {
    let kind = Outcome::Flaky.to_string();
    let mut failure = TestRerun::new(NonSuccessKind::Failure);
    failure.set_message(text(message.lines().next().unwrap_or(&kind)));
    failure.set_type(kind).set_description(text(message));
    let flaky_runs = vec![failure];
    TestCaseStatus::Success { flaky_runs }
}

/// JUnit has failures and errors. A verdict that says nothing about the package becomes an error.
fn not_passed(verdict: Verdict) -> TestCaseStatus {
    TestCaseStatus::non_success(if verdict.is_judged() {
        NonSuccessKind::Failure
    } else {
        NonSuccessKind::Error
    })
}

fn described(mut status: TestCaseStatus, kind: impl ToString, message: &str) -> TestCaseStatus {
    let kind = kind.to_string();
    status.set_message(text(message.lines().next().unwrap_or(&kind)));
    status.set_type(kind).set_description(text(message));
    status
}

/// Makes control characters visible, because quick-junit would drop them, including tabs.
fn text(text: &str) -> XmlString {
    visible(text).replace('\t', "    ").into()
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
