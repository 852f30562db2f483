//! Distfiles: reused from DISTDIR, or downloaded there with resumption and hashed on the way.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use reqwest::blocking::Response;
use reqwest::{Method, StatusCode, header};

use super::client::{connection, header, refuse_web_page};
use super::hashes::Hashes;
use super::{Client, FetchError};
use crate::gentoo::{DistEntry, DistName, HashKind};
use crate::sys::{At, FileLock, fs};

const PARALLEL_DOWNLOADS: usize = 4;
const PARALLEL_HEADS: usize = 16;

/// Hears of each download's position and size, in bytes.
pub trait Progress: Sync {
    fn start(&self, name: &str, size: Option<u64>) -> Box<dyn FnMut(u64)>;
}

pub struct Downloader<'a> {
    pub client: &'a Client,
    pub distdir: PathBuf,
    pub progress: &'a dyn Progress,
}

pub struct Wanted<'a> {
    pub name: &'a DistName,
    pub url: &'a str,
    /// A person must put it in DISTDIR, from `url`.
    pub by_hand: bool,
    /// What is known of the file already, and must hold.
    pub expected: Option<DistEntry>,
    pub hashes: &'a BTreeSet<HashKind>,
    /// Asks upstream even if DISTDIR has the file.
    pub fresh: bool,
    /// Leaves the file in DISTDIR.
    pub keep: bool,
}

pub struct Fetched {
    pub entry: DistEntry,
    /// It came from DISTDIR.
    pub reused: bool,
}

fn in_parallel<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.min(items.len()).max(1))
        .build();
    pool.expect("threads can be started")
        .install(|| items.par_iter().with_max_len(1).map(&work).collect())
}

impl Wanted<'_> {
    fn hashes(&self) -> Hashes {
        let known = self
            .expected
            .iter()
            .flat_map(|expected| expected.digests.keys());
        // One digest that we compute anyway is check enough.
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
                url: self.url.to_owned(),
                conflict,
            }),
            None => Ok(()),
        }
    }

    fn has_digest(&self) -> bool {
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
    let mut file = fs::optional(File::open(path).at(path))?.ok_or_else(missing)?;
    let mut hashes = wanted.hashes();
    hashes.pull_all(&mut file).at(path)?;
    let entry = hashes.finish();
    wanted.check(&entry)?;
    Ok(Fetched {
        entry,
        reused: true,
    })
}

impl Downloader<'_> {
    pub fn fetch_all(&self, files: &[Wanted<'_>]) -> Vec<Result<Fetched, FetchError>> {
        in_parallel(PARALLEL_DOWNLOADS, files, |wanted| self.fetch(wanted))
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
        let path = self.distdir.join(&**wanted.name);
        if wanted.by_hand {
            return read_by_hand(wanted, &path);
        }
        if let Some(entry) = self.reuse(wanted, &path)? {
            return Ok(Fetched {
                entry,
                reused: true,
            });
        }
        fs::create_dir(&self.distdir)?;
        let beside = |suffix| self.distdir.join(format!(".{}.{suffix}", wanted.name));
        let (partial, validator) = (beside("partial"), beside("validator"));
        // Projects can share a DISTDIR.
        let _lock = FileLock::wait(&validator)?;

        let mut resumed = false;
        let transfer = |resumed: &mut bool| {
            self.client
                .retrying(|| self.transfer(wanted, &partial, &validator, resumed))
        };
        let mut entry = transfer(&mut resumed)?;
        if resumed && wanted.check(&entry).is_err() {
            // The fault may lie in the part that we had.
            std::fs::remove_file(&partial).at(&partial)?;
            entry = transfer(&mut resumed)?;
        }
        let verdict = wanted.check(&entry);
        if verdict.is_ok() && wanted.keep {
            std::fs::rename(&partial, &path)
        } else {
            std::fs::remove_file(&partial)
        }
        .at(&path)?;
        fs::optional(std::fs::remove_file(&validator).at(&validator))?;
        verdict.map(|()| Fetched {
            entry,
            reused: false,
        })
    }

    /// A file with no known digest is taken from DISTDIR only if upstream's has the same size.
    fn reuse(&self, wanted: &Wanted<'_>, path: &Path) -> Result<Option<DistEntry>, FetchError> {
        let Some(mut file) = fs::optional(File::open(path).at(path))?.filter(|_| !wanted.fresh)
        else {
            return Ok(None);
        };
        let size = match &wanted.expected {
            Some(expected) => Some(expected.size),
            None => self.client.head(wanted.url)?,
        };
        if size != Some(file.metadata().at(path)?.len()) {
            return Ok(None);
        }
        let mut hashes = wanted.hashes();
        hashes.pull_all(&mut file).at(path)?;
        Ok(Some(hashes.finish()).filter(|entry| wanted.check(entry).is_ok()))
    }

    /// Asks for the rest of `partial` where that is safe: a digest, or the server's validator, will show a change.
    fn request(
        &self,
        wanted: &Wanted<'_>,
        have: u64,
        validator: &str,
    ) -> Result<Response, FetchError> {
        if have > 0 && (wanted.has_digest() || !validator.is_empty()) {
            let response = self.client.send(Method::GET, wanted.url, |request| {
                let request = request.header(header::RANGE, format!("bytes={have}-"));
                if validator.is_empty() {
                    request
                } else {
                    request.header(header::IF_RANGE, validator)
                }
            });
            let fits = |response: &Response| match header(response, &header::CONTENT_RANGE) {
                Some(range) => range.starts_with(&format!("bytes {have}-")),
                None => response.status() == StatusCode::OK,
            };
            match response {
                Ok(response) if !fits(&response) => {}
                Err(FetchError::Status {
                    status: StatusCode::RANGE_NOT_SATISFIABLE,
                    ..
                }) => {}
                response => return response,
            }
        }
        self.client.send(Method::GET, wanted.url, |request| request)
    }

    fn transfer(
        &self,
        wanted: &Wanted<'_>,
        partial: &Path,
        validator: &Path,
        resumed: &mut bool,
    ) -> Result<DistEntry, FetchError> {
        let have = partial.metadata().map_or(0, |metadata| metadata.len());
        let mut response = self.request(
            wanted,
            have,
            &std::fs::read_to_string(validator).unwrap_or_default(),
        )?;
        refuse_web_page(wanted.url, &response)?;

        let mut file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(partial)
            .at(partial)?;
        let mut hashes = wanted.hashes();
        *resumed = response.status() == StatusCode::PARTIAL_CONTENT;
        if *resumed {
            hashes.pull_all(&mut file).at(partial)?;
        } else {
            file.set_len(0).at(partial)?;
            let strong_tag = header(&response, &header::ETAG).filter(|tag| !tag.starts_with("W/"));
            std::fs::write(
                validator,
                strong_tag
                    .or(header(&response, &header::LAST_MODIFIED))
                    .unwrap_or_default(),
            )
            .at(validator)?;
        }

        let mut report = self.progress.start(
            wanted.name,
            response.content_length().map(|rest| rest + hashes.size()),
        );
        loop {
            let (chunk, result) = hashes.pull(&mut response);
            file.write_all(&chunk).at(partial)?;
            result.map_err(|error| connection(wanted.url, &error))?;
            report(hashes.size());
            if chunk.is_empty() {
                return Ok(hashes.finish());
            }
        }
    }
}
