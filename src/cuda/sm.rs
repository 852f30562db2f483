//! GPU architectures, which NVIDIA calls compute capabilities, and ranges of them.

use std::fmt;
use std::str::FromStr;

use crate::text_type::{Invalid, text_type};

/// A GPU architecture. `sm_86`, `86` and `8.6` all name the same architecture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sm(u16);

impl Sm {
    /// Returns the number that CUDAARCHS uses for this architecture, such as 86.
    pub fn number(self) -> u16 {
        self.0
    }

    pub fn major(self) -> u16 {
        self.0 / 10
    }

    /// Checks whether only a Jetson or a similar board has this GPU architecture. Other builds need no code for it.
    pub fn is_embedded(self) -> bool {
        matches!(self.0, 53 | 62 | 72 | 87 | 88 | 101 | 110)
    }
}

impl FromStr for Sm {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let lower = text.trim().to_ascii_lowercase();
        let bare = lower
            .trim_start_matches("sm")
            .trim_start_matches('_')
            .trim_end_matches(['a', 'f']);
        let digits = match bare.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => bare.to_owned(),
        };
        // CUDA has not supported anything below 2.0 for years, so `12` must be a typing mistake for `12.0`.
        let number = digits
            .parse()
            .ok()
            .filter(|number| (20..1000).contains(number));
        number.map(Self).ok_or_else(|| {
            Invalid::new(text, "a GPU architecture", "write it like 86, 8.6 or sm_86")
        })
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("sm_{}", self.0))
    }
}

text_type!(Sm, ["string", "number"]);

/// A range of GPU architectures, written as `86`, `80-89`, `>=90` or `<80`. The range is printed in the form that
/// `gpu-test_sm` reads: `86`, `80-89`, `90-` or `-79`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SmRange {
    first: Option<u16>,
    last: Option<u16>,
}

impl SmRange {
    pub const ANY: Self = Self {
        first: None,
        last: None,
    };

    /// Returns the architectures that are in both ranges, or `None` if there are none.
    pub fn within(self, other: Self) -> Option<Self> {
        let first = self.first.max(other.first);
        let last = self.last.into_iter().chain(other.last).min();
        (last.is_none() || first <= last).then_some(Self { first, last })
    }

    pub fn contains(self, sm: Sm) -> bool {
        self.first.is_none_or(|first| first <= sm.0) && self.last.is_none_or(|last| sm.0 <= last)
    }

    pub fn ends(self) -> impl Iterator<Item = Sm> {
        self.first.into_iter().chain(self.last).map(Sm)
    }

    /// Writes the range in the syntax of a spec.
    pub fn in_yaml(self) -> String {
        match (self.first, self.last) {
            (Some(first), None) => format!("\">={first}\""),
            (None, Some(last)) => format!("\"<={last}\""),
            _ => self.to_string(),
        }
    }

    pub fn in_words(self) -> String {
        match (self.first.map(Sm), self.last.map(Sm)) {
            (Some(first), Some(last)) if first == last => first.to_string(),
            (Some(first), Some(last)) => format!("{first} to {last}"),
            (Some(first), None) => format!("{first} or newer"),
            (None, Some(last)) => format!("{last} or older"),
            (None, None) => "any GPU".to_owned(),
        }
    }
}

impl FromStr for SmRange {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = || {
            Invalid::new(
                text,
                "a range of GPU architectures",
                "write it like 86, 80-89, \">=90\" or \"<80\"",
            )
        };
        let number = |text: &str| text.parse().map(Sm::number).map_err(|_| invalid());
        let rest = text.trim_start_matches(['<', '>', '=']);
        let (first, last) = match (&text[..text.len() - rest.len()], rest.split_once('-')) {
            (">=", None) => (Some(number(rest)?), None),
            (">", None) => (Some(number(rest)? + 1), None),
            ("<=", None) => (None, Some(number(rest)?)),
            ("<", None) => (None, Some(number(rest)? - 1)),
            ("", None) => (Some(number(rest)?), Some(number(rest)?)),
            ("", Some((first, last))) if number(first)? <= number(last)? => {
                (Some(number(first)?), Some(number(last)?))
            }
            _ => return Err(invalid()),
        };
        Ok(Self { first, last })
    }
}

impl fmt::Display for SmRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = |bound: Option<u16>| bound.map(|number| number.to_string()).unwrap_or_default();
        if self.first.is_some() && self.first == self.last {
            f.write_str(&bound(self.first))
        } else {
            write!(f, "{}-{}", bound(self.first), bound(self.last))
        }
    }
}

text_type!(SmRange, ["string", "number"]);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_means_the_same() {
        for (text, expected) in [
            ("sm_86", "86"),
            ("SM86", "86"),
            ("8.6", "86"),
            ("12.0", "120"),
            ("90a", "90"),
            ("sm_80-8.9", "80-89"),
            (">= 9.0", "90-"),
            ("<80", "-79"),
        ] {
            assert_eq!(text.parse::<SmRange>().unwrap().to_string(), expected);
        }
        for text in ["", "9", "12", "8.60", "89-80", "ampere", ">=80-90"] {
            assert!(text.parse::<SmRange>().is_err(), "{text}");
        }
    }
}
