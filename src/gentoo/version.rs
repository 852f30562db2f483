//! Package versions and their order (PMS 3.2 and 3.3).

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use itertools::{Itertools, join};

use crate::text_type::{Invalid, text_type};

/// A version, which keeps its original spelling. Equality follows the order of versions, so `1.0` equals `1.0-r0`.
#[derive(Debug, Clone)]
pub struct Version {
    numbers: Vec<String>,
    letter: Option<char>,
    suffixes: Vec<(Suffix, String)>,
    revision: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Suffix {
    Alpha,
    Beta,
    Pre,
    Rc,
    /// The value that is compared after a version's last suffix.
    End,
    Patch,
}

/// The suffixes, in the order in which the parser tries them. `p` must come after `pre`, because it is a
/// prefix of `pre`.
const SUFFIXES: [(&str, Suffix); 5] = [
    ("alpha", Suffix::Alpha),
    ("beta", Suffix::Beta),
    ("pre", Suffix::Pre),
    ("rc", Suffix::Rc),
    ("p", Suffix::Patch),
];

impl Version {
    /// Returns a version that has only the first `count` numbers, like `ver_cut 1-count`.
    pub fn cut(&self, count: usize) -> Self {
        let numbers = self.numbers.iter().take(count.max(1)).cloned().collect();
        Self {
            numbers,
            letter: None,
            suffixes: Vec::new(),
            revision: None,
        }
    }

    pub fn major(&self) -> Option<u32> {
        self.numbers[0].parse().ok()
    }

    pub fn has_revision(&self) -> bool {
        self.revision.is_some()
    }

    pub fn revision(&self) -> u32 {
        self.revision
            .as_ref()
            .map_or(0, |digits| digits.parse().unwrap_or(u32::MAX))
    }

    /// Returns this version with another revision. Revision 0 is not written out.
    pub fn with_revision(&self, revision: u32) -> Self {
        Self {
            revision: (revision > 0).then(|| revision.to_string()),
            ..self.clone()
        }
    }

    pub fn is_prerelease(&self) -> bool {
        let mut suffixes = self.suffixes.iter();
        !self.is_snapshot() && suffixes.any(|(suffix, _)| *suffix < Suffix::End)
    }

    /// Checks whether the version ends in 9999, which is Gentoo's convention for a live ebuild.
    pub fn is_live(&self) -> bool {
        self.with_revision(0).to_string().ends_with("9999")
    }

    /// Checks whether the version is like `0_pre8838`, which is how Gentoo spells a build of a project that has no
    /// releases. Such a version is not a pre-release, because no release follows it.
    pub fn is_snapshot(&self) -> bool {
        self.numbers == ["0"]
            && self.letter.is_none()
            && matches!(&self.suffixes[..], [(Suffix::Pre, number)] if !number.is_empty())
    }

    /// Checks whether `=prefix*` matches. The prefix must end between two components, so `1.1*` does not match `1.10`.
    pub fn starts_with(&self, prefix: &Self) -> bool {
        let text = self.to_string();
        let prefix = prefix.to_string();
        let trim = |text: &str| {
            let rest = text.trim_start_matches('0');
            if rest.starts_with(|c: char| c.is_ascii_digit()) {
                rest.to_owned()
            } else {
                format!("0{rest}")
            }
        };
        let is_digit = |c: char| c.is_ascii_digit();
        trim(&text)
            .strip_prefix(&trim(&prefix))
            .is_some_and(|rest| {
                rest.is_empty()
                    || rest.starts_with(['.', '_', '-'])
                    || rest.starts_with(is_digit) != prefix.ends_with(is_digit)
            })
    }

    fn cmp_numbers(&self, other: &Self) -> Ordering {
        let mut order = cmp_integers(&self.numbers[0], &other.numbers[0]);
        for (own, others) in self.numbers.iter().zip(&other.numbers).skip(1) {
            order = order.then_with(|| cmp_later_numbers(own, others));
        }
        order.then(self.numbers.len().cmp(&other.numbers.len()))
    }

    fn cmp_suffixes(&self, other: &Self) -> Ordering {
        let end = (Suffix::End, String::new());
        let mut order = Ordering::Equal;
        for pair in self.suffixes.iter().zip_longest(&other.suffixes) {
            let ((own, own_number), (others, others_number)) = pair.or(&end, &end);
            order = order
                .then(own.cmp(others))
                .then(cmp_integers(own_number, others_number));
        }
        order
    }
}

/// Compares two numbers that are not the first in their versions. Such a number counts as a fraction if it has a
/// leading zero.
fn cmp_later_numbers(a: &str, b: &str) -> Ordering {
    if a.starts_with('0') || b.starts_with('0') {
        a.trim_end_matches('0').cmp(b.trim_end_matches('0'))
    } else {
        cmp_integers(a, b)
    }
}

/// Compares two strings of digits as numbers of any size. An empty string counts as zero.
fn cmp_integers(a: &str, b: &str) -> Ordering {
    let a = a.trim_start_matches('0');
    let b = b.trim_start_matches('0');
    a.len().cmp(&b.len()).then(a.cmp(b))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.cmp_numbers(other)
            .then(self.letter.cmp(&other.letter))
            .then_with(|| self.cmp_suffixes(other))
            .then_with(|| {
                cmp_integers(
                    self.revision.as_deref().unwrap_or(""),
                    other.revision.as_deref().unwrap_or(""),
                )
            })
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl FromStr for Version {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse(text).ok_or_else(|| {
            Invalid::new(
                text,
                "a version",
                "write it like 9.14.0.64, 2.0_rc1 or 1.2b-r3",
            )
        })
    }
}

fn parse(text: &str) -> Option<Version> {
    let digits = |text: &str| {
        text.bytes()
            .all(|b| b.is_ascii_digit())
            .then(|| text.to_owned())
    };
    let number = |text: &str| digits(text).filter(|digits| !digits.is_empty());
    let (text, revision) = match text.split_once("-r") {
        Some((text, revision)) => (text, Some(number(revision)?)),
        None => (text, None),
    };
    let mut parts = text.split('_');
    let head = parts.next()?;
    let letter = head.chars().last().filter(char::is_ascii_lowercase);
    let numbers = head[..head.len() - usize::from(letter.is_some())]
        .split('.')
        .map(number)
        .collect::<Option<_>>()?;
    let suffixes = parts
        .map(|part| {
            SUFFIXES
                .iter()
                .find_map(|(name, suffix)| Some((*suffix, digits(part.strip_prefix(name)?)?)))
        })
        .collect::<Option<_>>()?;
    Some(Version {
        numbers,
        letter,
        suffixes,
        revision,
    })
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = join(&self.numbers, ".");
        text.extend(self.letter);
        for (suffix, number) in &self.suffixes {
            let name = SUFFIXES
                .iter()
                .find(|(_, known)| known == suffix)
                .map_or("", |(name, _)| name);
            text.extend(["_", name, number]);
        }
        if let Some(revision) = &self.revision {
            text.extend(["-r", revision]);
        }
        f.pad(&text)
    }
}

text_type!(Version, ["string", "number"]);

#[cfg(test)]
mod tests {
    use super::*;

    fn v(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn orders_as_pms_says() {
        let ascending = "1 1.0_alpha 1.0_beta2 1.0_pre 1.0_rc1 1.0 1.0-r1 1.0_p1 1.0a 1.0.0 1.01 1.1 1.9 1.10 \
                         9.14.0.64 99999999999999999999999";
        let versions: Vec<_> = ascending.split_whitespace().map(v).collect();
        assert!(versions.windows(2).all(|pair| pair[0] < pair[1]));
        assert_eq!(v("1.0"), v("01.00-r0"));
    }

    #[test]
    fn refuses_what_is_no_version() {
        for text in [
            "", "v1", "1.", ".1", "1..2", "1ab", "1_foo", "1-r", "1-1", "1 ", "1é", "$(id)",
        ] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }

    #[test]
    fn prefixes_end_between_components() {
        assert!(v("12.9.1").starts_with(&v("12.9")));
        assert!(!v("12.10").starts_with(&v("12.1")));
    }
}
