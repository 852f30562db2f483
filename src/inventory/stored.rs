//! An `Inventory` on disk. For a CUDA toolkit it takes megabytes, so a result only points to the file, which is read
//! when it is needed.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;

use super::{Inventory, Records};
use crate::sys::{FsError, fs};

/// The name of the file, which is stored beside a cell's logs.
pub const INVENTORY: &str = "inventory.json.zst";
/// The limit on the file's size, in MiB.
const MAX_SIZE: u64 = 256;

/// A handle to a stored `Inventory`, which all copies of a result share. The default value points to no file.
#[derive(Debug, Clone, Default)]
pub struct Stored(Arc<Parts>);

#[derive(Debug, Default)]
struct Parts {
    path: PathBuf,
    whole: OnceLock<Option<Inventory>>,
    records: OnceLock<Option<Records>>,
}

impl Stored {
    pub fn in_folder(folder: &Path) -> Self {
        Self(Arc::new(Parts {
            path: folder.join(INVENTORY),
            ..Parts::default()
        }))
    }

    pub fn write(folder: &Path, json: &[u8]) -> Result<(), FsError> {
        fs::replace_with(&folder.join(INVENTORY), folder, |file| {
            zstd::stream::copy_encode(json, file, 0)
        })
    }

    /// Returns `None` if the file is missing or damaged.
    pub fn get(&self) -> Option<&Inventory> {
        self.0.whole.get_or_init(|| self.read()).as_ref()
    }

    /// Returns only the records, and keeps no symbols in memory. That matters because the search for file collisions
    /// reads the records of every package.
    pub fn records(&self) -> Option<&Records> {
        match self.0.whole.get() {
            Some(whole) => whole.as_ref().map(|it| &it.records),
            None => self.0.records.get_or_init(|| self.read()).as_ref(),
        }
    }

    fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let json = zstd::Decoder::new(fs::open(&self.0.path, MAX_SIZE).ok()?).ok()?;
        serde_json::from_reader(BufReader::new(json)).ok()
    }
}

#[cfg(test)]
impl From<Inventory> for Stored {
    fn from(inventory: Inventory) -> Self {
        Self(Arc::new(Parts {
            whole: Some(inventory).into(),
            ..Parts::default()
        }))
    }
}
