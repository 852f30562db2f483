//! The files with which a project starts.

use std::path::Path;

use itertools::join;

use super::{ProjectError, adoption, built_in};
use crate::sys::{Files, fs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    WithPackages,
    Empty,
    /// Among the files of an overlay that exists, with no built-in package.
    Adopted,
}

/// Gives the files that it wrote. `shown` is `root` as the user typed it.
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
            "{} is an overlay already; join it with --adopt",
            shown.display()
        );
        return Err(ProjectError::BadArgument(advice));
    }
    write_new(root, &files)?;
    Ok(files)
}

/// Writes nothing if one of the files is there already with other contents.
pub(super) fn write_new(root: &Path, files: &Files) -> Result<(), ProjectError> {
    let mut taken = Vec::new();
    for (name, bytes) in files {
        let path = root.join(name);
        if path.symlink_metadata().is_ok() && !std::fs::read(&path).is_ok_and(|old| old == *bytes) {
            taken.push(path.display().to_string());
        }
    }
    if !taken.is_empty() {
        let message = format!("this would overwrite:\n  {}", join(taken, "\n  "));
        return Err(ProjectError::BadArgument(message));
    }
    fs::create_dir(root)?;
    for (name, bytes) in files {
        fs::replace(&root.join(name), root, bytes)?;
    }
    Ok(())
}
