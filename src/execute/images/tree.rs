//! Unpacks the ::gentoo repository from a container image into a folder on this machine.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::folder::ImageFolder;
use super::obtain::Source;
use crate::execute::choice::Image;
use crate::execute::error::HostError;
use crate::execute::work_dir::{Remover, WorkDir};
use crate::sys::{At, FileLock, fs};

/// Portage's usual location for ::gentoo. Gentoo's image of the repository uses the same location.
pub const TREE: &str = "/var/db/repos/gentoo";
const FILES_PER_LINE: usize = 20_000;
const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];

/// Returns the folder with the ::gentoo repository from this image, and unpacks it if necessary. The files keep the
/// times that they have in the image.
pub fn unpacked(
    source: &Source<'_>,
    image: &Image,
    folder: &ImageFolder,
) -> Result<PathBuf, HostError> {
    let tree = folder.path().join("gentoo");
    let _maker = FileLock::wait(&folder.path().join("maker"))?;
    if tree.is_dir() {
        return Ok(tree);
    }
    let name = source.name;
    (source.say)(format!("unpacking ::gentoo from {name}"));
    let remover = Remover {
        engine: source.oci.0,
        image: &image.id,
    };
    let work = WorkDir::new(&source.setup.cache, remover)?;
    let archive = work.path().join("image.tar");
    let exported = source
        .oci
        .export(&image.id, TREE, &work.container(), &archive);
    exported.map_err(|error| HostError::plain(format!("cannot unpack {name}: {error}")))?;
    let inside = Path::new(TREE.trim_start_matches('/'));
    extract(&archive, inside, work.path(), source.say).at(&archive)?;

    let draft = work.path().join(inside);
    if draft.is_symlink() || !draft.join("profiles/repo_name").is_file() {
        return Err(HostError::new(
            format!("{name} has no ebuild repository in {TREE}"),
            "Name another image with --tree-image, or give --tree a copy of ::gentoo.",
        ));
    }
    // Once the folder has its final name, it must be complete, even after a power cut.
    rustix::fs::syncfs(File::open(&draft).at(&draft)?).at(&draft)?;
    std::fs::rename(&draft, &tree).at(&tree)?;
    Ok(tree)
}

fn extract(archive: &Path, only: &Path, into: &Path, say: &dyn Fn(String)) -> io::Result<()> {
    let file = File::open(archive)?;
    let size = file.metadata()?.len();
    let mut archive = tar::Archive::new(BufReader::new(file));
    for (number, entry) in (1..).zip(archive.entries()?) {
        let mut entry = entry?;
        if entry.path()?.starts_with(only) {
            entry.unpack_in(into)?;
        }
        if number % FILES_PER_LINE == 0 {
            say(format!("  {}%", entry.raw_file_position() * 100 / size));
        }
    }
    Ok(())
}

/// Returns the time at which this copy of ::gentoo was published. Gentoo's rsync mirrors, snapshots and git mirror
/// record that time, but the developers' git repository does not.
pub fn published(tree: &Path) -> Option<SystemTime> {
    parse_timestamp(&fs::read_text(&tree.join("metadata/timestamp.chk"), 1).ok()?)
}

/// Reads Portage's `TIMESTAMP_FORMAT`, which is always in English and in UTC.
fn parse_timestamp(text: &str) -> Option<SystemTime> {
    let [_, day, month, year, time, _] = Vec::from_iter(text.split_whitespace())[..] else {
        return None;
    };
    let month = MONTHS.iter().position(|name| *name == month)? + 1;
    humantime::parse_rfc3339(&format!("{year}-{month:02}-{day}T{time}Z")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_is_read_as_portage_writes_it() {
        let billennium = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
        for (text, time) in [
            ("Sun, 09 Sep 2001 01:46:40 +0000\n", Some(billennium)),
            ("Sun, 39 Sep 2001 01:46:40 +0000\n", None),
            ("", None),
        ] {
            assert_eq!(parse_timestamp(text), time, "{text}");
        }
    }
}
