//! An inventory on disk. A toolkit's takes megabytes, so results only point to it, and it is read when it is needed.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Inventory;
use crate::sys::{FsError, fs};

/// The file's name, beside a cell's logs.
pub const INVENTORY: &str = "inventory.json.zst";
/// The limit on the file's size, in MiB.
const MAX_SIZE: u64 = 256;

/// All copies of a result share one inventory. The default has none.
#[derive(Debug, Clone, Default)]
pub struct Stored(Arc<(PathBuf, OnceLock<Option<Inventory>>)>);

impl Stored {
    pub fn in_folder(folder: &Path) -> Self {
        Self(Arc::new((folder.join(INVENTORY), OnceLock::new())))
    }

    pub fn write(folder: &Path, json: &[u8]) -> Result<(), FsError> {
        fs::replace_with(&folder.join(INVENTORY), folder, |file| {
            zstd::stream::copy_encode(json, file, 0)
        })
    }

    /// Returns `None` if the file is missing or damaged.
    pub fn get(&self) -> Option<&Inventory> {
        let (path, inventory) = &*self.0;
        let read = || {
            let json = zstd::Decoder::new(fs::open(path, MAX_SIZE).ok()?).ok()?;
            serde_json::from_reader(BufReader::new(json)).ok()
        };
        inventory.get_or_init(read).as_ref()
    }
}

#[cfg(test)]
impl From<Inventory> for Stored {
    fn from(inventory: Inventory) -> Self {
        Self(Arc::new((PathBuf::new(), Some(inventory).into())))
    }
}
