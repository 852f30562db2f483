//! Gets distfiles. A file is reused from DISTDIR, or is downloaded there. A download can resume, and is hashed as it
//! arrives.

use std::fs::File;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::archive::TextMember;
use super::hashes::Hashes;
use super::transfer::Transfer;
use super::wanted::{DownloadMeter, Purpose, Supply, Wanted};
use super::{Client, FetchError, archive};
use crate::gentoo::DistEntry;
use crate::sys::secrets::hide_credentials;
use crate::sys::{At, FileLock, fs};

const PARALLEL_DOWNLOADS: usize = 4;
const PARALLEL_HEADS: usize = 16;

pub struct Downloader<'a> {
    pub client: &'a Client,
    pub distdir: PathBuf,
    pub progress: &'a dyn DownloadMeter,
}

pub struct Fetched {
    pub entry: DistEntry,
    /// True if the file was already in DISTDIR.
    pub reused: bool,
    /// The folder that the archive unpacks into, if the archive was inspected.
    pub folder: Option<String>,
}

pub fn in_parallel<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.min(items.len()))
        .build();
    pool.expect("threads can be started")
        .install(|| items.par_iter().with_max_len(1).map(&work).collect())
}

impl Wanted<'_> {
    pub(super) fn hashes(&self) -> Hashes {
        let known = self
            .expected
            .iter()
            .flat_map(|expected| expected.digests.keys());
        // One known digest is enough for the check, so compute an extra one only if no wanted digest is known.
        let check = known
            .clone()
            .next()
            .filter(|_| !known.clone().any(|kind| self.hashes.contains(kind)));
        Hashes::new(&self.hashes.iter().chain(check).copied().collect())
    }

    fn check(&self, found: &DistEntry) -> Result<(), FetchError> {
        match self
            .expected
            .as_ref()
            .and_then(|expected| expected.conflict(found))
        {
            Some(conflict) => Err(FetchError::Mismatch {
                name: self.name.clone(),
                url: hide_credentials(self.url),
                conflict,
            }),
            None => Ok(()),
        }
    }

    /// Accepts the file at `path` if it is the wanted file. `entry` has the size and the digests of the file at `path`.
    fn accept(&self, entry: DistEntry, path: &Path) -> Result<Fetched, FetchError> {
        self.check(&entry)?;
        let is_inspected = self.purpose == Purpose::LockUnattested;
        let inspected = is_inspected
            .then(|| archive::inspect(self.name, path))
            .transpose();
        Ok(Fetched {
            entry,
            reused: false,
            folder: inspected.map_err(|error| self.broken(&error))?.flatten(),
        })
    }

    fn broken(&self, error: &std::io::Error) -> FetchError {
        FetchError::Broken {
            name: self.name.clone(),
            url: hide_credentials(self.url),
            cause: error.to_string().escape_debug().to_string(),
        }
    }

    fn accept_from_distdir(&self, mut file: File, path: &Path) -> Result<Fetched, FetchError> {
        let mut hashes = self.hashes();
        hashes.pull_all(&mut file).at(path)?;
        Ok(Fetched {
            reused: true,
            ..self.accept(hashes.finish(), path)?
        })
    }

    pub(super) fn has_digest(&self) -> bool {
        self.expected
            .as_ref()
            .is_some_and(|expected| !expected.digests.is_empty())
    }
}

fn read_by_hand(wanted: &Wanted<'_>, path: &Path) -> Result<Fetched, FetchError> {
    let missing = || FetchError::Restricted {
        url: wanted.url.to_owned(),
        path: path.to_owned(),
    };
    let file = fs::optional(File::open(path).at(path))?.ok_or_else(missing)?;
    wanted.accept_from_distdir(file, path)
}

impl Downloader<'_> {
    pub fn fetch_all(&self, files: &[Wanted<'_>]) -> Vec<Result<Fetched, FetchError>> {
        in_parallel(PARALLEL_DOWNLOADS, files, |wanted| self.fetch(wanted))
    }

    /// Gets an archive into DISTDIR, and reads the members that `is_wanted` picks by their folder and name.
    pub fn read_members(
        &self,
        archive: &Wanted<'_>,
        is_wanted: &dyn Fn(&str, &str) -> bool,
    ) -> Result<Vec<TextMember>, FetchError> {
        self.fetch(archive)?;
        let path = self.distdir.join(archive.name.as_str());
        archive::read_members(archive.name, &path, is_wanted)
            .map_err(|error| archive.broken(&error))
    }

    /// Checks, without downloading, that each file is there and has the expected size.
    pub fn check_all(&self, files: &[Wanted<'_>]) -> Result<(), FetchError> {
        let check = |wanted: &Wanted<'_>| match self.client.head(wanted.url)? {
            Some(size) => wanted.check(&DistEntry {
                size,
                digests: [].into(),
            }),
            None => Ok(()),
        };
        in_parallel(PARALLEL_HEADS, files, check)
            .into_iter()
            .collect()
    }

    fn fetch(&self, wanted: &Wanted<'_>) -> Result<Fetched, FetchError> {
        let path = self.distdir.join(wanted.name.as_str());
        if wanted.supply == Supply::ByHand {
            return read_by_hand(wanted, &path);
        }
        if wanted.supply == Supply::DistdirOrUpstream
            && let Some(fetched) = self.reuse(wanted, &path)?
        {
            return Ok(fetched);
        }
        fs::create_dir(&self.distdir)?;
        let beside = |suffix| self.distdir.join(format!(".{}.{suffix}", wanted.name));
        let partial = beside("partial");
        let validator = beside("validator");
        // Several projects can share a DISTDIR, so another process may be downloading the same file.
        let _lock = FileLock::wait(&validator)?;

        let mut transfer = Transfer {
            client: self.client,
            progress: self.progress,
            wanted,
            partial: partial.clone(),
            validator: validator.clone(),
            has_resumed: false,
        };
        let mut fetched = wanted.accept(self.client.retrying(|| transfer.run())?, &partial);
        if transfer.has_resumed && fetched.is_err() {
            // The part from the earlier attempt may be the bad part, so download the whole file again.
            std::fs::remove_file(&partial).at(&partial)?;
            fetched = wanted.accept(self.client.retrying(|| transfer.run())?, &partial);
        }
        if fetched.is_ok() && wanted.purpose != Purpose::Verify {
            std::fs::rename(&partial, &path).at(&path)?;
        } else {
            std::fs::remove_file(&partial).at(&partial)?;
        }
        fs::optional(std::fs::remove_file(&validator).at(&validator))?;
        fetched
    }

    /// Takes the file from DISTDIR if it matches. A file with no known digest must have the same size as upstream's
    /// file.
    fn reuse(&self, wanted: &Wanted<'_>, path: &Path) -> Result<Option<Fetched>, FetchError> {
        let Some(file) = fs::optional(File::open(path).at(path))? else {
            return Ok(None);
        };
        let size = match &wanted.expected {
            Some(expected) => Some(expected.size),
            None => self.client.head(wanted.url)?,
        };
        if size != Some(file.metadata().at(path)?.len()) {
            return Ok(None);
        }
        match wanted.accept_from_distdir(file, path) {
            Err(FetchError::Mismatch { .. } | FetchError::Broken { .. }) => Ok(None),
            result => result.map(Some),
        }
    }
}
