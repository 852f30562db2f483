//! `nvoverlay init`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use include_dir::{Dir, DirEntry, include_dir};
use serde_json::json;

use super::{Context, Exit, Failure, Outcome};
use crate::spec::SchemaOf;
use crate::sys::{At, fs};
use crate::text_type::join;

static SPECS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/specs");

/// Start a project, with the built-in NVIDIA specs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  nvoverlay init my-overlay\n  nvoverlay init my-overlay --empty"
)]
pub struct Args {
    /// The folder to make it in
    dir: PathBuf,
    /// Leave out the built-in packages
    #[arg(long)]
    empty: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let mut files = BTreeMap::from([(
            "metadata.xml".to_owned(),
            include_bytes!("../../metadata.xml").to_vec(),
        )]);
        let mut entries = Vec::from_iter(SPECS.entries());
        while let Some(entry) = entries.pop() {
            match entry {
                DirEntry::File(file) => {
                    drop(files.insert(
                        format!("specs/{}", file.path().display()),
                        file.contents().to_vec(),
                    ));
                }
                DirEntry::Dir(folder) if !self.empty => entries.extend(folder.entries()),
                DirEntry::Dir(_) => {}
            }
        }
        files.extend(
            SchemaOf::value_variants()
                .iter()
                .map(|schema| (schema.path(), schema.text().into_bytes())),
        );

        let root = context.root.join(&self.dir);
        write_new(&root, &files)?;
        let next = if self.empty { "new --help" } else { "generate" };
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
pub fn write_new(root: &Path, files: &BTreeMap<String, impl AsRef<[u8]>>) -> Result<(), Failure> {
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
