//! The list of files that nvoverlay wrote, by which it tells its own from a person's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Tree;
use crate::gentoo::Digest;

/// In the format of `sha256sum`. A path has two digests only while an update is under way.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ledger(BTreeMap<String, BTreeSet<String>>);

impl Ledger {
    /// From the overlay's root.
    pub const FILE: &str = ".nvoverlay.sha256";

    pub fn of(tree: &Tree) -> Self {
        let mut ledger = Self::default();
        tree.iter()
            .for_each(|(path, bytes)| ledger.set(path, Some(bytes)));
        ledger
    }

    /// Passes over other lines, so that a merge conflict in this file resolves itself.
    pub fn parse(text: &str) -> Self {
        let mut ledger = Self::default();
        for (digest, path) in text.lines().filter_map(|line| line.split_once("  ")) {
            ledger
                .0
                .entry(path.to_owned())
                .or_default()
                .insert(digest.to_owned());
        }
        ledger
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn vouches_for(&self, path: &str, bytes: &[u8]) -> bool {
        self.0
            .get(path)
            .is_some_and(|digests| digests.contains(&Digest::sha256(bytes).to_string()))
    }

    /// Records a file's contents, or with `None` that it is gone.
    pub fn set(&mut self, path: &str, bytes: Option<&[u8]>) {
        self.0.remove(path);
        self.0.extend(
            bytes.map(|bytes| (path.to_owned(), [Digest::sha256(bytes).to_string()].into())),
        );
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::parse(&format!("{self}{other}"))
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(path, digests)| {
            digests
                .iter()
                .try_for_each(|digest| writeln!(f, "{digest}  {path}"))
        })
    }
}
