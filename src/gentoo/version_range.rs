//! Comparisons with a version. An atom has one comparison, and a range may have several.

use std::fmt;
use std::str::FromStr;

use itertools::join;

use super::Version;
use crate::text_type::{Invalid, text_type};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Less,
    LessOrEqual,
    Equal,
    /// `=1.2*`, which matches every version that starts with these components.
    Prefix,
    /// `~1.2`, which matches every revision.
    AnyRevision,
    GreaterOrEqual,
    Greater,
}

const OPERATORS: [(&str, Operator); 6] = [
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("=", Operator::Equal),
    ("~", Operator::AnyRevision),
];

impl Operator {
    /// Splits `text` into its operator and the rest. The `*` at the end of `=1.2*` belongs to the operator.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let (operator, rest) = OPERATORS
            .iter()
            .find_map(|(sign, op)| Some((*op, text.strip_prefix(sign)?)))?;
        Some(match (operator, rest.strip_suffix('*')) {
            (Self::Equal, Some(rest)) => (Self::Prefix, rest),
            _ => (operator, rest),
        })
    }

    pub fn holds(self, version: &Version, bound: &Version) -> bool {
        match self {
            Self::Less => version < bound,
            Self::LessOrEqual => version <= bound,
            Self::Equal => version == bound,
            Self::Prefix => version.starts_with(bound),
            Self::AnyRevision => version.with_revision(0) == bound.with_revision(0),
            Self::GreaterOrEqual => version >= bound,
            Self::Greater => version > bound,
        }
    }

    /// Writes `text` with this operator, as in `>=text` or `=text*`.
    pub fn around(self, text: impl fmt::Display) -> String {
        match OPERATORS.iter().find(|(_, operator)| *operator == self) {
            Some((sign, _)) => format!("{sign}{text}"),
            None => format!("={text}*"),
        }
    }
}

/// A range of versions, as bounds that must all be met, such as `>=9.12 <9.15`. A bare `12.9` means `=12.9*`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VersionRange(Vec<(Operator, Version)>);

impl VersionRange {
    pub fn contains(&self, version: &Version) -> bool {
        self.0
            .iter()
            .all(|(operator, bound)| operator.holds(version, bound))
    }
}

impl FromStr for VersionRange {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let mut bounds = Vec::new();
        let invalid = || {
            Invalid::new(
                text,
                "a version range",
                "write it like \">=9.12 <9.15\", or 12.9 for every 12.9.x",
            )
        };
        while let Some(word) = words.next() {
            let (operator, version) = match Operator::split(word) {
                Some((operator, "")) => (operator, words.next().ok_or_else(invalid)?),
                Some(bound) => bound,
                None => (
                    Operator::Prefix,
                    word.trim_end_matches('*').trim_end_matches('.'),
                ),
            };
            bounds.push((operator, version.parse().map_err(|_| invalid())?));
        }
        if bounds.is_empty() {
            Err(invalid())
        } else {
            Ok(Self(bounds))
        }
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(
            self.0
                .iter()
                .map(|(operator, version)| operator.around(version)),
            " ",
        ))
    }
}

text_type!(VersionRange, ["string", "number"]);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_what_they_say() {
        for (range, version, expected) in [
            (">=9.12 <9.15", "9.14.0.64", true),
            (">= 9.12, < 9.15", "9.15", false),
            ("12.10", "12.10.1", true),
            ("12.1", "12.10.1", false),
            ("12.*", "12.3", true),
            ("=1.0", "1.0.1", false),
        ] {
            let holds = range
                .parse::<VersionRange>()
                .unwrap()
                .contains(&version.parse().unwrap());
            assert_eq!(holds, expected, "{range} {version}");
        }
    }
}
