//! Package dependency specifications (PMS 8.3).

use std::fmt;
use std::str::FromStr;

use super::names::split_version;
use super::version_range::Operator;
use super::{FlagTest, Name, PackageName, UseFlag, UseSet, Version};
use crate::text_type::{Invalid, text_type};

/// One atom, such as `>=dev-libs/foo-1.2:0=[bar,-baz(+)]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Atom {
    text: String,
    package: PackageName,
    bound: Option<(Operator, Version)>,
    /// The slot may have a subslot after a slash.
    slot: Option<String>,
    flags: Vec<UseDependency>,
}

/// One item between an atom's brackets (PMS 8.3.4).
#[derive(Debug, Clone, PartialEq, Eq)]
enum UseDependency {
    /// `foo` or `-foo`: the dependency must always have the flag on, or always off.
    Fixed(FlagTest),
    /// `foo?` or `!foo?`: if the test is true for the depending package, it must also be true for the dependency.
    Conditional(FlagTest),
    /// `foo=` or `!foo=`: the dependency's flag must be on if the test is true for the depending package, and else off.
    Following(FlagTest),
}

impl Atom {
    pub fn package(&self) -> &PackageName {
        &self.package
    }

    pub fn is_blocker(&self) -> bool {
        self.text.starts_with('!')
    }

    pub fn has_flags(&self) -> bool {
        !self.flags.is_empty()
    }

    /// Checks whether the atom picks one version, with `=` or `~`.
    pub fn names_a_version(&self) -> bool {
        matches!(
            self.bound,
            Some((Operator::Equal | Operator::AnyRevision, _))
        )
    }

    /// Lists the flags of the *depending* package that the atom's USE dependencies refer to, as in `[foo?]`.
    pub fn own_flags(&self) -> impl Iterator<Item = &UseFlag> {
        self.flags.iter().filter_map(|item| match item {
            UseDependency::Fixed(_) => None,
            UseDependency::Conditional(test) | UseDependency::Following(test) => Some(&test.flag),
        })
    }

    /// Lists what the atom demands of the dependency's flags, when the depending package has the flags in `own` on.
    pub fn demanded_flags(&self, own: &UseSet) -> Vec<FlagTest> {
        let demand = |item: &UseDependency| match item {
            UseDependency::Fixed(test) => Some(test.clone()),
            UseDependency::Conditional(test) => test.holds(own).then(|| test.clone()),
            UseDependency::Following(test) => Some(FlagTest {
                flag: test.flag.clone(),
                on: test.holds(own),
            }),
        };
        self.flags.iter().filter_map(demand).collect()
    }

    /// Checks whether a version that lacks the flag still meets this demand, as `[foo(+)]` allows.
    pub fn assumes(&self, demand: &FlagTest) -> bool {
        let default = format!("{}({})", demand.flag, if demand.on { '+' } else { '-' });
        let mut items = self.text.split(['[', ',']).skip(1);
        items.any(|item| item.trim_start_matches(['-', '!']).starts_with(&default))
    }

    /// Checks the name, the version and the slot. A subslot is compared only if both sides have one. USE
    /// flags are ignored.
    pub fn matches(&self, package: &PackageName, version: &Version, slot: &str) -> bool {
        let agrees = |wanted: &String| wanted.split('/').zip(slot.split('/')).all(|(a, b)| a == b);
        self.matches_version(package, version) && self.slot.as_ref().is_none_or(agrees)
    }

    pub fn matches_version(&self, package: &PackageName, version: &Version) -> bool {
        self.package == *package
            && self
                .bound
                .as_ref()
                .is_none_or(|(operator, bound)| operator.holds(version, bound))
    }

    /// Reads an atom as people type it on a command line, where `foo/bar-1.2` and `=foo/bar-1.2` match any revision.
    pub fn from_argument(text: &str) -> Result<Self, Invalid> {
        let bare = text.strip_prefix('=').unwrap_or(text);
        match split_version(bare) {
            Some((name, version)) if name.parse::<PackageName>().is_ok() => {
                format!("{}{bare}", if version.has_revision() { '=' } else { '~' }).parse()
            }
            _ => text.parse(),
        }
    }
}

impl FromStr for Atom {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse(text).map_err(|why| Invalid::new(text, "an atom", why))
    }
}

fn parse(text: &str) -> Result<Atom, &'static str> {
    let rest = text
        .strip_prefix("!!")
        .or_else(|| text.strip_prefix('!'))
        .unwrap_or(text);
    let (rest, flags) = match rest.split_once('[') {
        Some((rest, flags)) => (
            rest,
            parse_flags(flags)
                .ok_or("write USE dependencies last, like [foo,-bar,baz?,qux(-)=]")?,
        ),
        None => (rest, Vec::new()),
    };
    let (rest, slot) = match rest.split_once(':') {
        Some((rest, slot)) => (
            rest,
            parse_slot(slot).ok_or("write the slot like :2, :2/3, :2=, := or :*")?,
        ),
        None => (rest, None),
    };
    let (name, bound) = match Operator::split(rest) {
        Some((operator, rest)) => {
            let (name, version) = split_version(rest)
                .ok_or("an operator needs a version, like >=dev-libs/foo-1.2")?;
            (name, Some((operator, version)))
        }
        None if split_version(rest).is_some() => {
            return Err("a version needs an operator in front, such as >= or =");
        }
        None => (rest, None),
    };
    let package = name
        .parse()
        .map_err(|_| "name the package as category/name")?;
    Ok(Atom {
        text: text.to_owned(),
        package,
        bound,
        slot,
        flags,
    })
}

fn parse_slot(text: &str) -> Option<Option<String>> {
    if matches!(text, "*" | "=") {
        return Some(None);
    }
    let text = text.strip_suffix('=').unwrap_or(text);
    let (slot, subslot) = text.split_once('/').unwrap_or((text, text));
    subslot.parse::<Name>().ok()?;
    slot.parse::<Name>().ok().map(|_| Some(text.to_owned()))
}

fn parse_flags(text: &str) -> Option<Vec<UseDependency>> {
    let mut flags = Vec::new();
    let mut defaults = std::collections::HashMap::new();
    for written in text.strip_suffix(']')?.split(',') {
        let (item, negation) = match written.strip_suffix(['?', '=']) {
            Some(item) => (item, '!'),
            None => (written, '-'),
        };
        let on = !item.starts_with(negation);
        let item = item.strip_prefix(negation).unwrap_or(item);
        let name = item
            .strip_suffix("(+)")
            .or_else(|| item.strip_suffix("(-)"))
            .unwrap_or(item);
        if *defaults.entry(name).or_insert(item) != item {
            return None;
        }
        let test = FlagTest {
            flag: name.parse().ok()?,
            on,
        };
        flags.push(match written.chars().last() {
            Some('?') => UseDependency::Conditional(test),
            Some('=') => UseDependency::Following(test),
            _ => UseDependency::Fixed(test),
        });
    }
    Some(flags)
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

text_type!(Atom);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_say_what_to_write() {
        for (text, hint) in [
            ("dev-libs/foo-1.2", "needs an operator"),
            (">=dev-libs/foo", "needs a version"),
            ("foo", "category/name"),
            ("dev-libs/foo::gentoo", "write the slot"),
            ("dev-libs/foo[a b]", "USE dependencies"),
        ] {
            assert!(
                text.parse::<Atom>().unwrap_err().to_string().contains(hint),
                "{text}"
            );
        }
    }

    #[test]
    fn use_dependencies_follow_the_depending_package() {
        let atom: Atom = "a/b[a,-b(+),c?,!d?,e=,!f=]".parse().unwrap();
        for (own, expected) in [("", "a !b !d !e f"), ("c d e f", "a !b c e !f")] {
            let own = own
                .split_whitespace()
                .map(|flag| flag.parse().unwrap())
                .collect();
            assert_eq!(itertools::join(atom.demanded_flags(&own), " "), expected);
        }
    }

    #[test]
    fn a_typed_version_matches_any_revision() {
        let name = "a/b".parse().unwrap();
        let version = "1.2-r100".parse().unwrap();
        for (text, expected) in [
            ("a/b-1.2", true),
            ("=a/b-1.2", true),
            ("=a/b-1.2-r1", false),
            ("a/b:1", false),
        ] {
            assert_eq!(
                Atom::from_argument(text)
                    .unwrap()
                    .matches(&name, &version, "0/1"),
                expected,
                "{text}"
            );
        }
    }
}
