//! The overlay on disk: how it differs from what it should be, and making it so.

mod ledger;
mod location;
mod shared;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use ledger::Ledger;
pub use location::Location;
pub use state::{State, StateError};

use self::shared::Share;
use crate::gentoo::Digest;
use crate::sys::{At, Files, FsError, fs};

/// In MiB.
const MAX_FILE: u64 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Update,
    Remove,
}

impl std::fmt::Display for Action {
    /// All are as wide, for a listing.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Add => "add   ",
            Self::Update => "update",
            Self::Remove => "remove",
        })
    }
}

#[derive(Debug, serde::Serialize)]
pub struct FileChange {
    pub path: String,
    pub action: Action,
    /// The file on disk is not as nvoverlay left it.
    pub hand_edited: bool,
}

/// What it takes to bring the disk in line with a rendered overlay.
#[derive(Debug)]
pub struct Update {
    pub location: Location,
    folder: PathBuf,
    /// The files on disk that nvoverlay wrote, or is about to.
    pub old: Files,
    pub new: Files,
    pub changes: Vec<FileChange>,
    /// The paths of files that people put there.
    foreign: Vec<String>,
    /// For each file that is shared with an author, our part of it.
    shares: BTreeMap<String, Share>,
    old_ledger: Ledger,
    new_ledger: Ledger,
}

impl Update {
    pub fn new(
        root: &Path,
        location: Location,
        mut new: Files,
        recipes: &BTreeMap<String, String>,
    ) -> Result<Self, FsError> {
        let folder = location.below(root);
        let shared_files = match location {
            Location::Own => Vec::new(),
            Location::Adopted => share(&folder, &mut new),
        };
        let ledger_path = folder.join(Ledger::FILE);
        let old_ledger = Ledger::parse(
            &fs::optional(fs::read_text(&ledger_path, MAX_FILE))?.unwrap_or_default(),
        );
        let new_ledger = Ledger::of(&new, recipes);
        // This walk also refuses links, so that no later read or write leaves the project.
        let present = location.files(root, |link| {
            let mut ours = new.keys().chain(old_ledger.paths());
            ours.any(|path| Path::new(path).starts_with(link))
        })?;
        let (ours, foreign): (Vec<_>, Vec<_>) = present
            .into_iter()
            .partition(|path| new.contains_key(path) || old_ledger.has_path(path));
        let ours = ours.into_par_iter();
        let old: Files = ours
            .map(|path| fs::read(&folder.join(&path), MAX_FILE).map(|bytes| (path, bytes)))
            .collect::<Result<_, _>>()?;

        let mut shares = BTreeMap::new();
        for path in shared_files
            .into_iter()
            .filter(|path| new_ledger.has_path(path) || old.contains_key(*path))
        {
            let own = new.remove(path);
            let share = if path == shared::CATEGORIES {
                Share::Lines {
                    wanted: String::from_utf8_lossy(&own.unwrap_or_default())
                        .lines()
                        .map(str::to_owned)
                        .collect(),
                    unwanted: emptied_categories(&old, new.keys().chain(&foreign)),
                }
            } else {
                Share::Block(own)
            };
            let whole = share.over(old.get(path).map(Vec::as_slice));
            new.extend(whole.map(|whole| (path.to_owned(), whole)));
            shares.insert(path.to_owned(), share);
        }
        let is_hand_edited = |path: &String, bytes: &[u8]| {
            if let Some(share) = shares.get(path) {
                return share
                    .found_in(bytes)
                    .is_some_and(|block| !old_ledger.vouches_for(path, &block));
            }
            !old_ledger.vouches_for(path, bytes)
        };

        let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        let changes = paths.into_iter().filter_map(|path| {
            let action = match (old.get(path), new.get(path)) {
                (None, _) => Action::Add,
                (_, None) => Action::Remove,
                (old, new) if old == new => return None,
                _ => Action::Update,
            };
            let hand_edited = old
                .get(path)
                .is_some_and(|bytes| is_hand_edited(path, bytes));
            Some(FileChange {
                path: path.clone(),
                action,
                hand_edited,
            })
        });
        Ok(Self {
            changes: changes.collect(),
            new_ledger,
            location,
            shares,
            folder,
            old,
            new,
            foreign,
            old_ledger,
        })
    }

    pub fn foreign_ebuilds(&self) -> impl Iterator<Item = &String> {
        self.foreign.iter().filter(|path| path.ends_with(".ebuild"))
    }

    /// All that Portage sees once this is applied: the new overlay, and what people put there.
    pub fn with_foreign_files(&self, is_ignored: impl Fn(&str) -> bool) -> Result<Files, FsError> {
        let mut tree = self.new.clone();
        for path in &self.foreign {
            if path != Ledger::FILE && !is_ignored(&self.location.path(path)) {
                // The walk lets through only links that stay in the overlay.
                let target = self.folder.join(path).canonicalize().at(path)?;
                tree.insert(path.clone(), fs::read(&target, MAX_FILE)?);
            }
        }
        Ok(tree)
    }

    /// What a commit should have at `path`, where its parent has `earlier`. An author's own edits stay out of it.
    pub fn to_commit(&self, path: &str, earlier: Option<&[u8]>) -> Option<Vec<u8>> {
        match self.shares.get(path) {
            Some(share) => share.over(earlier),
            None => self.new.get(path).cloned(),
        }
    }

    pub fn is_current(&self) -> bool {
        self.changes.is_empty() && self.old_ledger == self.new_ledger
    }

    pub fn ledger(&self) -> &Ledger {
        &self.new_ledger
    }

    /// Whether the ebuild on disk is known to come from the same facts as the new one.
    pub fn keeps_recipe(&self, path: &str) -> bool {
        self.old_ledger.has_same_recipe(&self.new_ledger, path)
    }

    /// Identifies the new overlay's contents.
    pub fn digest(&self) -> Digest {
        Digest::sha256(Ledger::of(&self.new, &BTreeMap::new()).to_string())
    }

    /// A unified diff of the changes.
    pub fn diff(&self) -> String {
        let diff = |FileChange { path, .. }: &FileChange| {
            let side = |tree: &Files, letter| match tree.get(path) {
                Some(bytes) => (
                    format!("{letter}/{}", self.location.path(path)),
                    String::from_utf8_lossy(bytes).into_owned(),
                ),
                None => ("/dev/null".to_owned(), String::new()),
            };
            let old = side(&self.old, 'a');
            let new = side(&self.new, 'b');
            similar::TextDiff::from_lines(&old.1, &new.1)
                .unified_diff()
                .header(&old.0, &new.0)
                .to_string()
        };
        self.changes.iter().map(diff).collect()
    }

    /// If this is cut short, each file is whole, and the ledger vouches for it whether it is old or new.
    pub fn apply(&self, state: &State) -> Result<(), FsError> {
        if self.is_current() {
            return Ok(());
        }
        if !self.folder.exists() {
            return self.create(state);
        }
        let write =
            |path: &str, bytes: &[u8]| fs::replace(&self.folder.join(path), state.scratch(), bytes);
        write(
            Ledger::FILE,
            self.old_ledger
                .union(&self.new_ledger)
                .to_string()
                .as_bytes(),
        )?;
        self.changes
            .par_iter()
            .filter_map(|change| self.new.get_key_value(&change.path))
            .try_for_each(|(path, bytes)| write(path, bytes))?;
        for change in self
            .changes
            .iter()
            .filter(|change| change.action == Action::Remove)
        {
            let path = self.folder.join(&change.path);
            std::fs::remove_file(&path).at(&path)?;
            // Stops at the first folder that is not empty. The ledger keeps the overlay's own from being so.
            let _ = path.ancestors().skip(1).try_for_each(std::fs::remove_dir);
        }
        write(Ledger::FILE, self.new_ledger.to_string().as_bytes())
    }

    /// A first overlay appears in one step, which also saves a rename for each file.
    fn create(&self, state: &State) -> Result<(), FsError> {
        let stage = state.scratch().join(self.location.folder());
        let files: Vec<_> = self
            .new
            .iter()
            .map(|(path, bytes)| (stage.join(path), bytes))
            .collect();
        files
            .par_chunk_by(|a, b| a.0.parent() == b.0.parent())
            .try_for_each(|siblings| {
                fs::create_dir(siblings[0].0.parent().unwrap_or(&stage))?;
                siblings
                    .iter()
                    .try_for_each(|(path, bytes)| std::fs::write(path, bytes).at(path))
            })?;
        std::fs::write(stage.join(Ledger::FILE), self.new_ledger.to_string()).at(&stage)?;
        std::fs::rename(&stage, &self.folder).at(&self.folder)
    }
}

/// The files that are shared with the author. Where one is a folder of files, ours becomes one more in it.
fn share(folder: &Path, new: &mut Files) -> Vec<&'static str> {
    let (folders, files): (Vec<_>, Vec<_>) = shared::FILES
        .into_iter()
        .partition(|path| folder.join(path).is_dir());
    for path in folders {
        let ours = new.remove(path);
        new.extend(ours.map(|ours| (format!("{path}/nvoverlay"), ours)));
    }
    files
}

/// Those that had a generated ebuild, and have none of the `remaining` paths.
fn emptied_categories<'a>(
    old: &'a Files,
    remaining: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    let top = |path: &'a String| path.split('/').next().unwrap_or_default();
    let had = BTreeSet::from_iter(old.keys().filter(|path| path.ends_with(".ebuild")).map(top));
    had.difference(&remaining.map(top).collect())
        .map(|name| (*name).to_owned())
        .collect()
}
