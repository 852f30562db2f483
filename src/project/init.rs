//! Writes the first files of a new project.

use std::path::Path;

use itertools::join;

use super::{ProjectError, adoption, built_in};
use crate::sys::{Files, fs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    WithPackages,
    Empty,
    /// The project starts inside an existing overlay, and gets no built-in package.
    Adopted,
}

/// Starts a project, and returns the files that were written. `shown` is `root` as the user typed it.
pub fn start_project(root: &Path, shown: &Path, start: Start) -> Result<Files, ProjectError> {
    let mut files = built_in::files();
    if start != Start::WithPackages {
        files.retain(|path, _| !built_in::is_of_the_packages(path));
    }
    files.insert(built_in::RECORD.to_owned(), built_in::record());
    if start == Start::Adopted {
        let usual = String::from_utf8_lossy(&files[built_in::SETTINGS]);
        let settings = adoption::settings(root, &usual)?;
        files.insert(built_in::SETTINGS.to_owned(), settings.into_bytes());
        if root.join("metadata.xml").exists() {
            files.remove("metadata.xml");
        }
    } else if root.join("profiles/repo_name").exists() {
        let advice = format!(
            "{} is an overlay already; use --adopt to start a project inside it",
            shown.display()
        );
        return Err(ProjectError::BadArgument(advice));
    }
    write_new(root, &files)?;
    Ok(files)
}

/// Writes the files. Writes nothing if any of them already exists with different contents.
pub(super) fn write_new(root: &Path, files: &Files) -> Result<(), ProjectError> {
    let mut taken = Vec::new();
    for (name, bytes) in files {
        let path = root.join(name);
        if path.symlink_metadata().is_ok() && !std::fs::read(&path).is_ok_and(|old| old == *bytes) {
            taken.push(path.display().to_string());
        }
    }
    if !taken.is_empty() {
        let message = format!(
            "these files already exist, and this command would overwrite them:\n  {}",
            join(taken, "\n  ")
        );
        return Err(ProjectError::BadArgument(message));
    }
    fs::create_dir(root)?;
    for (name, bytes) in files {
        fs::replace(&root.join(name), root, bytes)?;
    }
    Ok(())
}
