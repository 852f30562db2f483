//! Blocks in Gentoo's dependency syntax.

use std::fmt;
use std::str::FromStr;

use super::EnvName;
use super::text::expand;
use crate::gentoo::{Atom, DepTree, FlagTest, License, PackageName, Version};
use crate::text_type::{Invalid, text_type};

/// An atom, or a variable that an eclass sets, such as `${PYTHON_DEPS}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Dependency {
    Atom(Atom),
    Variable(EnvName),
}

impl Dependency {
    pub fn atom(&self) -> Option<&Atom> {
        if let Self::Atom(atom) = self {
            Some(atom)
        } else {
            None
        }
    }
}

impl FromStr for Dependency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text
            .strip_prefix("${")
            .and_then(|name| name.strip_suffix('}'))
        {
            Some(name) => name.parse().map(Self::Variable),
            None => text.parse().map(Self::Atom),
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Atom(atom) => atom.fmt(f),
            Self::Variable(name) => write!(f, "${{{name}}}"),
        }
    }
}

/// Dependencies, which may name the package's own version.
#[derive(Debug, Clone, Default)]
pub struct Depends {
    text: String,
    /// The tree for some version. Its flags are those of every version.
    pub(super) sample: DepTree<Dependency>,
}

impl Depends {
    pub fn tree(
        &self,
        package: &PackageName,
        version: &Version,
    ) -> Result<DepTree<Dependency>, Invalid> {
        expand(&self.text, package.name(), &version.to_string()).parse()
    }
}

impl FromStr for Depends {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let sample: DepTree<_> = expand(text, "x", "1.2.3.4.5.6.7.8.9").parse()?;
        if sample.counts_members() {
            let operator = if text.contains("^^") { "^^" } else { "??" };
            return Err(Invalid::new(
                operator,
                "allowed in dependencies",
                "only required-use has it; use || here",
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
text_type!(DepTree<FlagTest>);
