//! Copies a large file as a hard link, so that a log which many cells and nights have is stored once.
//!
//! A hard link cannot cross file systems. So the cache records where the copies are, and a new copy becomes a link to
//! any of them that has the same bytes. Code that appends to a copy must call `unshare` first.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::entry::{Cache, Kind};
use crate::execute::error::HostError;
use crate::gentoo::Digest;
use crate::sys::{At, FsError, fs};

/// A file with fewer bytes than this is simply copied, because a link would save too little.
const LARGE: u64 = 64 << 10;
const PLACES: &str = "places.json";

impl Cache<'_> {
    pub fn copy(self, from: &Path, to: &Path) -> Result<(), FsError> {
        let size = from.metadata().at(from)?.len();
        // Writing over the old file would also change every file that is linked to it.
        remove(to)?;
        if size < LARGE || self.link_or_copy(from, to, size).is_err() {
            remove(to)?;
            std::fs::copy(from, to).at(to)?;
        }
        Ok(())
    }

    fn link_or_copy(self, from: &Path, to: &Path, size: u64) -> Result<(), HostError> {
        let key = Digest::sha256(format!("copies of {:?} {size}", from.file_name()));
        let entry = self.open(Kind::Result, &key)?;
        let _lock = entry.lock_for_making(|| {})?;
        let note = entry.data().join(PLACES);
        let mut places: Vec<PathBuf> = fs::read_json(&note).unwrap_or_default();
        places.retain(|place| place.exists());

        let files = places.iter().map(PathBuf::as_path).chain([from]);
        let mut is_linked = false;
        for file in files.unique_by(|file| identity(file).ok()) {
            // The new link is compared instead of the original file, because another run may replace that file at any
            // time.
            is_linked = std::fs::hard_link(file, to).is_ok() && is_same(from, to).unwrap_or(false);
            if is_linked {
                break;
            }
            remove(to)?;
        }
        if !is_linked {
            std::fs::copy(from, to).at(to)?;
        }
        places.push(std::path::absolute(to).at(to)?);
        fs::write_json(&note, &Vec::from_iter(places.iter().unique()))?;
        Ok(entry.seal_unsynced(fs::size_below(&entry.data()))?)
    }
}

/// Replaces a hard-linked file with a separate copy. Any other file stays as it is.
pub fn unshare(path: &Path) -> Result<(), FsError> {
    if !path.metadata().is_ok_and(|it| it.nlink() > 1) {
        return Ok(());
    }
    let mut shared = File::open(path).at(path)?;
    fs::replace_with(path, path.parent().unwrap_or(path), |own| {
        io::copy(&mut shared, own).map(drop)
    })
}

fn remove(file: &Path) -> Result<(), FsError> {
    fs::optional(std::fs::remove_file(file).at(file)).map(drop)
}

fn identity(file: &Path) -> io::Result<(u64, u64)> {
    file.metadata().map(|it| (it.dev(), it.ino()))
}

fn is_same(one: &Path, other: &Path) -> io::Result<bool> {
    if identity(one)? == identity(other)? {
        return Ok(true);
    }
    let mut one = BufReader::with_capacity(LARGE as usize, File::open(one)?);
    let mut other = File::open(other)?;
    let mut theirs = Vec::new();
    loop {
        let ours = one.fill_buf()?;
        if ours.is_empty() {
            return Ok(other.read(&mut [0])? == 0);
        }
        theirs.resize(ours.len(), 0);
        other.read_exact(&mut theirs)?;
        if ours != theirs {
            return Ok(false);
        }
        one.consume(theirs.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execute::transcript::Transcript;

    #[test]
    fn no_write_to_one_copy_reaches_another() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path());
        let log = |name: &str| Transcript::at(&folder.path().join(name), "build");
        let text = |name: &str| std::fs::read_to_string(log(name).log).unwrap();
        // The two logs have the same name and size, and differ only at their ends.
        for name in ["a", "b"] {
            let line = "x".repeat(3 * LARGE as usize) + name;
            log(name).remark(&line).unwrap();
        }
        let (a, b) = (text("a"), text("b"));
        for copy in ["appended", "replaced"] {
            log("a").copy_to(&log(copy), cache).unwrap();
        }
        assert_eq!(log("a").log.metadata().unwrap().nlink(), 3);

        log("appended").remark("more").unwrap();
        log("b").copy_to(&log("replaced"), cache).unwrap();
        assert!(text("a") == a && text("replaced") == b);
        assert!(text("appended") == a + "nvoverlay: more\n");
    }
}
