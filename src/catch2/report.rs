//! The output of Catch2's XML reporter, which may stop anywhere if the binary died.

use std::io::BufRead;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// Sections nest a handful deep in real reports.
const MAX_DEPTH: usize = 256;
const MAX_TESTS: usize = 1_000_000;
/// How much of a test's failure text is kept. The logs have the rest.
const MAX_MESSAGE: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("it nests deeper than {MAX_DEPTH} elements")]
    TooDeep,
    #[error("it has more than {MAX_TESTS} tests")]
    TooLong,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaseEnd {
    Passed,
    Failed,
    Skipped,
    /// Catch2 caught a signal.
    Fatal,
    /// The report stops inside this test.
    Unfinished,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CaseResult {
    pub name: String,
    pub end: CaseEnd,
    pub seconds: Option<f64>,
    pub message: String,
}

enum Piece<'a> {
    Open(&'a BytesStart<'a>),
    Text(&'a str),
    Close(&'a str),
}

/// Feeds `visit` until the input ends or stops being XML: either way, the binary wrote no more.
fn scan(input: impl BufRead, mut visit: impl FnMut(Piece<'_>) -> usize) -> Result<(), ReportError> {
    let mut reader = Reader::from_reader(input);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut depth) = (Vec::new(), 0);
    loop {
        buffer.clear();
        let tests = match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(_)) if depth == MAX_DEPTH => return Err(ReportError::TooDeep),
            Ok(Event::Start(element)) => {
                depth += 1;
                visit(Piece::Open(&element))
            }
            Ok(Event::End(element)) => {
                depth -= 1;
                visit(Piece::Close(element.name().as_ref()))
            }
            Ok(Event::Text(text)) => visit(Piece::Text(&text.xml10_content())),
            Ok(Event::GeneralRef(entity)) => {
                let entity = format!("&{};", entity.xml10_content());
                visit(Piece::Text(
                    &quick_xml::escape::unescape(&entity).unwrap_or_default(),
                ))
            }
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => 0,
        };
        if tests > MAX_TESTS {
            return Err(ReportError::TooLong);
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    // Not normalised as XML asks: Catch2 leaves a tab in a name as it is, and means a tab.
    found
        .and_then(|found| Some(quick_xml::escape::unescape(&found.value).ok()?.into_owned()))
        .unwrap_or_default()
}

/// The names in the output of `--list-tests --reporter xml`.
pub fn read_listing(input: impl BufRead) -> Result<Vec<String>, ReportError> {
    let (mut names, mut name) = (Vec::new(), None::<String>);
    scan(input, |piece| {
        match piece {
            Piece::Open(element) if element.name().as_ref() == "Name" => name = Some(String::new()),
            Piece::Text(text) => name.iter_mut().for_each(|name| name.push_str(text)),
            Piece::Close("Name") => names.extend(name.take().map(|name| name.trim().to_owned())),
            Piece::Open(_) | Piece::Close(_) => {}
        }
        names.len()
    })?;
    Ok(names)
}

/// The tests that a run started, in order.
pub fn read_report(input: impl BufRead) -> Result<Vec<CaseResult>, ReportError> {
    let mut cases = Vec::<CaseResult>::new();
    let mut quoting = false;
    scan(input, |piece| {
        match (piece, cases.last_mut()) {
            (Piece::Open(element), _) if element.name().as_ref() == "TestCase" => {
                let name = attribute(element, "name").trim().to_owned();
                cases.push(CaseResult {
                    name,
                    end: CaseEnd::Unfinished,
                    seconds: None,
                    message: String::new(),
                });
                quoting = false;
            }
            (Piece::Open(element), Some(case)) => quoting |= case.open(element),
            (Piece::Text(text), Some(case)) if quoting => case.quote(text),
            (
                Piece::Close(
                    "Expression"
                    | "Info"
                    | "Failure"
                    | "Skip"
                    | "Exception"
                    | "FatalErrorCondition",
                ),
                _,
            ) => {
                quoting = false;
            }
            _ => {}
        }
        cases.len()
    })?;
    for case in &mut cases {
        let lines: Vec<_> = case
            .message
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        case.message = if case.end == CaseEnd::Passed {
            String::new()
        } else {
            lines.join("\n")
        };
    }
    Ok(cases)
}

impl CaseResult {
    /// Takes in an element of this test. Returns whether its text belongs in the message.
    fn open(&mut self, element: &BytesStart<'_>) -> bool {
        let get = |name| attribute(element, name);
        match element.name().as_ref() {
            "OverallResult" => {
                self.seconds = get("durationInSeconds")
                    .parse()
                    .ok()
                    .filter(|seconds: &f64| seconds.is_finite());
                self.end = match (self.end, get("success").as_str(), get("skips").as_str()) {
                    (CaseEnd::Fatal, ..) => CaseEnd::Fatal,
                    (_, "true", "0" | "") => CaseEnd::Passed,
                    (_, "true", _) => CaseEnd::Skipped,
                    _ => CaseEnd::Failed,
                };
                return false;
            }
            "Expression" if get("success") == "false" => {
                self.quote(&format!(
                    "\n{}:{}: {}\n",
                    get("filename"),
                    get("line"),
                    get("type")
                ));
            }
            "Failure" | "Exception" => {
                self.quote(&format!("\n{}:{}:\n", get("filename"), get("line")));
            }
            "FatalErrorCondition" => self.end = CaseEnd::Fatal,
            "Expanded" => {
                self.quote("with expansion:");
                return false;
            }
            "Skip" | "Info" => {}
            _ => return false,
        }
        true
    }

    fn quote(&mut self, text: &str) {
        let room = MAX_MESSAGE.saturating_sub(self.message.len());
        self.message
            .push_str(&text[..text.floor_char_boundary(room)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_stops_names_the_running_test() {
        let report = r#"<Catch2TestRun><TestCase name="a &amp; b"><OverallResult success="true" skips="0"/></TestCase>
            <TestCase name="s"><Skip>no &lt;GPU></Skip><OverallResult success="true" skips="1"/></TestCase>
            <TestCase name="dies"><Expr"#;
        let cases = read_report(report.as_bytes()).unwrap();
        let seen: Vec<_> = cases
            .iter()
            .map(|case| (case.name.as_str(), case.end, case.message.as_str()))
            .collect();
        assert_eq!(
            seen,
            [
                ("a & b", CaseEnd::Passed, ""),
                ("s", CaseEnd::Skipped, "no <GPU>"),
                ("dies", CaseEnd::Unfinished, "")
            ]
        );
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(matches!(
            read_report("<a>".repeat(300).as_bytes()),
            Err(ReportError::TooDeep)
        ));
    }
}
