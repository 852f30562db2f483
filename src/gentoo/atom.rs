//! Package dependency specifications (PMS 8.3).

use std::fmt;
use std::str::FromStr;

use super::names::split_version;
use super::version_range::Operator;
use super::{Name, PackageName, UseFlag, Version};
use crate::text_type::{Invalid, text_type};

/// One atom, such as `>=dev-libs/foo-1.2:0=[bar,-baz(+)]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Atom {
    text: String,
    package: PackageName,
    bound: Option<(Operator, Version)>,
    slot: Option<Name>,
    own_flags: Vec<UseFlag>,
}

impl Atom {
    pub fn package(&self) -> &PackageName {
        &self.package
    }

    pub fn is_blocker(&self) -> bool {
        self.text.starts_with('!')
    }

    /// Whether it picks one version, with `=` or `~`.
    pub fn names_a_version(&self) -> bool {
        matches!(
            self.bound,
            Some((Operator::Equal | Operator::AnyRevision, _))
        )
    }

    /// The flags of the *depending* package that its USE dependencies refer to, as in `[foo?]`.
    pub fn own_flags(&self) -> &[UseFlag] {
        &self.own_flags
    }

    /// Matches name, version and slot. Sub-slots and USE dependencies are left to Portage.
    pub fn matches(&self, package: &PackageName, version: &Version, slot: &str) -> bool {
        self.package == *package
            && self
                .bound
                .as_ref()
                .is_none_or(|(operator, bound)| operator.holds(version, bound))
            && self
                .slot
                .as_ref()
                .is_none_or(|wanted| slot.split('/').next() == Some(wanted))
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
    let (rest, own_flags) = match rest.split_once('[') {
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
        own_flags,
    })
}

fn parse_slot(text: &str) -> Option<Option<Name>> {
    if matches!(text, "*" | "=") {
        return Some(None);
    }
    let text = text.strip_suffix('=').unwrap_or(text);
    let (slot, subslot) = text.split_once('/').unwrap_or((text, text));
    subslot.parse::<Name>().ok()?;
    slot.parse().ok().map(Some)
}

fn parse_flags(text: &str) -> Option<Vec<UseFlag>> {
    let mut own_flags = Vec::new();
    let mut defaults = std::collections::HashMap::new();
    for item in text.strip_suffix(']')?.split(',') {
        let conditional = item.strip_suffix(['?', '=']);
        let item = match conditional {
            Some(item) => item.strip_prefix('!').unwrap_or(item),
            None => item.strip_prefix('-').unwrap_or(item),
        };
        let name = item
            .strip_suffix("(+)")
            .or_else(|| item.strip_suffix("(-)"))
            .unwrap_or(item);
        if *defaults.entry(name).or_insert(item) != item {
            return None;
        }
        let flag = name.parse().ok()?;
        own_flags.extend(conditional.map(|_| flag));
    }
    Some(own_flags)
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
    fn a_typed_version_matches_any_revision() {
        let (name, version) = ("a/b".parse().unwrap(), "1.2-r100".parse().unwrap());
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
