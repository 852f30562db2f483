//! The place where a project keeps its overlay, and the files that are there.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::sys::{At, FsError, fs};

/// The folders in the root of an adopted overlay that Portage does not read as part of the overlay.
const NOT_OF_THE_OVERLAY: [&str; 4] = ["distfiles", "packages", "specs", "templates"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// The overlay is in `overlay/`.
    Own,
    /// The overlay is the project's root, where generated files lie among the author's files.
    Adopted,
}

impl Location {
    /// Returns the overlay's folder, relative to the project's root.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Own => "overlay",
            Self::Adopted => "",
        }
    }

    pub fn below(self, root: &Path) -> PathBuf {
        match self {
            Self::Own => root.join(self.folder()),
            Self::Adopted => root.to_owned(),
        }
    }

    /// Turns a path from the overlay's root into a path from the project's root.
    pub fn path(self, file: &str) -> String {
        match self {
            Self::Own => format!("{}/{file}", self.folder()),
            Self::Adopted => file.to_owned(),
        }
    }

    /// Lists the overlay's files. In `overlay/`, any link is an error. In an adopted overlay, a link is an error
    /// only if `is_written` says that a write would go through it.
    pub(super) fn files(
        self,
        root: &Path,
        is_written: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, FsError> {
        if self == Self::Own {
            return fs::files_below(&self.below(root));
        }
        let inside = root.canonicalize().at(root)?;
        let mut files = Vec::new();
        let walk = walkdir::WalkDir::new(root)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() > 1 || is_of_the_overlay(entry.path()))
        {
            let entry = entry.at(root)?;
            let Some(path) = entry.path().strip_prefix(root).ok().and_then(Path::to_str) else {
                continue;
            };
            if entry.path_is_symlink() && is_written(path) {
                return Err(fs::not_plain(entry.path()));
            }
            let target = entry.path().canonicalize();
            if target.is_ok_and(|target| target.starts_with(&inside) && target.is_file()) {
                files.push(path.to_owned());
            }
        }
        Ok(files)
    }
}

pub(super) fn is_of_the_overlay(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let holds_results = entry.join("results.json").exists();
    !name.starts_with('.') && !NOT_OF_THE_OVERLAY.contains(&&*name) && !holds_results
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Own => "overlay/",
            Self::Adopted => "the overlay",
        })
    }
}
