//! The description of one file to download.

use std::collections::BTreeSet;

use crate::gentoo::{DistEntry, DistName, HashKind};

/// Receives the size and the progress of each download, in bytes.
pub trait DownloadMeter: Sync {
    fn start(&self, name: &str, size: Option<u64>) -> Box<dyn FnMut(u64)>;
}

pub struct Wanted<'a> {
    pub name: &'a DistName,
    pub url: &'a str,
    pub supply: Supply,
    /// The size and the digests that are already known. The file must match them.
    pub expected: Option<DistEntry>,
    pub hashes: &'a BTreeSet<HashKind>,
    pub purpose: Purpose,
}

/// The places that a file may come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    DistdirOrUpstream,
    /// The file is downloaded even if DISTDIR has it.
    Upstream,
    /// A person must download the file from its URL, and put it in DISTDIR.
    ByHand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The file is compared with its lock, and is not kept.
    Verify,
    /// Someone has supplied a digest for the file. The file is kept in DISTDIR.
    LockAttested,
    /// Nobody has supplied a digest, so the file is first read to its end, in the format that its name suggests.
    LockUnattested,
}
