//! The list of generated files (`.nvoverlay.sha256`). nvoverlay uses it to distinguish its own files from a person's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use rayon::prelude::*;

use crate::gentoo::Digest;
use crate::sys::{Files, FsError, fs};

/// The size limit of the list, in MiB.
const MAX_SIZE: u64 = 64;

/// The prefix of a line with the digest of what an ebuild installs. `sha256sum` reads a line with `#` as a comment.
const RECIPE: &str = "# recipe ";
const SHARED: &str = "# shared";
const PART: &str = "# part ";

/// The line that starts each package's section. Git cannot merge changes to adjacent lines, so this line, which never
/// changes, keeps the sections apart.
const PACKAGE: &str = "# package";
/// A file that has rows of many packages gets a digest for each package, so that git can merge their changes.
const ROWS: &str = "# rows ";
const OF_MANY_PACKAGES: &str = "metadata/stack.json";

/// The list of generated files with their digests. The list is stored in the format of `sha256sum`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ledger(BTreeMap<String, Vouched>);

/// The record of one file. An entry has both the old and the new digests only while an update is being written.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Vouched {
    digests: BTreeSet<String>,
    /// The digest of everything that decides which files an ebuild installs. Only ebuilds have one.
    recipes: BTreeSet<String>,
    /// The digests of the parts that nvoverlay added, if a person wrote the file. The set may be empty.
    parts: Option<BTreeSet<String>>,
}

impl Ledger {
    /// The path of the list, from the overlay's root.
    pub const FILE: &str = ".nvoverlay.sha256";

    pub fn of(tree: &Files, recipes: &BTreeMap<String, String>) -> Self {
        let digests = tree
            .par_iter()
            .flat_map_iter(|(path, bytes)| digests(path, bytes));
        let entries = digests.map(|(path, digest)| {
            let entry = Vouched {
                digests: [digest].into(),
                recipes: recipes.get(&path).into_iter().cloned().collect(),
                parts: None,
            };
            (path, entry)
        });
        let mut ledger = Self(entries.collect());
        for (folder, _) in recipes.keys().filter_map(|path| path.rsplit_once('/')) {
            let entry = ledger.0.entry(format!("{folder}/")).or_default();
            entry.digests.insert(PACKAGE.to_owned());
        }
        ledger
    }

    /// Reads the list of the overlay in this folder. If the overlay has no list yet, the result is empty.
    pub fn load(overlay: &Path) -> Result<Self, FsError> {
        let text = fs::optional(fs::read_text(&overlay.join(Self::FILE), MAX_SIZE))?;
        Ok(Self::parse(&text.unwrap_or_default()))
    }

    /// Parses the list. Lines in any other format are ignored, so a merge conflict in this file needs no manual fix.
    pub fn parse(text: &str) -> Self {
        let mut ledger = Self::default();
        for (digest, path) in text.lines().filter_map(|line| line.split_once("  ")) {
            let entry = ledger.0.entry(path.to_owned()).or_default();
            if let Some(recipe) = digest.strip_prefix(RECIPE) {
                entry.recipes.insert(recipe.to_owned());
            } else if digest == SHARED || digest.starts_with(PART) {
                let parts = entry.parts.get_or_insert_default();
                parts.extend(digest.strip_prefix(PART).map(str::to_owned));
            } else {
                entry.digests.insert(digest.to_owned());
            }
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
        let is_known = |(path, digest): &(String, String)| {
            self.0
                .get(path)
                .is_some_and(|it| it.digests.contains(digest))
        };
        is_known(&(path.to_owned(), Digest::sha256(bytes).to_string()))
            || digests(path, bytes).iter().all(is_known)
    }

    /// Records that a person wrote the file, and that nvoverlay added only these parts.
    pub(super) fn share<'a>(&mut self, path: &str, parts: impl Iterator<Item = &'a String>) {
        let entry = Vouched {
            parts: Some(parts.map(|it| Digest::sha256(it).to_string()).collect()),
            ..Vouched::default()
        };
        self.0.insert(path.to_owned(), entry);
    }

    pub(super) fn forget(&mut self, path: &str) {
        self.0.remove(path);
    }

    pub(super) fn is_shared(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|entry| entry.parts.is_some())
    }

    pub(super) fn vouches_for_part(&self, path: &str, part: &str) -> bool {
        let parts = self.0.get(path).and_then(|entry| entry.parts.as_ref());
        parts.is_some_and(|parts| parts.contains(&Digest::sha256(part).to_string()))
    }

    pub fn has_same_recipe(&self, other: &Self, path: &str) -> bool {
        let both = self.0.get(path).zip(other.0.get(path));
        both.is_some_and(|(own, others)| {
            match [&own.recipes, &others.recipes].map(Vec::from_iter) {
                [own, others] if own.len() == 1 && others.len() == 1 => agree(own[0], others[0]),
                [own, others] => own == others,
            }
        })
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::parse(&format!("{self}{other}"))
    }
}

/// Returns a file's digests, each with the path under which the list records it.
fn digests(path: &str, bytes: &[u8]) -> Vec<(String, String)> {
    if path != OF_MANY_PACKAGES {
        return vec![(path.to_owned(), Digest::sha256(bytes).to_string())];
    }
    let mut rows = BTreeMap::from([(path.to_owned(), String::new())]);
    for line in String::from_utf8_lossy(bytes).split('\n') {
        let package = line
            .strip_prefix(r#"  {"package":""#)
            .and_then(|it| it.split('"').next());
        let owner = package.map_or(path.to_owned(), |it| format!("{it}/"));
        // The last row has no comma, and which row is the last depends on the other packages.
        *rows.entry(owner).or_default() += line.trim_end_matches(',');
    }
    let digest = |(owner, text)| (owner, format!("{ROWS}{}", Digest::sha256(text)));
    rows.into_iter().map(digest).collect()
}

/// Compares two digests of what an ebuild installs, target by target. A target that only one of them has is ignored,
/// because adding or removing a target changes nothing for the users of the other targets.
fn agree(one: &str, other: &str) -> bool {
    fn by_target(recipe: &str) -> BTreeMap<&str, &str> {
        let words = recipe.split(' ');
        BTreeMap::from_iter(words.map(|word| word.split_once('=').unwrap_or(("", word))))
    }
    let others = by_target(other);
    let mut own = by_target(one).into_iter();
    own.all(|(target, digest)| others.get(target).is_none_or(|it| *it == digest))
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (path, entry) in &self.0 {
            for digest in &entry.digests {
                writeln!(f, "{digest}  {path}")?;
            }
            for recipe in &entry.recipes {
                writeln!(f, "{RECIPE}{recipe}  {path}")?;
            }
            if entry.parts.is_some() {
                writeln!(f, "{SHARED}  {path}")?;
            }
            for part in entry.parts.iter().flatten() {
                writeln!(f, "{PART}{part}  {path}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ledger(content: &str, recipe: &str) -> Ledger {
        let path = "a b.ebuild".to_owned();
        Ledger::of(
            &[(path.clone(), content.into())].into(),
            &[(path, recipe.to_owned())].into(),
        )
    }

    #[test]
    fn it_vouches_for_what_was_written_and_for_both_sides_of_a_merge() {
        let old = ledger("old", "1");
        let new = ledger("new", "1");
        let conflict = format!("<<<<<<< HEAD\n{old}=======\n{new}>>>>>>> theirs\n");
        for (ledger, vouched) in [
            (Ledger::parse(&old.to_string()), &["old"][..]),
            (old.union(&new), &["old", "new"]),
            (Ledger::parse(&conflict), &["old", "new"]),
        ] {
            let mut contents = vec!["old", "new", "edited"];
            contents.retain(|content| ledger.vouches_for("a b.ebuild", content.as_bytes()));
            assert_eq!(contents, vouched);
            assert_eq!(Vec::from_iter(ledger.paths()), ["a b.ebuild"]);
        }
    }

    #[test]
    fn it_vouches_for_a_merge_of_two_packages_rows_but_not_for_an_edit() {
        let table = |a: &str, b: &str| {
            format!("[\n  {{\"package\":\"x/a\",{a}}},\n\n  {{\"package\":\"x/b\",{b}}}\n]\n")
                .into_bytes()
        };
        let of = |bytes| Ledger::of(&[(OF_MANY_PACKAGES.to_owned(), bytes)].into(), &[].into());
        let merged = of(table("new", "old")).union(&of(table("old", "new")));
        assert!(merged.vouches_for(OF_MANY_PACKAGES, &table("new", "new")));
        assert!(!merged.vouches_for(OF_MANY_PACKAGES, &table("new", "edited")));
        let with_a_comment = [table("new", "new"), b"mine".to_vec()].concat();
        assert!(!merged.vouches_for(OF_MANY_PACKAGES, &with_a_comment));
    }

    #[test]
    fn a_digest_of_the_whole_table_vouches_for_it_too() {
        let of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let ledger = Ledger::parse(&format!("{of_abc}  {OF_MANY_PACKAGES}\n"));
        assert!(ledger.vouches_for(OF_MANY_PACKAGES, b"abc"));
        assert!(!ledger.vouches_for(OF_MANY_PACKAGES, b"abd"));
    }

    #[test]
    fn a_recipe_is_compared_apart_from_the_text() {
        let old = ledger("old", "1");
        assert!(old.has_same_recipe(&ledger("new", "1"), "a b.ebuild"));
        assert!(!old.has_same_recipe(&ledger("old", "2"), "a b.ebuild"));
        assert!(!old.has_same_recipe(&Ledger::default(), "a b.ebuild"));
    }
}
