//! Makes the text of an ebuild's copy. The copy differs from the original only in its keywords and its copyright line.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::gentoo::Digest;
use crate::results;

/// The year is read only once, so that a run which crosses New Year commits the same text that it tested.
static YEAR: LazyLock<String> = LazyLock::new(|| results::now()[..4].to_owned());

pub fn copy_of(original: &[u8]) -> Vec<u8> {
    with_year(&with_testing_keywords(original), &YEAR)
}

pub fn digest_of_copy(original: &[u8]) -> Digest {
    Digest::sha256(copy_of(original))
}

fn with_year(text: &[u8], year: &str) -> Vec<u8> {
    static COPYRIGHT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\A# Copyright ([0-9]{4})(-[0-9]{4})? ").expect("a valid pattern")
    });
    let line = |found: &Captures<'_>| match String::from_utf8_lossy(&found[1]) {
        first if first == year => format!("# Copyright {year} "),
        first => format!("# Copyright {first}-{year} "),
    };
    COPYRIGHT.replace(text, line).into_owned()
}

fn with_testing_keywords(text: &[u8]) -> Vec<u8> {
    static KEYWORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^((?:[^#\n]|[^\s#]#+)*\bKEYWORDS\+?=)("[^"]*"|'[^']*'|[a-z0-9-]+)"#)
            .expect("a valid pattern")
    });
    static STABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(^|["'\s])([a-z][a-z0-9-]*)"#).expect("a valid pattern"));
    let assignment =
        |found: &Captures<'_>| [&found[1], &*STABLE.replace_all(&found[2], &b"$1~$2"[..])].concat();
    KEYWORDS.replace_all(text, assignment).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stable_keywords_become_testing_ones() {
        for (before, after) in [
            (
                "KEYWORDS=\"amd64 ~arm x86\"",
                "KEYWORDS=\"~amd64 ~arm ~x86\"",
            ),
            ("KEYWORDS=\"-* amd64 -x86\"", "KEYWORDS=\"-* ~amd64 -x86\""),
            ("\tKEYWORDS='x64-macos'", "\tKEYWORDS='~x64-macos'"),
            ("KEYWORDS=\"\n\tamd64\n\"", "KEYWORDS=\"\n\t~amd64\n\""),
            ("true || KEYWORDS=amd64", "true || KEYWORDS=~amd64"),
            ("KEYWORDS=\"${ours} arm\"", "KEYWORDS=\"${ours} ~arm\""),
            (
                "[[ ${PV##*.} ]] && KEYWORDS=arm",
                "[[ ${PV##*.} ]] && KEYWORDS=~arm",
            ),
            ("# KEYWORDS=\"amd64\"", "# KEYWORDS=\"amd64\""),
            ("MY_KEYWORDS=\"fast\"", "MY_KEYWORDS=\"fast\""),
        ] {
            assert_eq!(with_testing_keywords(before.as_bytes()), after.as_bytes());
        }
    }

    #[test]
    fn the_copyright_line_ends_with_this_year() {
        for (before, after) in [
            (
                "# Copyright 1999-2025 Gentoo",
                "# Copyright 1999-2027 Gentoo",
            ),
            ("# Copyright 2026 Gentoo", "# Copyright 2026-2027 Gentoo"),
            ("# Copyright 2027 Gentoo", "# Copyright 2027 Gentoo"),
            ("EAPI=8\n# Copyright 2020 X", "EAPI=8\n# Copyright 2020 X"),
        ] {
            assert_eq!(with_year(before.as_bytes(), "2027"), after.as_bytes());
        }
    }
}
