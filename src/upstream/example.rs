//! Works out the pattern of a repository's tags, from one tag whose version is known.

use std::sync::LazyLock;

use regex::Regex;

use super::spelling::{self, Letters, Parts};
use crate::gentoo::Version;
use crate::spec::TagPattern;

/// Returns `None` if the tag does not have the version in it.
pub fn pattern_like(tag: &str, version: &Version) -> Option<TagPattern> {
    let around = |before: &str, after: &str| TagPattern::around(&format!("{before}${{PV}}{after}"));
    let Parts { prefix, .. } = Parts::of(tag)?;
    let spelt = spelling::version(&tag[prefix.len()..], Letters::AlphaAndBeta);
    if spelt.is_some_and(|it| it.to_string() == version.to_string()) {
        return around(prefix, "").ok();
    }
    let has_no_number = |text: &str| !text.contains(|c: char| c.is_ascii_digit());
    let sides = tag.rsplit_once(&version.to_string());
    match sides.filter(|it| !it.0.ends_with(|c: char| c.is_ascii_digit()) && has_no_number(it.1)) {
        Some((before, after)) => around(before, after).ok(),
        None => by_numbers(tag, &version.to_string()),
    }
}

/// Pairs the version's numbers with the tag's, as for `b6500` and `0_pre6500`, or `R_2_7_1` and `2.7.1`.
fn by_numbers(tag: &str, version: &str) -> Option<TagPattern> {
    static PIECES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?<commit>\b[0-9a-f]{7,40}$)|(?<number>[0-9]+)|.").expect("a valid pattern")
    });
    let is_number = |text: &str| text.bytes().all(|it| it.is_ascii_digit());
    let mut ours = Vec::from_iter(PIECES.find_iter(version).map(|it| it.as_str().to_owned()));
    let (mut pattern, mut groups, mut next) = (String::new(), 0, 0);
    for piece in PIECES.captures_iter(tag) {
        let text = &piece[0];
        if !is_number(text) {
            pattern += &match piece.name("commit") {
                Some(_) => "[0-9a-f]+".to_owned(),
                None => regex::escape(text),
            };
            continue;
        }
        let is_equal = |own: &String| {
            is_number(own) && own.trim_start_matches('0') == text.trim_start_matches('0')
        };
        match ours[next..].iter().position(is_equal) {
            Some(offset) => {
                next += offset + 1;
                groups += 1;
                let keeps_zeros = ours[next - 1] == text;
                pattern += if keeps_zeros { r"(\d+)" } else { r"0*(\d+)" };
                ours[next - 1] = format!("${groups}");
            }
            None if piece.name("commit").is_some() => pattern += "[0-9a-f]+",
            None => pattern += r"\d+",
        }
    }
    let is_whole = ours.iter().all(|it| !is_number(it) || it == "0");
    (groups > 0 && is_whole).then_some(TagPattern::Mapped {
        expression: pattern.parse().ok()?,
        version: ours.concat(),
    })
}

#[cfg(test)]
mod tests {
    use super::super::Listing;
    use super::super::tags::TagReader;
    use super::*;
    use crate::lock::Lock;

    #[test]
    fn one_tag_shows_how_to_read_the_next() {
        for (tag, version, next, expected) in [
            ("v1.2.3", "1.2.3", "v1.3-rc.1", "1.3_rc1"),
            ("v6-preview.79", "6_pre79", "v7", "7"),
            ("cuda-core-v1.1.1", "1.1.1", "cuda-core-v1.2.0", "1.2.0"),
            ("qt6-6.8.1-stable", "6.8.1", "qt6-6.9.0-stable", "6.9.0"),
            ("b10582", "0_pre10582", "b10601", "0_pre10601"),
            (
                "master-789-5114672",
                "0_pre789",
                "master-795-8a51eb9",
                "0_pre795",
            ),
            ("R_2_7_1", "2.7.1", "R_2_8_0", "2.8.0"),
            ("v26.06.00", "26.6.0", "v26.10.01", "26.10.1"),
            ("v7.1-pf6", "7.1_p6", "v7.2-pf1", "7.2_p1"),
            ("v2.30.7-1", "2.30.7", "v2.31.2-3", "2.31.2"),
            (
                "master-827-de298c2",
                "0_pre827",
                "master-830-0a1b2c3",
                "0_pre830",
            ),
        ] {
            let patterns = [pattern_like(tag, &version.parse().unwrap()).unwrap()];
            let reader = TagReader::new(&patterns, &[]).unwrap();
            let read = reader.sort(&[next], &Lock::default(), &mut Listing::default());
            assert_eq!(read[0].version.to_string(), expected, "after {tag}");
        }
    }

    #[test]
    fn a_tag_of_another_version_gives_no_pattern() {
        for tag in [
            "v2.7.4",
            "dc4817921edda44a549197ff3a9dcf5df0636e7b",
            "latest",
            "v12.13.0",
        ] {
            assert!(
                pattern_like(tag, &"2.13.0".parse().unwrap()).is_none(),
                "{tag}"
            );
        }
    }
}
