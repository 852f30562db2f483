//! Decides which files still belong to the author when a package in an adopted overlay has a spec.

use std::collections::{BTreeMap, BTreeSet};

use super::Update;
use super::shared::Share;
use super::shared_manifest::{self, ManifestShare, distfile};
use super::shared_metadata::{self, MetadataShare};
use super::update::MAX_FILE;
use crate::gentoo::{PackageName, Version, ebuild_at};
use crate::sys::{FsError, fs};

/// The hand-written ebuilds of one package. Each item is a path, and a version without its revision.
type HandWritten = [(String, Version)];

impl Update {
    pub(super) fn keep_the_authors_part_of_packages(&mut self) -> Result<(), FsError> {
        let mut hand_written = BTreeMap::<_, Vec<_>>::new();
        for path in &self.foreign {
            if let Some((package, version)) = ebuild_at(path) {
                let ebuild = (path.clone(), version.with_revision(0));
                hand_written.entry(package).or_default().push(ebuild);
            }
        }
        for path in BTreeSet::from_iter(self.old.keys().chain(self.new.keys()).cloned()) {
            let Some((package, file)) = in_package(&path) else {
                continue;
            };
            let theirs = hand_written.get(&package).map_or(&[][..], Vec::as_slice);
            match file {
                "Manifest" => self.share_manifest(&path, &package, theirs),
                "metadata.xml" => self.share_metadata(&path, &package, theirs),
                _ if self.is_the_authors(&path) => self.borrow(&path, theirs),
                _ if !self.new.contains_key(&path) && self.names(theirs, &package, file)? => {
                    self.leave(&path);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_the_authors(&self, path: &str) -> bool {
        let ledger = &self.old_ledger;
        self.old.contains_key(path) && (!ledger.has_path(path) || ledger.is_shared(path))
    }

    /// Leaves the file as it is, and treats it as the author's file from now on.
    fn leave(&mut self, path: &str) {
        self.new.insert(path.to_owned(), self.old[path].clone());
        self.new_ledger.forget(path);
        self.shares.insert(path.to_owned(), Share::Nothing);
    }

    /// Handles an author's file that the spec also generates. If the spec has an exact copy of the author's patch, the
    /// patch stays the author's, so that it survives the removal of the spec. Different contents are a conflict.
    fn borrow(&mut self, path: &str, theirs: &HandWritten) {
        let is_ebuild = ebuild_at(path).is_some();
        if self.old.get(path) == self.new.get(path) {
            if !is_ebuild && !theirs.is_empty() {
                self.leave(path);
            }
        } else if is_ebuild {
            self.conflicts.push(format!(
                "{path}: the spec generates this version too. Remove your ebuild, or change `live` or `revision` in the spec"
            ));
        } else {
            self.conflicts.push(format!(
                "{path}: the spec has a different file with this name. Rename the spec's file, or remove yours"
            ));
        }
    }

    /// Checks whether one of the ebuilds names this file below `files/`, or names a folder that contains the file.
    fn names(
        &self,
        ebuilds: &HandWritten,
        package: &PackageName,
        file: &str,
    ) -> Result<bool, FsError> {
        let Some(top) = file
            .strip_prefix("files/")
            .and_then(|it| it.split('/').next())
        else {
            return Ok(false);
        };
        for (path, version) in ebuilds {
            let text = String::from_utf8_lossy(&fs::read(&self.folder.join(path), MAX_FILE)?)
                .replace('"', "")
                .replace("${P}", "${PN}-${PV}")
                .replace("${PN}", package.name())
                .replace("${PV}", &version.to_string());
            // A name that bash computes could mean any file.
            let may_be_it = |rest: &str| {
                let word = rest.split_whitespace().next().unwrap_or_default();
                word.contains(['$', '*', '{']) || !word.contains('/')
            };
            if text.contains(top) || text.split("FILESDIR").skip(1).any(may_be_it) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn share_metadata(&mut self, path: &str, package: &PackageName, theirs: &HandWritten) {
        let generated = self.new.get(path).cloned();
        let is_in_use = generated.is_some() || !theirs.is_empty();
        if !self.is_the_authors(path) {
            if generated.is_none() && is_in_use {
                self.leave(path);
            }
            return;
        }
        if !is_in_use {
            self.conflicts.push(format!(
                "{path}: no ebuild of {package} would be left. Remove this file first, or move it with the package"
            ));
            return;
        }
        // nvoverlay wrote this file, and only the list of generated files was lost.
        if theirs.is_empty() && self.old.get(path) == generated.as_ref() {
            return;
        }
        let has_spec = generated.is_some();
        let share = MetadataShare { generated };
        match share.over(&self.old[path]) {
            Ok(whole) => {
                if has_spec {
                    let added = shared_metadata::blocks(&whole);
                    self.new_ledger.share(path, added.iter());
                }
                self.new.insert(path.to_owned(), whole);
                self.shares.insert(path.to_owned(), Share::Metadata(share));
            }
            Err(why) => {
                self.conflicts
                    .push(format!("{path}: this file cannot be read: {why}"));
                self.leave(path);
            }
        }
    }

    /// Merges nvoverlay's Manifest lines with the author's. Only bash can work out the distfiles of a hand-written
    /// ebuild, so the author's lines stay until the last hand-written ebuild is removed.
    fn share_manifest(&mut self, path: &str, package: &PackageName, theirs: &HandWritten) {
        let is_lost_ledger =
            !self.old_ledger.has_path(path) && self.old.get(path) == self.new.get(path);
        if theirs.is_empty() && (!self.is_the_authors(path) || is_lost_ledger) {
            return;
        }
        let wanted = shared_manifest::lines(&self.new.remove(path).unwrap_or_default());
        let on_disk = self.old.get(path).cloned().unwrap_or_default();
        let (ours, authors) = self.divide(path, &on_disk, &wanted);
        let is_given_back = self.loses_a_release_that_stays(package, theirs, &authors);
        let is_replaced = |line: &String| wanted.iter().any(|it| distfile(it) == distfile(line));

        let mut unwanted = ours;
        unwanted.retain(|line| !is_given_back || is_replaced(line));
        let mut added = wanted.clone();
        for line in authors {
            let conflict = wanted
                .iter()
                .find_map(|it| shared_manifest::conflict(&line, it));
            if theirs.is_empty() || conflict.is_some() {
                unwanted.insert(line);
            } else {
                added.retain(|it| distfile(it) != distfile(&line));
            }
            self.conflicts.extend(conflict.map(|conflict| {
                format!("{path}: {conflict}. Find out why the file differs, and remove your line if it is wrong")
            }));
        }

        if !wanted.is_empty() {
            self.new_ledger.share(path, added.iter());
        }
        let share = ManifestShare { wanted, unwanted };
        self.new
            .extend(share.over(&on_disk).map(|whole| (path.to_owned(), whole)));
        self.shares.insert(path.to_owned(), Share::Manifest(share));
    }

    /// Splits a Manifest into the lines that nvoverlay wrote and the lines that the author wrote, in that order.
    fn divide(
        &self,
        path: &str,
        file: &[u8],
        wanted: &[String],
    ) -> (BTreeSet<String>, BTreeSet<String>) {
        let ledger = &self.old_ledger;
        let is_all_ours = ledger.vouches_for(path, file);
        let was_all_ours = !self.is_the_authors(path);
        shared_manifest::lines(file).into_iter().partition(|line| {
            is_all_ours
                || ledger.vouches_for_part(path, line)
                || was_all_ours && wanted.contains(line)
        })
    }

    /// Checks whether a generated ebuild is removed while a hand-written ebuild of the same release still needs its
    /// Manifest lines. A person who copies a generated ebuild adds no lines, because nvoverlay's lines are already
    /// there.
    fn loses_a_release_that_stays(
        &self,
        package: &PackageName,
        theirs: &HandWritten,
        authors_lines: &BTreeSet<String>,
    ) -> bool {
        let gone = self.old.keys().filter(|path| !self.new.contains_key(*path));
        let gone = gone.filter_map(|path| ebuild_at(path).filter(|(name, _)| name == package));
        gone.map(|(_, version)| version.with_revision(0))
            .any(|release| {
                let mut names = authors_lines.iter().filter_map(|line| distfile(line));
                theirs.iter().any(|(_, version)| *version == release)
                    && !names.any(|name| name.contains(&release.to_string()))
            })
    }
}

/// Returns the package whose folder has the file, and the file's path from that folder.
fn in_package(path: &str) -> Option<(PackageName, &str)> {
    let (end, _) = path.match_indices('/').nth(1)?;
    let file = &path[end + 1..];
    let is_known = ["Manifest", "metadata.xml"].contains(&file)
        || file.starts_with("files/")
        || file.ends_with(".ebuild");
    Some((path[..end].parse().ok().filter(|_| is_known)?, file))
}
