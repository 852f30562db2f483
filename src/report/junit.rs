//! JUnit XML: a test suite for each cell, with its emerge as the first test case.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{CellResult, Outcome, Run, Verdict, visible};

struct Case<'a> {
    class: &'a str,
    name: &'a str,
    seconds: Option<f64>,
    /// The element that says how it ended, with its type and its text. A pass has none.
    ending: Option<(&'static str, String, String)>,
}

fn cases(cell: &CellResult) -> Vec<Case<'_>> {
    let ending = cell.failure.as_ref().map(|failure| {
        (
            if cell.verdict == Verdict::Failed {
                "failure"
            } else {
                "error"
            },
            cell.verdict.to_string(),
            failure.to_string(),
        )
    });
    let tests = cell.tests().map(|(suite, test)| {
        let element = match test.outcome {
            Outcome::Passed => None,
            Outcome::Flaky => Some("flakyFailure"),
            outcome if outcome.is_skip() => Some("skipped"),
            _ if cell.verdict.is_judged() => Some("failure"),
            _ => Some("error"),
        };
        let ending =
            element.map(|element| (element, test.outcome.to_string(), test.message.clone()));
        Case {
            class: &suite.name,
            name: &test.name,
            seconds: test.seconds,
            ending,
        }
    });
    [Case {
        class: "portage",
        name: "emerge",
        seconds: None,
        ending,
    }]
    .into_iter()
    .chain(tests)
    .collect()
}

pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = xml
        .create_element("testsuites")
        .with_attribute(("name", "nvoverlay"));
    suites
        .write_inner_content(|xml| {
            if !run.complete {
                write_unfinished(xml)?;
            }
            run.cells.iter().try_for_each(|cell| write_cell(cell, xml))
        })
        .map(drop)
}

/// The file is written when a run begins, so this is what a killed run leaves.
fn write_unfinished(xml: &mut Writer<&mut dyn Write>) -> io::Result<()> {
    let why = "the run is unfinished: it is still going, or was cut off";
    let case = Case {
        class: "run",
        name: "finishes",
        seconds: None,
        ending: Some(("error", Verdict::Interrupted.to_string(), why.to_owned())),
    };
    let attributes = [
        ("name", "nvoverlay"),
        ("tests", "1"),
        ("failures", "0"),
        ("errors", "1"),
        ("skipped", "0"),
    ];
    xml.create_element("testsuite")
        .with_attributes(attributes)
        .write_inner_content(|xml| write_case("nvoverlay", &case, xml))
        .map(drop)
}

fn write_cell(cell: &CellResult, xml: &mut Writer<&mut dyn Write>) -> io::Result<()> {
    let (label, cases) = (cell.cell.to_string(), cases(cell));
    let count = |element| {
        cases
            .iter()
            .filter(|case| {
                case.ending
                    .as_ref()
                    .is_some_and(|ending| ending.0 == element)
            })
            .count()
    };
    let attributes = [
        ("name", label.clone()),
        ("tests", cases.len().to_string()),
        ("failures", count("failure").to_string()),
        ("errors", count("error").to_string()),
        ("skipped", count("skipped").to_string()),
        ("time", format!("{:.3}", cell.seconds)),
        ("hostname", visible(&cell.provenance.host).into_owned()),
    ];
    let suite = xml.create_element("testsuite").with_attributes(
        attributes
            .iter()
            .map(|(name, value)| (*name, value.as_str())),
    );
    suite
        .write_inner_content(|xml| {
            cases
                .iter()
                .try_for_each(|case| write_case(&label, case, xml))
        })
        .map(drop)
}

fn write_case(cell: &str, case: &Case<'_>, xml: &mut Writer<&mut dyn Write>) -> io::Result<()> {
    let (class, time) = (
        format!("{cell} {}", visible(case.class)),
        format!("{:.3}", case.seconds.unwrap_or(0.0)),
    );
    let name = visible(case.name);
    let element = xml.create_element("testcase").with_attributes([
        ("classname", &*class),
        ("name", &name),
        ("time", &time),
    ]);
    let Some((ending, kind, text)) = &case.ending else {
        return element.write_empty().map(drop);
    };
    let text = visible(text);
    let attributes = [
        ("type", kind.as_str()),
        ("message", text.lines().next().unwrap_or(kind)),
    ];
    element
        .write_inner_content(|xml| {
            xml.create_element(*ending)
                .with_attributes(attributes)
                .write_text_content(BytesText::new(&text))
                .map(drop)
        })
        .map(drop)
}
