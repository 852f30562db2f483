//! Test names and patterns, within what Catch2's command line can express.

use std::fmt;
use std::str::FromStr;

use crate::text_type::{Invalid, checked_string, text_type};

/// The name of one test, such that a Catch2 filter can pick it and no other.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TestName(String);

impl FromStr for TestName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let name = text.trim();
        let why = if name.is_empty() || name.contains(char::is_control) {
            "it must be one line of text"
        } else if name.starts_with('*') || name.ends_with('*') {
            "Catch2 reads a * at either end as a wildcard and cannot escape it, so list each test by its name"
        } else if name.starts_with("exclude:") {
            "Catch2 reads the prefix exclude: as an operator and cannot escape it"
        } else {
            return Ok(Self(name.to_owned()));
        };
        Err(Invalid::new(text, "a test name", why))
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_type!(TestName, ["string", "number"]);

checked_string!(
    /// A pattern over test names, in which `*` stands for any text.
    Filter,
    "a test filter",
    "it must be one line of text",
    |text| !text.trim().is_empty() && !text.contains(char::is_control)
);
