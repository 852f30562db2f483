//! The names of tests, and the patterns that match those names.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use crate::text_type::{Invalid, checked_string, text_type};

/// The name of one test.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TestName(String);

impl FromStr for TestName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let name = text.trim();
        let why = if name.is_empty() || name.contains(char::is_control) {
            "it must be one line of text"
        } else if name.starts_with('*') || name.ends_with('*') {
            "a * at either end looks like a wildcard, but a skip rule allows no wildcards; list each test by its name"
        } else {
            return Ok(Self(name.to_owned()));
        };
        Err(Invalid::new(text, "a test name", why))
    }
}

impl Deref for TestName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text_type!(TestName, ["string", "number"]);

checked_string!(
    /// A pattern for the names of tests, in which `*` stands for any text.
    Filter,
    "a test filter",
    "it must be one line of text",
    |text| !text.trim().is_empty() && !text.contains(char::is_control)
);
