//! The syntax that dependencies, LICENSE, SRC_URI and REQUIRED_USE share (PMS 8.2).

use std::fmt::{self, Display};
use std::str::FromStr;

use itertools::join;

use super::{FlagTest, UseFlag, UseSet};
use crate::text_type::Invalid;

/// The limit on the nesting of groups. Real dependencies nest only three or four levels deep.
const MAX_DEPTH: usize = 32;
/// The limit on the length of a group that is written on one line. A longer group gets a line for each member.
const MAX_WIDTH: usize = 80;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DepTree<T>(pub Vec<Dep<T>>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dep<T> {
    Leaf(T),
    Group(Group, Vec<Dep<T>>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Group {
    AllOf,
    AnyOf,
    ExactlyOneOf,
    AtMostOneOf,
    If(FlagTest),
}

impl<T> Default for DepTree<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Dep<T> {
    pub fn when(test: FlagTest, members: Vec<Self>) -> Self {
        Self::Group(Group::If(test), members)
    }

    /// Returns `|| ( members )`, or the member itself if there is only one.
    pub fn any_of(mut members: Vec<Self>) -> Self {
        if members.len() == 1 {
            members.remove(0)
        } else {
            Self::Group(Group::AnyOf, members)
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = &T> {
        let mut found = Vec::new();
        self.visit(&|_| true, &mut found);
        found.into_iter().filter_map(Self::leaf)
    }

    /// Collects this node and, if it is a group that `enter` allows, the nodes below it.
    fn visit<'a>(&'a self, enter: &dyn Fn(&Group) -> bool, found: &mut Vec<&'a Self>) {
        found.push(self);
        if let Self::Group(group, members) = self
            && enter(group)
        {
            members.iter().for_each(|member| member.visit(enter, found));
        }
    }

    fn known<U>(&self, convert: &impl Fn(&T) -> Option<U>) -> Option<Dep<U>> {
        let (group, members) = match self {
            Self::Leaf(leaf) => return convert(leaf).map(Dep::Leaf),
            Self::Group(group, members) => (group, members),
        };
        let known = Vec::from_iter(members.iter().filter_map(|member| member.known(convert)));
        let is_choice = !matches!(group, Group::AllOf | Group::If(_));
        let is_undecidable = known.is_empty() || is_choice && known.len() < members.len();
        (!is_undecidable).then(|| Dep::Group(group.clone(), known))
    }

    fn leaf(&self) -> Option<&T> {
        if let Self::Leaf(leaf) = self {
            Some(leaf)
        } else {
            None
        }
    }
}

impl<T> DepTree<T> {
    fn nodes(&self, enter: &dyn Fn(&Group) -> bool) -> std::vec::IntoIter<&Dep<T>> {
        let mut found = Vec::new();
        self.0.iter().for_each(|dep| dep.visit(enter, &mut found));
        found.into_iter()
    }

    pub fn leaves(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flat_map(Dep::leaves)
    }

    /// Converts each leaf, and leaves it out if `convert` returns `None`. A choice such as `|| ( )` is left out
    /// entirely if any of its members is left out.
    pub fn known<U>(&self, convert: impl Fn(&T) -> Option<U>) -> DepTree<U> {
        DepTree(
            self.0
                .iter()
                .filter_map(|dep| dep.known(&convert))
                .collect(),
        )
    }

    /// Lists the leaves that are required when `flags` are on. A leaf in a choice such as `|| ( )` is not required.
    pub fn required(&self, flags: &UseSet) -> impl Iterator<Item = &T> + use<'_, T> {
        let applies = |group: &Group| {
            if let Group::If(test) = group {
                test.holds(flags)
            } else {
                *group == Group::AllOf
            }
        };
        self.nodes(&applies).filter_map(Dep::leaf)
    }

    /// Lists the flags that the tree's `flag? ( )` groups test.
    pub fn conditions(&self) -> impl Iterator<Item = &UseFlag> {
        self.nodes(&|_| true).filter_map(|dep| {
            if let Dep::Group(Group::If(test), _) = dep {
                Some(&test.flag)
            } else {
                None
            }
        })
    }

    /// Checks whether the tree uses `^^` or `??`, which are allowed only in REQUIRED_USE.
    pub fn counts_members(&self) -> bool {
        self.nodes(&|_| true)
            .any(|dep| matches!(dep, Dep::Group(Group::ExactlyOneOf | Group::AtMostOneOf, _)))
    }
}

impl<T: Display> DepTree<T> {
    /// Lays the tree out in lines as an ebuild does, with tabs for nesting.
    pub fn lines(&self) -> Vec<String> {
        self.0.iter().flat_map(lines).collect()
    }
}

fn lines<T: Display>(dep: &Dep<T>) -> Vec<String> {
    let inline = dep.to_string();
    match dep {
        Dep::Group(group, members) if inline.len() > MAX_WIDTH || inline.contains('\n') => {
            let members = members
                .iter()
                .flat_map(lines)
                .map(|line| format!("\t{line}"));
            [format!("{group}(")]
                .into_iter()
                .chain(members)
                .chain([")".to_owned()])
                .collect()
        }
        _ => inline.lines().map(str::to_owned).collect(),
    }
}

impl<T: FromStr<Err = Invalid>> FromStr for DepTree<T> {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let uncommented = text.lines().map(|line| {
            line.split_whitespace()
                .take_while(|word| !word.starts_with('#'))
        });
        Self::from_words(uncommented.flatten())
    }
}

impl<T: FromStr<Err = Invalid>> DepTree<T> {
    pub fn from_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, Invalid> {
        parse_members(&mut words.into_iter(), None, 0).map(Self)
    }
}

fn parse_members<'a, T: FromStr<Err = Invalid>>(
    words: &mut impl Iterator<Item = &'a str>,
    opener: Option<&str>,
    depth: usize,
) -> Result<Vec<Dep<T>>, Invalid> {
    let invalid = |word: &str, why: &str| Invalid::new(word, "a complete group", why);
    let mut members = Vec::new();
    while let Some(word) = words.next() {
        let group = match (word, opener) {
            (")", None) => return Err(invalid(word, "no ( is open here")),
            (")", Some(opener)) if members.is_empty() => {
                return Err(invalid(opener, "it is empty"));
            }
            (")", Some(_)) => return Ok(members),
            ("(", _) => Group::AllOf,
            ("||", _) => Group::AnyOf,
            ("^^", _) => Group::ExactlyOneOf,
            ("??", _) => Group::AtMostOneOf,
            _ if word.starts_with('(') || word.ends_with(['(', ')']) && !word.contains("$(") => {
                return Err(invalid(word, "put a space on each side of ( and )"));
            }
            _ => match word.strip_suffix('?') {
                Some(test) => Group::If(test.parse()?),
                None => {
                    members.push(Dep::Leaf(word.parse()?));
                    continue;
                }
            },
        };
        if group != Group::AllOf && words.next() != Some("(") {
            return Err(invalid(
                word,
                "a ( must follow it, with a space on each side",
            ));
        }
        if depth == MAX_DEPTH {
            return Err(invalid(
                word,
                &format!("groups may nest at most {MAX_DEPTH} deep"),
            ));
        }
        members.push(Dep::Group(
            group,
            parse_members(words, Some(word), depth + 1)?,
        ));
    }
    opener.map_or(Ok(members), |opener| {
        Err(invalid(opener, "its ) is missing"))
    })
}

impl Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AllOf => Ok(()),
            Self::AnyOf => f.write_str("|| "),
            Self::ExactlyOneOf => f.write_str("^^ "),
            Self::AtMostOneOf => f.write_str("?? "),
            Self::If(test) => write!(f, "{test}? "),
        }
    }
}

impl<T: Display> Display for Dep<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf(leaf) => leaf.fmt(f),
            Self::Group(group, members) => write!(f, "{group}( {} )", join(members, " ")),
        }
    }
}

impl<T: Display> Display for DepTree<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.0, " "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gentoo::Atom;

    #[test]
    fn errors_name_the_word() {
        let deep = "( ".repeat(40);
        for (text, expected) in [
            ("a/b )", "no ( is open"),
            ("x? a/b", "`x?` is not a complete group: a ( must follow"),
            ("|| ( a/b", "its ) is missing"),
            ("x? ( )", "it is empty"),
            ("x? ( a/b)", "put a space"),
            (&deep, "may nest at most 32 deep"),
        ] {
            let error = text.parse::<DepTree<Atom>>().unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn leaves_follow_the_flags() {
        let tree: DepTree<Atom> = "a/a # why\nx? ( a/b !y? ( a/c ) ) y? ( a/d ) || ( a/e a/f )"
            .parse()
            .unwrap();
        let flags = UseSet::from(["x".parse().unwrap()]);
        assert_eq!(join(tree.required(&flags), " "), "a/a a/b a/c");
    }
}
