//! The ebuilds that the author of an adopted overlay wrote.

use std::io::ErrorKind;
use std::path::Path;

use super::Ledger;
use super::update::MAX_FILE;
use crate::gentoo::{PackageName, Version};
use crate::sys::{At, FsError, fs};

/// Returns the package and the version, with its revision, if the path from the overlay's root is that of an ebuild.
pub fn ebuild_at(path: &str) -> Option<(PackageName, Version)> {
    let (folder, file) = path.strip_suffix(".ebuild")?.rsplit_once('/')?;
    let package: PackageName = folder.parse().ok()?;
    let version = file.strip_prefix(package.name())?.strip_prefix('-')?;
    Some((package, version.parse().ok()?))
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
    let ledger = fs::optional(fs::read_text(&root.join(Ledger::FILE), MAX_FILE))?;
    let ledger = Ledger::parse(&ledger.unwrap_or_default());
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
