//! The syntax of REQUIRED_USE and RESTRICT in a spec, where an item may be a variable of an eclass.

use std::fmt;
use std::str::FromStr;

use super::bash_words::{self, BashWord};
use crate::gentoo::{DepTree, FlagTest, Name};
use crate::text_type::{Invalid, text_type};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Term<T> {
    Plain(T),
    Bash(BashWord),
}

impl<T> Term<T> {
    pub fn plain(&self) -> Option<&T> {
        match self {
            Self::Plain(value) => Some(value),
            Self::Bash(_) => None,
        }
    }
}

impl<T: FromStr<Err = Invalid>> FromStr for Term<T> {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.contains('$') {
            text.parse().map(Self::Bash)
        } else {
            text.parse().map(Self::Plain)
        }
    }
}

impl<T: fmt::Display> fmt::Display for Term<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(value) => value.fmt(f),
            Self::Bash(word) => word.fmt(f),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Terms<T>(pub DepTree<Term<T>>);

impl<T> Default for Terms<T> {
    fn default() -> Self {
        Self(DepTree::default())
    }
}

impl<T: FromStr<Err = Invalid>> FromStr for Terms<T> {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        DepTree::from_words(bash_words::split(text)?).map(Self)
    }
}

impl<T: fmt::Display> fmt::Display for Terms<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_type!(Terms<FlagTest>);
text_type!(Terms<Name>);
