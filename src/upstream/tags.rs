//! Turns a repository's tags into Gentoo versions, using the spec's patterns.

use std::collections::BTreeMap;
use std::ops::Range;

use regex::{Captures, Match, Regex};

use super::spelling::{self, Letters, rank};
use super::{Listing, Stray, StrayKind};
use crate::gentoo::Version;
use crate::lock::Lock;
use crate::spec::{RelPath, TagPattern, TagRegex};

/// A tag that is a release.
pub struct Tagged {
    pub tag: RelPath,
    pub version: Version,
    /// The part of the tag that is its version, as upstream writes it.
    pub spelling: String,
}

pub struct TagReader<'a> {
    patterns: Vec<Pattern<'a>>,
    ignored: Vec<Regex>,
}

enum Pattern<'a> {
    Around { before: &'a str, after: &'a str },
    Mapped { expression: Regex, version: &'a str },
}

impl<'a> TagReader<'a> {
    pub fn new(patterns: &'a [TagPattern], ignored: &[TagRegex]) -> Result<Self, regex::Error> {
        let compile = |pattern: &'a TagPattern| match pattern {
            TagPattern::Around { before, after } => Ok(Pattern::Around { before, after }),
            TagPattern::Mapped {
                expression,
                version,
            } => expression.compile().map(|expression| Pattern::Mapped {
                expression,
                version,
            }),
        };
        Ok(Self {
            patterns: patterns.iter().map(compile).collect::<Result<_, _>>()?,
            ignored: ignored
                .iter()
                .map(TagRegex::compile)
                .collect::<Result<_, _>>()?,
        })
    }

    /// Returns one tag for each version. Ignored tags, unmatched tags, duplicates and notes go into `listing`.
    pub fn sort(&self, tags: &[&str], lock: &Lock, listing: &mut Listing) -> Vec<Tagged> {
        let is_wanted = |tag: &&str| !self.ignored.iter().any(|ignored| ignored.is_match(tag));
        let is_locked = |tag: &str| lock.releases.iter().any(|release| &*release.label == tag);
        let (mut tags, ignored): (Vec<&str>, Vec<&str>) = tags
            .iter()
            .partition(|tag| is_wanted(tag) || is_locked(tag));
        listing
            .ignored
            .extend(ignored.into_iter().map(str::to_owned));
        // If two tags give the same version, the tag that comes later in this order is taken.
        tags.sort_by_cached_key(|tag| (is_locked(tag), rank(tag), *tag));
        let letters = self.letters(&tags);

        let mut by_version = BTreeMap::new();
        for tag in tags {
            let Some(mut tagged) = self.read(tag, letters) else {
                listing.strays.extend(Stray::new(tag, StrayKind::Unmatched));
                continue;
            };
            if let Some(locked) = lock
                .releases
                .iter()
                .find(|it| it.label == tagged.tag && it.version != tagged.version)
            {
                listing.notes.push(format!(
                    "the tag {tag} is locked as {}, and would now be {}; to get the new version number, drop the locked version",
                    locked.version, tagged.version
                ));
                tagged.version = locked.version.clone();
            }
            if let Some(twin) = by_version.insert(tagged.version.clone(), tagged) {
                listing
                    .strays
                    .extend(Stray::new(&twin.tag, StrayKind::SameVersion(twin.version)));
            }
        }
        by_version.into_values().collect()
    }

    fn letters(&self, tags: &[&str]) -> Letters {
        let mut read = tags
            .iter()
            .filter_map(|tag| self.read(tag, Letters::Patches));
        let has_late_letter = |tagged: Tagged| {
            let numbers = tagged.spelling.strip_suffix(|c| ('c'..='z').contains(&c));
            numbers.is_some_and(|numbers| numbers.ends_with(|c: char| c.is_ascii_digit()))
        };
        if read.any(has_late_letter) {
            Letters::Patches
        } else {
            Letters::AlphaAndBeta
        }
    }

    fn read(&self, tag: &str, letters: Letters) -> Option<Tagged> {
        let (version, spelling) = self
            .patterns
            .iter()
            .find_map(|pattern| pattern.read(tag, letters))?;
        Some(Tagged {
            tag: tag.parse().ok()?,
            version,
            spelling: spelling.to_owned(),
        })
    }
}

impl Pattern<'_> {
    fn read<'t>(&self, tag: &'t str, letters: Letters) -> Option<(Version, &'t str)> {
        match self {
            Self::Around { before, after } => {
                let text = tag.strip_prefix(before)?.strip_suffix(after)?;
                Some((spelling::version(text, letters)?, text))
            }
            Self::Mapped {
                expression,
                version,
            } => {
                let found = expression.captures(tag)?;
                let text = with_groups(version, &found);
                Some((
                    spelling::version(&text, Letters::Patches)?,
                    &tag[span_of_groups(&found)?],
                ))
            }
        }
    }
}

/// Replaces `$1` to `$9` in the template. The regex crate's `expand` is not used, because it would read `$1_rc` as a
/// group named `1_rc`.
fn with_groups(template: &str, found: &Captures<'_>) -> String {
    let mut text = template.to_owned();
    for number in 1..found.len().min(10) {
        let group = found.get(number).map_or("", |group| group.as_str());
        text = text.replace(&format!("${number}"), group);
    }
    text
}

/// Returns the range from the start of the first group to the end of the last group.
fn span_of_groups(found: &Captures<'_>) -> Option<Range<usize>> {
    let groups = Vec::from_iter(found.iter().skip(1).flatten());
    let start = groups.iter().map(Match::start).min()?;
    let end = groups.iter().map(Match::end).max()?;
    Some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::Sample;
    use crate::spec::Upstream;

    /// Returns each release as `tag=version`.
    fn releases(settings: &str, tags: &str, lock: &Lock) -> String {
        let sample = Sample::of(
            &format!("upstream: {{github: {{repo: a/b, {settings}}}}}"),
            "",
        );
        let Upstream::Github(feed) = &sample.file("demo").base.upstream else {
            panic!("the sample has another upstream");
        };
        let reader = TagReader::new(&feed.tag, &feed.ignore).unwrap();
        let sorted = reader.sort(
            &Vec::from_iter(tags.split(' ')),
            lock,
            &mut Listing::default(),
        );
        itertools::join(
            sorted.iter().map(|it| format!("{}={}", it.tag, it.version)),
            " ",
        )
    }

    #[test]
    fn tags_become_versions_in_gentoos_order() {
        for (settings, tags, expected) in [
            (
                "tag: 'v${PV}'",
                "v1.10 v1.9 latest 2.0",
                "v1.9=1.9 v1.10=1.10",
            ),
            ("tag: ['v${PV}', '${PV}']", "v1.9 2.0", "v1.9=1.9 2.0=2.0"),
            ("tag: 'v${PV}', ignore: ['v9.*']", "v1.0 v9.0", "v1.0=1.0"),
            ("tag: 'v${PV}'", "v1.0b v1.0", "v1.0b=1.0_beta v1.0=1.0"),
            ("tag: 'v${PV}'", "v1.0b v1.0k", "v1.0b=1.0b v1.0k=1.0k"),
            (
                r"tag: {pattern: 'r(\d+)_(\d+)c(\d+)', version: $1.$2_rc$3}",
                "r1_2c3",
                "r1_2c3=1.2_rc3",
            ),
            (
                r"tag: {pattern: 'v([\d.]+)-\d+', version: $1}",
                "v1.0-10 v1.0-9",
                "v1.0-10=1.0",
            ),
        ] {
            assert_eq!(releases(settings, tags, &Lock::default()), expected);
        }
    }

    #[test]
    fn a_locked_tag_outranks_its_twin_and_cannot_be_ignored() {
        let lock = crate::sample::lock("demo", "1.0");
        for settings in [
            "tag: ['v${PV}', 'w${PV}']",
            "tag: 'v${PV}', ignore: ['v.*']",
        ] {
            assert_eq!(releases(settings, "v1.0 w1.0", &lock), "v1.0=1.0");
        }
    }
}
