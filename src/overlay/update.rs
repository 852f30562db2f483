//! Finds the changes that make the disk match a rendered overlay, and applies them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::shared::{self, Share};
use super::{Ledger, Location, State};
use crate::gentoo::Digest;
use crate::sys::{At, Files, FsError, fs};

/// The size limit of a file in the overlay, in MiB.
pub(super) const MAX_FILE: u64 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Update,
    Remove,
}

impl std::fmt::Display for Action {
    /// Pads each word to the same width, so that a list lines up.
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
    /// True if the file on disk differs from what nvoverlay last wrote.
    pub hand_edited: bool,
}

#[derive(Debug)]
pub struct Update {
    pub location: Location,
    pub(super) folder: PathBuf,
    /// The files on disk that nvoverlay wrote, or is about to overwrite.
    pub old: Files,
    pub new: Files,
    pub changes: Vec<FileChange>,
    /// True if git's checkout has changed the line ends of some of the `old` files on disk.
    pub is_converted: bool,
    /// A message for each place where the specs contradict a file that the author of an adopted overlay wrote.
    pub conflicts: Vec<String>,
    /// The paths of the files that people added to the overlay.
    pub(super) foreign: Vec<String>,
    /// The part that nvoverlay writes of each file that it shares with the author.
    pub(super) shares: BTreeMap<String, Share>,
    pub(super) old_ledger: Ledger,
    pub(super) new_ledger: Ledger,
}

impl Update {
    /// Compares the `new` files with the disk. `as_committed` takes a path from `root` and the file's bytes, and undoes
    /// the changes that git's checkout made to the bytes.
    pub fn new(
        root: &Path,
        location: Location,
        mut new: Files,
        recipes: &BTreeMap<String, String>,
        as_committed: impl Fn(&str, Vec<u8>) -> Vec<u8>,
    ) -> Result<Self, FsError> {
        let folder = location.below(root);
        let shared_files = match location {
            Location::Own => Vec::new(),
            Location::Adopted => share(&folder, &mut new),
        };
        let old_ledger = Ledger::load(&folder)?;
        let new_ledger = Ledger::of(&new, recipes);

        // This walk also refuses links, so that no later read or write leaves the project.
        let present = location.files(root, |link| {
            let mut ours = new.keys().chain(old_ledger.paths());
            ours.any(|path| Path::new(path).starts_with(link))
        })?;
        let is_ours = |path: &String| new.contains_key(path) || old_ledger.has_path(path);
        let (ours, foreign) = present.into_iter().partition(is_ours);

        let mut old = read_all(&folder, ours)?;
        let mut is_converted = false;
        for (path, bytes) in &mut old {
            // If nvoverlay itself wrote the file with CRLF, the CRLF is intended and must stay.
            if bytes.contains(&b'\r') && !old_ledger.vouches_for(path, bytes) {
                let size = bytes.len();
                *bytes = as_committed(&location.path(path), std::mem::take(bytes));
                is_converted |= bytes.len() != size;
            }
        }

        let mut update = Self {
            location,
            old,
            is_converted,
            new,
            changes: Vec::new(),
            conflicts: Vec::new(),
            foreign,
            shares: BTreeMap::new(),
            folder,
            old_ledger,
            new_ledger,
        };
        if location == Location::Adopted {
            update.keep_the_authors_part_of_packages()?;
        }
        for path in shared_files {
            update.keep_the_authors_lines(path);
        }
        let paths = BTreeSet::from_iter(update.old.keys().chain(update.new.keys()));
        update.changes = paths
            .into_iter()
            .filter_map(|path| update.change_of(path))
            .collect();
        Ok(update)
    }

    /// Merges the rendered text of a shared file into the file on disk, as nvoverlay's part of that file.
    fn keep_the_authors_lines(&mut self, path: &str) {
        let own = self.new.remove(path);
        let on_disk = self.old.get(path).map(Vec::as_slice);
        if own.is_none() && on_disk.is_none() {
            return;
        }
        let share = if path == shared::CATEGORIES {
            let own = own.unwrap_or_default();
            Share::Lines {
                wanted: String::from_utf8_lossy(&own)
                    .lines()
                    .map(str::to_owned)
                    .collect(),
                unwanted: emptied_categories(&self.old, self.new.keys().chain(&self.foreign)),
            }
        } else {
            Share::Block(own)
        };
        if let Some(whole) = share.over(on_disk) {
            self.new.insert(path.to_owned(), whole);
        }
        self.shares.insert(path.to_owned(), share);
    }

    fn change_of(&self, path: &str) -> Option<FileChange> {
        let action = match (self.old.get(path), self.new.get(path)) {
            (None, _) => Action::Add,
            (_, None) => Action::Remove,
            (old, new) if old == new => return None,
            _ => Action::Update,
        };
        Some(FileChange {
            path: path.to_owned(),
            action,
            hand_edited: self.is_hand_edited(path),
        })
    }

    /// Checks whether a person has edited the file. In a shared file, only nvoverlay's part counts.
    fn is_hand_edited(&self, path: &str) -> bool {
        let Some(bytes) = self.old.get(path) else {
            return false;
        };
        match self.shares.get(path) {
            Some(share) => share.is_edited(path, bytes, &self.old_ledger),
            None => !self.old_ledger.vouches_for(path, bytes),
        }
    }

    pub fn foreign_ebuilds(&self) -> impl Iterator<Item = &String> {
        self.foreign.iter().filter(|path| path.ends_with(".ebuild"))
    }

    /// Checks whether the file belongs to the author, at least in part.
    pub fn is_shared(&self, path: &str) -> bool {
        self.shares.contains_key(path)
    }

    /// Returns every file that Portage will see after this update: the new overlay, and the files that people added.
    pub fn with_foreign_files(
        &self,
        is_ignored: impl Fn(&str) -> bool,
        as_committed: impl Fn(&str, Vec<u8>) -> Vec<u8>,
    ) -> Result<Files, FsError> {
        let mut tree = self.new.clone();
        let real_folder = self.folder.canonicalize().unwrap_or_default();
        for path in &self.foreign {
            if path != Ledger::FILE && !is_ignored(&self.location.path(path)) {
                // Following a link is safe here, because `Location::files` lists only links that stay in the overlay.
                let target = self.folder.join(path).canonicalize().at(path)?;
                let real = target
                    .strip_prefix(&real_folder)
                    .ok()
                    .and_then(Path::to_str);
                let real = self.location.path(real.unwrap_or(path));
                tree.insert(
                    path.clone(),
                    as_committed(&real, fs::read(&target, MAX_FILE)?),
                );
            }
        }
        Ok(tree)
    }

    /// Returns the contents that a commit should have at `path`, if its parent commit has `earlier` there. The author's
    /// own uncommitted edits are left out.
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

    /// Checks whether the ebuild on disk and the new ebuild have the same digest of what they install.
    pub fn keeps_recipe(&self, path: &str) -> bool {
        self.old_ledger.has_same_recipe(&self.new_ledger, path)
    }

    /// Returns a digest that identifies the contents of the new overlay.
    pub fn digest(&self) -> Digest {
        Digest::sha256(Ledger::of(&self.new, &BTreeMap::new()).to_string())
    }

    /// Returns a unified diff of the changes.
    pub fn diff(&self) -> String {
        self.changes
            .iter()
            .map(|change| self.diff_of(&change.path))
            .collect()
    }

    fn diff_of(&self, path: &str) -> String {
        let name_in = |tree: &Files, side: char| {
            if tree.contains_key(path) {
                format!("{side}/{}", self.location.path(path))
            } else {
                "/dev/null".to_owned()
            }
        };
        let old = String::from_utf8_lossy(self.old.get(path).map_or(&[], Vec::as_slice));
        let new = String::from_utf8_lossy(self.new.get(path).map_or(&[], Vec::as_slice));
        similar::TextDiff::from_lines(&*old, &*new)
            .unified_diff()
            .header(&name_in(&self.old, 'a'), &name_in(&self.new, 'b'))
            .to_string()
    }

    /// Writes the changes. If this is interrupted, every file is complete, and the list of generated files accepts both
    /// its old and its new contents.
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
            // Remove the folders that are now empty. The overlay's root is never empty, because it has `Ledger::FILE`.
            let _ = path.ancestors().skip(1).try_for_each(std::fs::remove_dir);
        }
        write(Ledger::FILE, self.new_ledger.to_string().as_bytes())
    }

    /// Writes a first overlay in a scratch folder, and renames that folder. This is atomic, and needs only one rename.
    fn create(&self, state: &State) -> Result<(), FsError> {
        let stage = state.scratch().join(self.location.folder());
        let files = Vec::from_iter(
            self.new
                .iter()
                .map(|(path, bytes)| (stage.join(path), bytes)),
        );
        let folders = BTreeSet::from_iter(files.iter().filter_map(|(path, _)| path.parent()));
        folders.into_par_iter().try_for_each(fs::create_dir)?;
        files
            .par_iter()
            .try_for_each(|(path, bytes)| std::fs::write(path, bytes).at(path))?;
        std::fs::write(stage.join(Ledger::FILE), self.new_ledger.to_string()).at(&stage)?;
        std::fs::rename(&stage, &self.folder).at(&self.folder)
    }
}

fn read_all(folder: &Path, paths: Vec<String>) -> Result<Files, FsError> {
    let read = |path: String| {
        let bytes = fs::read(&folder.join(&path), MAX_FILE)?;
        Ok((path, bytes))
    };
    paths.into_par_iter().map(read).collect()
}

/// Returns the files that are shared with the author. If the author has a folder in place of such a file, nvoverlay's
/// text becomes a separate file in that folder.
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

/// Lists the categories that had a generated ebuild, and that contain none of the `remaining` paths.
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
