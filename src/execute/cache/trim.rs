//! Keeps the cache within its size limit, by removing the least recently used entries.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clap::ValueEnum;

use super::entry::{Kind, RECORD, USERS, data_of};
use crate::execute::setup::EngineKind;
use crate::sys::FileLock;

/// An entry that no run has used for this long is removed, even if the cache has room.
const UNUSED: Duration = Duration::from_secs(30 * 86_400);

pub struct CacheLimit<'a> {
    pub bytes: u64,
    /// Entries whose names start with this prefix are always removed.
    pub spent: Option<&'a str>,
}

struct Found {
    kind: Kind,
    path: PathBuf,
    /// The entry's record, or `None` if the entry is still being made or was never finished.
    record: Option<Record>,
}

#[derive(Clone, Copy)]
struct Record {
    bytes: u64,
    used: SystemTime,
}

/// The value of keeping an entry. A layer is quick to make again from its binary packages, but the binary package of a
/// compiler takes an hour.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Nothing,
    Little,
    Much,
}

/// Removes entries until the cache is within the limit. Open entries stay, even above the limit. `remove` must remove a
/// folder, whoever owns its files.
pub fn trim(cache: &Path, limit: &CacheLimit<'_>, remove: &dyn Fn(&Path)) {
    let layers = EngineKind::value_variants()
        .iter()
        .copied()
        .map(Kind::Layer);
    let kinds = layers.chain([Kind::Package, Kind::Resolution, Kind::Result]);
    let mut entries = Vec::from_iter(kinds.flat_map(|kind| entries(cache, kind)));
    entries.sort_by_key(|entry| (entry.worth(limit), entry.last_used()));

    let mut total: u64 = entries.iter().map(Found::bytes).sum();
    for entry in entries {
        if (total > limit.bytes || entry.worth(limit) == Worth::Nothing) && entry.remove(remove) {
            total -= entry.bytes();
        }
    }
}

fn entries(cache: &Path, kind: Kind) -> impl Iterator<Item = Found> {
    let folders = std::fs::read_dir(kind.folder(cache)).into_iter().flatten();
    folders.flatten().map(move |folder| Found {
        kind,
        record: record(&folder.path()),
        path: folder.path(),
    })
}

fn record(entry: &Path) -> Option<Record> {
    let path = entry.join(RECORD);
    Some(Record {
        bytes: std::fs::read_to_string(&path).ok()?.parse().ok()?,
        used: path.metadata().ok()?.modified().ok()?,
    })
}

impl Found {
    fn bytes(&self) -> u64 {
        self.record.map_or(0, |record| record.bytes)
    }

    fn last_used(&self) -> Option<SystemTime> {
        self.record.map(|record| record.used)
    }

    fn worth(&self, limit: &CacheLimit<'_>) -> Worth {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let is_spent = limit.spent.is_some_and(|start| name.starts_with(start));
        let is_old = |used: SystemTime| used.elapsed().is_ok_and(|age| age > UNUSED);
        match self.kind {
            _ if is_spent || self.last_used().is_none_or(is_old) => Worth::Nothing,
            Kind::Layer(_) => Worth::Little,
            Kind::Package | Kind::Resolution | Kind::Result => Worth::Much,
        }
    }

    /// Removes the entry. Returns false, and removes nothing, if the entry is open or was used after it was listed.
    fn remove(&self, remove: &dyn Fn(&Path)) -> bool {
        let users = self.path.join(USERS);
        let Ok(Some(lock)) = FileLock::try_new(&users) else {
            return false;
        };
        let last_used = record(&self.path).map(|record| record.used);
        if !lock.is_on(&users) || last_used != self.last_used() {
            return false;
        }

        let _ = std::fs::remove_file(self.path.join(RECORD));
        if let Kind::Layer(engine) = self.kind {
            engine.engine().remove_layer(&data_of(&self.path));
        }
        // The lock file is removed last, because a run that finds it missing makes a new one and starts to use the
        // folder.
        let contents = std::fs::read_dir(&self.path).into_iter().flatten();
        for path in contents.flatten().map(|it| it.path()) {
            if path != users && std::fs::remove_file(&path).is_err() {
                remove(&path);
            }
        }
        let _ = std::fs::remove_file(users).and_then(|()| std::fs::remove_dir(&self.path));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYER: Kind = Kind::Layer(EngineKind::Bubblewrap);

    /// Makes entries of 10 bytes, each with its age in days, and trims the cache. Returns the names that are left.
    fn left_after(entries: &[(Kind, &str, Option<u64>)], limit: &CacheLimit<'_>) -> String {
        let cache = tempfile::tempdir().unwrap();
        let mut open = Vec::new();
        let path = |kind: Kind, name: &str| kind.folder(cache.path()).join(name);
        for (kind, name, days) in entries {
            let path = path(*kind, name);
            std::fs::create_dir_all(data_of(&path)).unwrap();
            if let Some(days) = days {
                std::fs::write(path.join(RECORD), "10").unwrap();
                let used = SystemTime::now() - Duration::from_secs(days * 86_400);
                let record = std::fs::File::open(path.join(RECORD)).unwrap();
                record.set_modified(used).unwrap();
            }
            if name.contains("open") {
                open.push(FileLock::share(&path.join(USERS)).unwrap());
            }
        }
        trim(cache.path(), limit, &|path| {
            std::fs::remove_dir_all(path).unwrap();
        });
        let left = entries.iter().filter(|it| path(it.0, it.1).exists());
        itertools::join(left.map(|it| it.1), " ")
    }

    #[test]
    fn the_least_recently_used_go_and_layers_first() {
        let entries = [
            (LAYER, "new", Some(1)),
            (LAYER, "old", Some(3)),
            (Kind::Package, "compiler", Some(9)),
            (Kind::Result, "result", Some(2)),
        ];
        for (bytes, left) in [
            (40, "new old compiler result"),
            (39, "new compiler result"),
            (20, "compiler result"),
            (10, "result"),
            (0, ""),
        ] {
            assert_eq!(
                left_after(&entries, &CacheLimit { bytes, spent: None }),
                left
            );
        }
    }

    #[test]
    fn what_is_open_stays_and_what_is_of_no_use_goes() {
        let entries = [
            (LAYER, "open", Some(40)),
            (LAYER, "open-unfinished", None),
            (LAYER, "unfinished", None),
            (LAYER, "clean-1", Some(0)),
            (Kind::Package, "forgotten", Some(31)),
            (Kind::Package, "kept", Some(29)),
        ];
        let limit = CacheLimit {
            bytes: 100,
            spent: Some("clean-"),
        };
        assert_eq!(left_after(&entries, &limit), "open open-unfinished kept");
    }
}
