//! The overlay on disk: how it differs from what it should be, and making it so.

mod ledger;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use ledger::Ledger;
pub use state::{State, StateError};

use crate::gentoo::Digest;
use crate::sys::{At, FsError, fs};

/// From the project's root.
pub const FOLDER: &str = "overlay";
/// In MiB.
const MAX_FILE: u64 = 64;

type Tree = BTreeMap<String, Vec<u8>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Update,
    Remove,
}

#[derive(Debug, serde::Serialize)]
pub struct Change {
    pub path: String,
    pub action: Action,
    /// The file on disk is not as nvoverlay left it.
    pub hand_edited: bool,
}

/// What it takes to bring the disk in line with a rendered overlay.
#[derive(Debug)]
pub struct Update {
    folder: PathBuf,
    /// The files on disk that nvoverlay wrote, or is about to.
    pub old: Tree,
    pub new: Tree,
    pub changes: Vec<Change>,
    /// The paths of files that people put there.
    foreign: Vec<String>,
    old_ledger: Ledger,
    new_ledger: Ledger,
}

impl Update {
    pub fn new(
        root: &Path,
        new: Tree,
        recipes: &BTreeMap<String, String>,
    ) -> Result<Self, FsError> {
        let folder = root.join(FOLDER);
        // This walk also refuses links, so that no later read or write leaves the project.
        let present = fs::files_below(&folder)?;
        let old_ledger = Ledger::parse(
            &fs::optional(fs::read_text(&folder.join(Ledger::FILE), MAX_FILE))?.unwrap_or_default(),
        );
        let (ours, foreign): (Vec<_>, Vec<_>) = present
            .into_iter()
            .partition(|path| new.contains_key(path) || old_ledger.has_path(path));
        let ours = ours.into_par_iter();
        let old: Tree = ours
            .map(|path| fs::read(&folder.join(&path), MAX_FILE).map(|bytes| (path, bytes)))
            .collect::<Result<_, _>>()?;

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
                .is_some_and(|bytes| !old_ledger.vouches_for(path, bytes));
            Some(Change {
                path: path.clone(),
                action,
                hand_edited,
            })
        });
        Ok(Self {
            changes: changes.collect(),
            new_ledger: Ledger::of(&new, recipes),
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
    pub fn with_foreign_files(&self) -> Result<Tree, FsError> {
        let mut tree = self.new.clone();
        for path in self.foreign.iter().filter(|path| *path != Ledger::FILE) {
            tree.insert(path.clone(), fs::read(&self.folder.join(path), MAX_FILE)?);
        }
        Ok(tree)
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
        let diff = |Change { path, .. }: &Change| {
            let side = |tree: &Tree, letter| match tree.get(path) {
                Some(bytes) => (
                    format!("{letter}/{FOLDER}/{path}"),
                    String::from_utf8_lossy(bytes).into_owned(),
                ),
                None => ("/dev/null".to_owned(), String::new()),
            };
            let (old, new) = (side(&self.old, 'a'), side(&self.new, 'b'));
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
        let stage = state.scratch().join(FOLDER);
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
