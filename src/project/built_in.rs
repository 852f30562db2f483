//! The files that `init` writes into a new project.

use std::collections::BTreeMap;

use clap::ValueEnum;
use include_dir::{Dir, DirEntry, include_dir};

use crate::overlay::Ledger;
use crate::render::built_in_templates;
use crate::spec::SchemaOf;
use crate::sys::Files;

static SPECS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/specs");

pub const SETTINGS: &str = "specs/overlay.yaml";

/// The file in the project's root that has the digests of the built-in files, as of `init` or the last `upgrade`.
pub const RECORD: &str = ".built-in.sha256";

/// Returns the built-in files, by their paths from the project's root.
pub fn files() -> Files {
    let mut files = Files::from([(
        "metadata.xml".to_owned(),
        include_bytes!("../../metadata.xml").to_vec(),
    )]);
    let mut entries = Vec::from_iter(SPECS.entries());
    while let Some(entry) = entries.pop() {
        match entry {
            DirEntry::File(file) => drop(files.insert(
                format!("specs/{}", file.path().display()),
                file.contents().to_vec(),
            )),
            DirEntry::Dir(folder) => entries.extend(folder.entries()),
        }
    }
    let schemas = SchemaOf::value_variants().iter();
    files.extend(schemas.map(|schema| (schema.path(), schema.text().into_bytes())));
    files
}

/// Checks whether a built-in file belongs to the built-in packages. Every project has the other built-in files.
pub fn is_of_the_packages(path: &str) -> bool {
    path.strip_prefix("specs/")
        .is_some_and(|rest| rest.contains('/'))
}

/// Returns the built-in files and the built-in templates. A project has only the templates that its maintainer copied.
pub fn with_templates() -> Files {
    let templates =
        built_in_templates().map(|(name, text)| (format!("templates/{name}"), text.into()));
    files().into_iter().chain(templates).collect()
}

pub fn record() -> Vec<u8> {
    Ledger::of(&with_templates(), &BTreeMap::new())
        .to_string()
        .into_bytes()
}
