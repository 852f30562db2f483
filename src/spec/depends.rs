//! The blocks of a spec that are in Gentoo's dependency syntax.

use std::fmt;
use std::str::FromStr;

use itertools::join;

use super::bash_words::{self, BashWord, HOLE};
use super::text::expand;
use crate::gentoo::{Atom, DepTree, License, PackageName, Version};
use crate::text_type::{Invalid, text_type};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dependency {
    Atom(Atom),
    /// An atom that is partly bash, such as `dev-python/numpy[${PYTHON_USEDEP}]`. The `Atom` is the part that is known
    /// without bash, and never demands more than the full atom.
    Partial(BashWord, Atom),
    /// A word that only bash can work out, such as `${PYTHON_DEPS}` or `$(python_gen_cond_dep ...)`.
    Bash(BashWord),
}

impl Dependency {
    pub fn atom(&self) -> Option<&Atom> {
        match self {
            Self::Atom(atom) | Self::Partial(_, atom) => Some(atom),
            Self::Bash(_) => None,
        }
    }
}

impl FromStr for Dependency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if !text.contains('$') {
            return text.parse().map(Self::Atom);
        }
        let word: BashWord = text.parse()?;
        if word.outline().starts_with(HOLE) {
            return Ok(Self::Bash(word));
        }
        let atom = known_part(word.outline()).map_err(|mut error| {
            error.text = text.to_owned();
            error
        })?;
        Ok(Self::Partial(word, atom))
    }
}

/// Makes an atom from an outline. A version, slot or USE dependency is left out if it contains a `HOLE`.
fn known_part(outline: &str) -> Result<Atom, Invalid> {
    let (head, flags) = outline.split_once('[').unwrap_or((outline, "]"));
    let filled: Atom = head.replace(HOLE, "1").parse()?;
    let versioned = head.split(':').next().unwrap_or(head);
    let mut text = if !head.contains(HOLE) {
        head.to_owned()
    } else if !versioned.contains(HOLE) {
        versioned.to_owned()
    } else {
        format!(
            "{}{}",
            if filled.is_blocker() { "!" } else { "" },
            filled.package()
        )
    };
    let unclosed = || {
        Invalid::new(
            outline,
            "an atom",
            "its USE dependencies need a ] at the end",
        )
    };
    let flags = flags.strip_suffix(']').ok_or_else(unclosed)?.split(',');
    let flags = join(flags.filter(|flag| !flag.contains(HOLE)), ",");
    if !flags.is_empty() {
        text += &format!("[{flags}]");
    }
    text.parse()
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(atom) => atom.fmt(f),
            Self::Partial(word, _) | Self::Bash(word) => word.fmt(f),
        }
    }
}

fn parse(text: &str) -> Result<DepTree<Dependency>, Invalid> {
    DepTree::from_words(bash_words::split(text)?)
}

/// A block of dependencies, which may refer to the package's own version.
#[derive(Debug, Clone, Default)]
pub struct Depends {
    text: String,
    /// The dependencies of a made-up version. They refer to the same USE flags as those of every real version.
    pub(super) sample: DepTree<Dependency>,
}

impl Depends {
    pub fn tree(
        &self,
        package: &PackageName,
        version: &Version,
    ) -> Result<DepTree<Dependency>, Invalid> {
        if !self.text.contains('$') {
            return Ok(self.sample.clone());
        }
        parse(&expand(&self.text, package.name(), &version.to_string()))
    }
}

impl FromStr for Depends {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let sample = parse(&expand(text, "x", "1.2.3.4.5.6.7.8.9"))?;
        if sample.counts_members() {
            let operator = if text.contains("^^") { "^^" } else { "??" };
            return Err(Invalid::new(
                operator,
                "allowed in dependencies",
                "only `required-use` may have this operator; use || here",
            ));
        }
        Ok(Self {
            text: text.to_owned(),
            sample,
        })
    }
}

impl fmt::Display for Depends {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

text_type!(Depends);
text_type!(DepTree<License>);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_bash_decides_is_left_out_of_an_atom() {
        for (text, known) in [
            ("a/b[${PYTHON_USEDEP}]", Some("a/b")),
            (">=a/b-2:=[c?,${X},-d]", Some(">=a/b-2:=[c?,-d]")),
            (">=a/b-${X}:=[${Y}]", Some("a/b")),
            (">=a/b-2:${X}=", Some(">=a/b-2")),
            ("!<a/b-$(ver_rs 1 .)", Some("!a/b")),
            ("${PYTHON_DEPS}", None),
            ("$(f 'a/b')", None),
        ] {
            let dependency: Dependency = text.parse().unwrap();
            assert_eq!(dependency.to_string(), text);
            assert_eq!(dependency.atom().map(Atom::to_string).as_deref(), known);
        }
        for wrong in ["a/b-${X}", "a/b[${X}", "a/b[$X]"] {
            assert_eq!(wrong.parse::<Dependency>().unwrap_err().text, wrong);
        }
    }
}
