//! Guesses the shape of a repository's release tags, for a new spec.

use std::collections::BTreeMap;
use std::fmt;

use super::spelling::{self, Letters, Parts, literal};
use crate::gentoo::Version;
use crate::spec::RelPath;

/// A shape needs at least this many tags to compete with a shape whose tags look like dates.
const HABIT: usize = 3;

/// The common form of tags that differ only in their version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    prefix: String,
    /// The count of numbers in the version, if underscores separate them.
    underscored: Option<usize>,
    suffix: TagSuffix,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum TagSuffix {
    Text(String),
    /// A hyphen and a packaging number, as in `v2.30.7-1`.
    PackagingNumber,
}

/// The releases of one shape.
struct Family<'a> {
    shape: Shape,
    count: usize,
    newest: &'a str,
    version: Version,
}

impl Shape {
    /// Returns the shape of a tag and the version in the tag, or `None` if the tag has no version.
    pub fn of(tag: &str) -> Option<(Self, Version)> {
        tag.parse::<RelPath>().ok()?;
        let Parts {
            prefix,
            numbers,
            suffix,
        } = Parts::of(tag)?;
        let underscored = numbers.contains('_').then(|| numbers.split('_').count());
        let numbers = numbers.replace('_', ".");
        let whole = format!("{numbers}{suffix}");
        let is_packaging_number = suffix
            .strip_prefix('-')
            .is_some_and(|rest| rest.parse::<u32>().is_ok());
        let (suffix, version) = match spelling::version(&whole, Letters::AlphaAndBeta) {
            Some(version) => (TagSuffix::Text(String::new()), version),
            None if is_packaging_number => (TagSuffix::PackagingNumber, literal(&numbers)?),
            None => (TagSuffix::Text(suffix.to_owned()), literal(&numbers)?),
        };
        let shape = Self {
            prefix: prefix.to_owned(),
            underscored,
            suffix,
        };
        Some((shape, version))
    }

    /// Returns the shape of the highest release. If that choice is in doubt, the error has the highest tag of each
    /// shape, with the most common shape first.
    pub fn of_releases(tags: &[String]) -> Result<Self, Vec<&str>> {
        let mut families = families(tags);
        families.sort_by_key(|family| std::cmp::Reverse(family.count));
        let highest = families
            .iter()
            .max_by_key(|family| (&family.version, family.count));
        if let Some(highest) = highest
            && !families
                .iter()
                .any(|rival| highest.is_put_in_doubt_by(rival))
        {
            return Ok(highest.shape.clone());
        }
        Err(families.iter().map(|family| family.newest).collect())
    }

    /// Checks whether two shapes are alike apart from a `v`. Many projects add or drop the `v` over time.
    fn is_named_like(&self, other: &Self) -> bool {
        self.prefix.trim_end_matches('v') == other.prefix.trim_end_matches('v')
            && self.suffix == other.suffix
    }
}

fn families(tags: &[String]) -> Vec<Family<'_>> {
    let mut releases = BTreeMap::<_, Vec<_>>::new();
    for tag in tags {
        if let Some((shape, version)) =
            Shape::of(tag).filter(|(_, version)| !version.is_prerelease())
        {
            releases
                .entry(shape)
                .or_default()
                .push((version, tag.as_str()));
        }
    }
    let family = |(shape, members): (Shape, Vec<_>)| {
        let count = members.len();
        let (version, newest) = members.into_iter().max()?;
        Some(Family {
            shape,
            count,
            newest,
            version,
        })
    };
    releases.into_iter().filter_map(family).collect()
}

impl Family<'_> {
    fn is_put_in_doubt_by(&self, rival: &Self) -> bool {
        let is_outnumbered = rival.count > self.count && !self.shape.is_named_like(&rival.shape);
        let is_only_higher_by_date =
            self.looks_dated() && !rival.looks_dated() && rival.count >= HABIT;
        is_outnumbered || is_only_higher_by_date
    }

    /// Checks whether the version looks like a date, such as `23.08` or `2023.8`. A date sorts above any ordinary
    /// version, even when it is not newer.
    fn looks_dated(&self) -> bool {
        let text = self.version.to_string();
        let mut numbers = text.split('.');
        let year = numbers.next().unwrap_or_default();
        let month = numbers.next().unwrap_or_default();
        let is_month = month.len() == 2 && ("01"..="12").contains(&month);
        year.len() >= 4 || year.len() == 2 && year >= "15" && is_month
    }
}

impl fmt::Display for Shape {
    /// Writes the shape as the value of a spec's `tag`. No character of a tag needs escaping inside YAML's quotes.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match &self.suffix {
            TagSuffix::Text(text) if self.underscored.is_none() => {
                return write!(f, "{}${{PV}}{text}", self.prefix);
            }
            TagSuffix::Text(text) => regex::escape(text),
            TagSuffix::PackagingNumber => r"-\d+".to_owned(),
        };
        let prefix = regex::escape(&self.prefix);
        let groups = match self.underscored {
            Some(count) => vec![r"(\d+)"; count].join("_"),
            None => r"([\d.]+)".to_owned(),
        };
        let numbers = 1..=self.underscored.unwrap_or(1);
        let version = itertools::join(numbers.map(|number| format!("${number}")), ".");
        write!(
            f,
            "{{pattern: '{prefix}{groups}{suffix}', version: {version}}}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_releases_shape_is_taken_unless_another_is_the_habit() {
        for (tags, shape) in [
            ("v1.0 v1.1 nightly", Ok("v${PV}")),
            ("1.0 1.1 1.2 v2.0", Ok("v${PV}")),
            ("v1.0 next-2.0rc1", Ok("v${PV}")),
            (
                "v2.29.7-1 v2.30.7-1",
                Ok(r"{pattern: 'v([\d.]+)-\d+', version: $1}"),
            ),
            (
                "lib_1_2_3",
                Ok(r"{pattern: 'lib_(\d+)_(\d+)_(\d+)', version: $1.$2.$3}"),
            ),
            ("v1.0 v1.1 tools-9.0", Err(vec!["v1.1", "tools-9.0"])),
            ("v1.0 v1.1 v1.2 23.08", Err(vec!["v1.2", "23.08"])),
            ("nightly", Err(vec![])),
        ] {
            let tags = Vec::from_iter(tags.split(' ').map(str::to_owned));
            let found = Shape::of_releases(&tags).map(|shape| shape.to_string());
            assert_eq!(found, shape.map(str::to_owned), "{tags:?}");
        }
    }
}
