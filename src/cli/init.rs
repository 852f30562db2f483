//! `nvoverlay init`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::join;
use serde_json::json;

use super::{CommandError, CommandResult, Context, Exit};
use crate::bump::{adoption, built_in};
use crate::sys::{At, fs};

/// Start a project, with the built-in NVIDIA specs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay init my-overlay\n  nvoverlay init my-overlay --empty\n  nvoverlay init /var/db/repos/mine --adopt"
)]
pub struct Args {
    /// The folder to make it in
    dir: PathBuf,
    /// Leave out the built-in packages
    #[arg(long)]
    empty: bool,
    /// Join the overlay that is in the folder, with no built-in package
    #[arg(long)]
    adopt: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let root = context.root.join(&self.dir);
        let is_empty = self.empty || self.adopt;
        let mut files = built_in::files();
        files.retain(|path, _| !is_empty || !built_in::is_of_the_packages(path));
        files.insert(built_in::RECORD.to_owned(), built_in::record());
        if self.adopt {
            let usual = String::from_utf8_lossy(&files[built_in::SETTINGS]);
            let settings = adoption::settings(&root, &usual)?;
            files.insert(built_in::SETTINGS.to_owned(), settings.into_bytes());
            files.retain(|path, _| path != "metadata.xml" || !root.join(path).exists());
        } else if root.join("profiles/repo_name").exists() {
            return Err(Exit::Input.because(format!(
                "{} is an overlay already; join it with --adopt",
                self.dir.display()
            )));
        }
        write_new(&root, &files)?;
        let next = if is_empty { "new --help" } else { "generate" };
        let text = || {
            format!(
                "Started a project. Next: nvoverlay -C {} {next}",
                self.dir.display()
            )
        };
        context
            .console
            .result(&json!({ "files": Vec::from_iter(files.keys()) }), text)?;
        Ok(Exit::Fine)
    }
}

/// Writes nothing if one of the files is there already with other contents.
pub fn write_new(
    root: &Path,
    files: &BTreeMap<String, impl AsRef<[u8]>>,
) -> Result<(), CommandError> {
    let differs = |(path, bytes): &(&String, &_)| {
        let path = root.join(path);
        path.symlink_metadata().is_ok()
            && std::fs::read(path).ok().as_deref() != Some(AsRef::<[u8]>::as_ref(*bytes))
    };
    let taken: Vec<_> = files
        .iter()
        .filter(differs)
        .map(|(path, _)| root.join(path).display().to_string())
        .collect();
    if !taken.is_empty() {
        return Err(
            Exit::Input.because(format!("this would overwrite:\n  {}", join(taken, "\n  ")))
        );
    }
    std::fs::create_dir_all(root).at(root)?;
    Ok(files
        .iter()
        .try_for_each(|(path, bytes)| fs::replace(&root.join(path), root, bytes))?)
}
