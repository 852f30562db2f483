//! The ebuilds that the author of an adopted overlay wrote.

use std::io::ErrorKind;
use std::path::Path;

use super::Ledger;
use super::location::is_of_the_overlay;
use crate::gentoo::{PackageName, Version, ebuild_at};
use crate::sys::{At, FsError};

/// Lists the paths of the ebuilds that nvoverlay did not write in the adopted overlay at `root`.
pub fn hand_written_ebuilds(root: &Path) -> Result<Vec<String>, FsError> {
    let ledger = Ledger::load(root)?;
    let mut ebuilds = Vec::new();
    let walk = walkdir::WalkDir::new(root)
        .min_depth(1)
        .max_depth(3)
        .into_iter();
    for entry in walk.filter_entry(|it| it.depth() > 1 || is_of_the_overlay(it.path())) {
        let entry = entry.at(root)?;
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
        let path = path.filter(|it| it.ends_with(".ebuild") && !ledger.has_path(it));
        ebuilds.extend(path.map(str::to_owned));
    }
    Ok(ebuilds)
}

/// Returns `None` if no person has written an ebuild for this release in the adopted overlay at `root`.
pub fn highest_hand_written_revision(
    root: &Path,
    package: &PackageName,
    release: &Version,
) -> Result<Option<u32>, FsError> {
    let folder = root.join(package.as_str());
    let entries = match std::fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        entries => entries.at(&folder)?,
    };
    let ledger = Ledger::load(root)?;
    let mut highest = None;
    for entry in entries {
        let path = format!("{package}/{}", entry.at(&folder)?.file_name().display());
        if let Some((_, version)) = ebuild_at(&path)
            && version.with_revision(0) == *release
            && !ledger.has_path(&path)
        {
            highest = highest.max(Some(version.revision()));
        }
    }
    Ok(highest)
}
