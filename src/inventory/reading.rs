//! Makes an `Inventory` from Portage's records and from a folder with the installed files.

use std::fs::File;
use std::path::Path;

use super::{Binary, Inventory, Records, python};
use crate::sys::{At, FsError};

impl Inventory {
    /// Reads the files below `root`. That folder needs only the ELF files and Python's metadata, at their installed
    /// paths.
    pub fn read(records: Records, root: &Path) -> Result<Self, FsError> {
        let mut inventory = Self {
            records,
            ..Self::default()
        };
        let entries = walkdir::WalkDir::new(root).into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let copy = entry.path();
            let path = format!("/{}", copy.strip_prefix(root).unwrap_or(copy).display());
            if path.ends_with(".dist-info/METADATA") {
                let metadata = std::fs::read(copy).at(copy)?;
                for it in python::requirements(&path, &String::from_utf8_lossy(&metadata)) {
                    let is_met = python::is_met(&it, &inventory.records.distributions);
                    inventory.requirements.insert(it.to_string(), is_met);
                }
            } else if let Ok(binary) = Binary::read(&File::open(copy).at(copy)?, &path) {
                inventory.binaries.insert(path, binary);
            }
        }
        Ok(inventory)
    }
}
