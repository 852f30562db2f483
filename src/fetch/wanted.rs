//! What is asked of one download.

use std::collections::BTreeSet;

use crate::gentoo::{DistEntry, DistName, HashKind};

/// Hears of each download's position and size, in bytes.
pub trait DownloadMeter: Sync {
    fn start(&self, name: &str, size: Option<u64>) -> Box<dyn FnMut(u64)>;
}

pub struct Wanted<'a> {
    pub name: &'a DistName,
    pub url: &'a str,
    pub supply: Supply,
    /// What is known of the file already, and must hold.
    pub expected: Option<DistEntry>,
    pub hashes: &'a BTreeSet<HashKind>,
    pub purpose: Purpose,
}

/// Where a file may come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    DistdirOrUpstream,
    /// Even if DISTDIR has it.
    Upstream,
    /// A person must put it in DISTDIR, from its URL.
    ByHand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It is compared, and not kept.
    Verify,
    /// Someone vouches for it, and it is left in DISTDIR.
    LockAttested,
    /// Nobody does, so it is first read as the archive that it is named as.
    LockUnattested,
}
