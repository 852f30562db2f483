//! Translates upstream's spellings of a version into Gentoo's.

use std::sync::LazyLock;

use regex::Regex;

use crate::gentoo::Version;

/// Upstream's words for a suffix, each with Gentoo's word. If two words begin alike, the longer word comes first.
const SUFFIXES: [(&str, &str); 13] = [
    ("alpha", "alpha"),
    ("a", "alpha"),
    ("beta", "beta"),
    ("b", "beta"),
    ("ea", "beta"),
    ("dev", "pre"),
    ("prerelease", "pre"),
    ("preview", "pre"),
    ("pre", "pre"),
    ("rc", "rc"),
    ("post", "p"),
    ("patch", "p"),
    ("p", "p"),
];

/// The meaning of a single `a` or `b` after the numbers.
#[derive(Clone, Copy)]
pub enum Letters {
    AlphaAndBeta,
    /// The letter is a patch level, as in OpenSSL's `1.1.1b`. A project shows that it uses such letters by having tags
    /// with later letters.
    Patches,
}

pub fn version(text: &str, letters: Letters) -> Option<Version> {
    match letters {
        Letters::AlphaAndBeta => translate(text).or_else(|| literal(text)),
        Letters::Patches => literal(text).or_else(|| translate(text)),
    }
}

/// Parses text that is already a Gentoo version, with no revision.
pub fn literal(text: &str) -> Option<Version> {
    text.parse()
        .ok()
        .filter(|version| !Version::has_revision(version))
}

/// Translates numbers with suffixes as in semver or Python: `2.0-RC.1` becomes `2.0_rc1`, and `26.08a` becomes
/// `26.08_alpha`.
fn translate(text: &str) -> Option<Version> {
    with_suffixes(text).or_else(|| from_semver(text))
}

/// Translates a semver pre-release. Semver also allows several numbers after the pre-release's word, and build
/// metadata.
fn from_semver(text: &str) -> Option<Version> {
    let semver::Version {
        major,
        minor,
        patch,
        pre,
        ..
    } = text.parse().ok()?;
    let suffix = pre.replace(['.', '-'], "");
    with_suffixes(&format!("{major}.{minor}.{patch}-{suffix}")).filter(Version::is_prerelease)
}

fn with_suffixes(text: &str) -> Option<Version> {
    let end = text
        .find(|c: char| !c.is_ascii_digit() && c != '.')
        .unwrap_or(text.len());
    let mut version = text[..end].trim_end_matches('.').to_owned();
    let mut rest = text[version.len()..].to_ascii_lowercase();
    for spelling in ["pre-release", "pre_release"] {
        rest = rest.replace(spelling, "prerelease");
    }
    let mut rest = rest.as_str();
    while !rest.is_empty() {
        let word = without_separator(rest);
        let (after, gentoos) = SUFFIXES
            .iter()
            .find_map(|(theirs, ours)| Some((word.strip_prefix(theirs)?, ours)))?;
        let digits = without_separator(after);
        let length = digits
            .find(|c: char| !c.is_ascii_digit())
            .unwrap_or(digits.len());
        version += &format!("_{gentoos}{}", &digits[..length]);
        rest = if length == 0 {
            after
        } else {
            &digits[length..]
        };
    }
    literal(&version)
}

fn without_separator(text: &str) -> &str {
    text.strip_prefix(['.', '_', '-']).unwrap_or(text)
}

/// A tag with a number in it, split around the part that a person would read as its version.
pub struct Parts<'a> {
    pub prefix: &'a str,
    /// The numbers of the version, with dots or underscores between them.
    pub numbers: &'a str,
    pub suffix: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(tag: &'a str) -> Option<Self> {
        static RUNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [r"[0-9]+(\.[0-9]+)+", "[0-9]+(_[0-9]+)+", "[0-9]+"]
                .map(|run| Regex::new(run).expect("a valid pattern"))
        });
        let found = RUNS.iter().find_map(|run| run.find(tag))?;
        Some(Self {
            prefix: &tag[..found.start()],
            numbers: found.as_str(),
            suffix: &tag[found.end()..],
        })
    }

    /// Joins all numbers from the version onwards, so that tags of any shape can be ordered. `v2.5.6-2` gives
    /// `2.5.6.2`.
    pub fn rank(&self) -> Version {
        let text = format!("{}{}", self.numbers, self.suffix);
        let numbers = text
            .split(|c: char| !c.is_ascii_digit())
            .filter(|number| !number.is_empty());
        // Leading zeros are removed, because Portage would compare a number that has one as a fraction.
        let plain =
            numbers.map(|number| &number[number.find(|c| c != '0').unwrap_or(number.len() - 1)..]);
        Vec::from_iter(plain)
            .join(".")
            .parse()
            .expect("numbers with dots are a version")
    }
}

pub fn rank(tag: &str) -> Option<Version> {
    Parts::of(tag).map(|parts| parts.rank())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upstreams_suffixes_become_gentoos() {
        for (text, expected) in [
            ("1.23.0", Some("1.23.0")),
            ("8.1.0-beta", Some("8.1.0_beta")),
            ("2.0.0-RC.2", Some("2.0.0_rc2")),
            ("2.1-beta2", Some("2.1_beta2")),
            ("26.08.00a", Some("26.08.00_alpha")),
            ("14.0.0b1", Some("14.0.0_beta1")),
            ("3.6.0.dev", Some("3.6.0_pre")),
            ("2.8.3.post1", Some("2.8.3_p1")),
            ("1.0-pre-release-2", Some("1.0_pre2")),
            ("1.9-pre1-rc3", Some("1.9_pre1_rc3")),
            ("2.0.0-rc.1+cuda12", Some("2.0.0_rc1")),
            ("1.2.3-1+cuda8.0", None),
            ("1.0.0-r1", None),
            ("1.0-1", None),
            ("1.0-arm", None),
            ("1.", None),
            ("", None),
            ("$(id)", None),
        ] {
            assert_eq!(
                translate(text).map(|it| it.to_string()).as_deref(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn any_text_is_read_without_a_panic_and_only_as_a_safe_version() {
        let pieces = [
            "0", "1", "08", ".", "-", "_", "+", "a", "rc", "PRE", "post", "v", "é", "$", " ",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let text =
                String::from_iter((0..rng.usize(0..7)).map(|_| pieces[rng.usize(..pieces.len())]));
            assert_eq!(
                rank(&text).is_some(),
                text.contains(|c: char| c.is_ascii_digit())
            );
            if let Some(version) = translate(&text) {
                assert_eq!(translate(&version.to_string()), Some(version), "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 500, "{accepted}");
    }
}
