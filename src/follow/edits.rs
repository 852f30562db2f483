//! Works out the edits to a hand-written package's folder that give the package the releases of a lock.

use std::collections::BTreeSet;

use super::copy::copy_of;
use crate::gentoo::{Manifest, Version};
use crate::lock::{Lock, Release};
use crate::overlay::ManifestShare;
use crate::spec::{Followed, Settings};
use crate::sys::{FileEdits, Files};

/// Returns the files to write and to remove. `overlay` has the package's folder as it is on disk. Patches are never
/// removed, because only bash knows which ebuilds use them.
pub fn edits(package: &Followed, lock: &Lock, overlay: &Files, settings: &Settings) -> FileEdits {
    let mut edits = FileEdits::new();
    let mut added = Manifest::default();
    let is_new = |it: &&Release| {
        let mut on_disk = package.released();
        !on_disk.any(|ebuild| ebuild.with_revision(0) == it.version)
    };
    for release in lock.releases.iter().filter(is_new) {
        let original = package.original_for(&release.version);
        let Some(original) = original.and_then(|it| overlay.get(&package.path(it))) else {
            continue;
        };
        edits.insert(package.path(&release.version), Some(copy_of(original)));
        for file in &release.files {
            let mut entry = file.entry();
            entry.digests.retain(|it, _| settings.hashes.contains(it));
            added.0.insert(file.name.clone(), entry);
        }
    }
    let is_dropped = |it: &&Version| lock.release(&it.with_revision(0)).is_none();
    let dropped = BTreeSet::from_iter(package.released().filter(is_dropped));
    edits.extend(dropped.iter().map(|it| (package.path(it), None)));

    let unused = unused_distfiles(package, &dropped, lock);
    if !unused.is_empty() || !added.0.is_empty() {
        let path = format!("{}/Manifest", package.file.name);
        let old = overlay.get(&path).map_or(&[][..], Vec::as_slice);
        edits.insert(
            path,
            ManifestShare::replacing(old, &unused, &added).over(old),
        );
    }
    edits
}

/// Lists the distfiles that only the dropped ebuilds use. The list is empty if Portage has not described one of the
/// remaining ebuilds, because that ebuild might need any of the files.
fn unused_distfiles<'a>(
    package: &'a Followed,
    dropped: &BTreeSet<&Version>,
    lock: &Lock,
) -> BTreeSet<&'a str> {
    let of_dropped = dropped.iter().filter_map(|it| package.distfiles.get(it));
    let mut unused = BTreeSet::from_iter(of_dropped.flatten().map(String::as_str));
    for version in package.ebuilds.iter().filter(|it| !dropped.contains(it)) {
        let used = package.distfiles.get(version);
        unused.retain(|name| used.is_some_and(|used| !used.contains(*name)));
    }
    unused.retain(|name| lock.files().all(|file| file.name.as_str() != *name));
    unused
}
