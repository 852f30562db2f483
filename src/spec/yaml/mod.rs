//! YAML as a tree that remembers the position of each value, and the spelling of each scalar.
//!
//! With the tree, specs can be merged (`extends`, `overrides`) before they are converted to Rust types. A check that
//! involves several keys can also still point at a line.

mod merge;
mod parse;
mod typed;

use std::ops::Range;
use std::sync::Arc;

pub use parse::parse;

use super::{Problem, Source};

#[derive(Debug, Clone)]
pub struct Node {
    value: Value,
    source: Arc<Source>,
    span: Range<usize>,
}

#[derive(Debug, Clone)]
enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// Compares two keys of the spec language. People may type them in upper or lower case, and with `_` for `-`.
fn same_key(a: &str, b: &str) -> bool {
    let fold = |byte: u8| {
        if byte == b'_' {
            b'-'
        } else {
            byte.to_ascii_lowercase()
        }
    };
    a.bytes().map(fold).eq(b.bytes().map(fold))
}

impl Node {
    pub fn text(&self) -> &str {
        if let Value::Text(text) = &self.value {
            text
        } else {
            ""
        }
    }

    pub fn entries(&self) -> &[(Self, Self)] {
        if let Value::Map(entries) = &self.value {
            entries
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries()
            .iter()
            .find(|(name, _)| same_key(name.text(), key))
            .map(|(_, value)| value)
    }

    pub fn problem(&self, message: impl std::fmt::Display) -> Problem {
        Problem::at(&self.source, self.span.clone(), message)
    }

    /// Makes a problem that points at the first place, in this node or below it, where `word` is a complete word.
    pub fn problem_with(&self, word: &str, message: impl std::fmt::Display) -> Problem {
        self.find(word)
            .unwrap_or(self)
            .problem_in_text(word, message)
    }

    fn find(&self, word: &str) -> Option<&Self> {
        match &self.value {
            Value::Null => None,
            Value::Text(text) => find_word(text, word).map(|_| self),
            Value::List(items) => items.iter().find_map(|item| item.find(word)),
            Value::Map(entries) => entries
                .iter()
                .find_map(|(key, value)| key.find(word).or_else(|| value.find(word))),
        }
    }

    fn problem_in_text(&self, word: &str, message: impl std::fmt::Display) -> Problem {
        let written = self.source.text.get(self.span.clone()).unwrap_or_default();
        match find_word(written, word).map(|offset| self.span.start + offset) {
            Some(start) => Problem::at(&self.source, start..start + word.len(), message),
            None => self.problem(message),
        }
    }

    /// Returns the node at `path`. If that node does not exist, returns the last node on the path that does.
    pub fn nearest(&self, path: &[&str]) -> &Self {
        match path.split_first() {
            Some((key, rest)) => self.get(key).map_or(self, |node| node.nearest(rest)),
            None => self,
        }
    }
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let continues = |c: char| c.is_alphanumeric() || "-_/".contains(c);
    let whole = |at: &usize| {
        !word.is_empty()
            && !text[..*at]
                .trim_end_matches('-')
                .ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(continues)
    };
    text.match_indices(word).map(|(at, _)| at).find(whole)
}
