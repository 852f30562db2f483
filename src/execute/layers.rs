//! The layers of one build. Each layer is found in the cache or made, and stays in the cache while the build needs it.

use std::path::{Path, PathBuf};

use super::cache::{Cache, CacheEntry, Kind};
use super::progress::Progress;
use super::step::{Steps, Stop};
use crate::gentoo::Digest;

#[derive(Debug, Default)]
pub struct Layers {
    /// The cache entries of the layers, with the lowest layer first.
    entries: Vec<CacheEntry>,
}

/// A layer that is about to be made.
pub struct Vacancy<'a> {
    pub below: &'a [PathBuf],
    pub entry: &'a CacheEntry,
}

#[derive(PartialEq, Eq)]
pub enum LayerSource {
    Cache,
    Made,
}

impl Layers {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.entries.iter().map(CacheEntry::data).collect()
    }

    /// Returns the folder of the top layer's cache entry, which has other files besides the layer.
    pub fn top_folder(&self) -> Option<&Path> {
        self.entries.last().map(CacheEntry::folder)
    }

    /// Puts a layer on top. If the cache lacks the layer, `make` is called to make it, and must return its size in
    /// bytes.
    pub fn push(
        &mut self,
        key: &Digest,
        steps: &mut Steps<'_>,
        make: impl FnOnce(&mut Steps<'_>, Vacancy<'_>) -> Result<u64, Stop>,
    ) -> Result<LayerSource, Stop> {
        let host = steps.host;
        let entry = Cache::new(&host.setup).open(Kind::Layer(host.engine), key)?;
        let is_there = || entry.is_whole() && host.engine.engine().has_layer(&entry.data());
        let mut source = LayerSource::Cache;
        if !is_there() {
            let waiting = "waiting for a layer that another build is making";
            let _maker =
                entry.lock_for_making(|| (steps.progress)(Progress::Step(waiting.to_owned())))?;
            if !is_there() {
                entry.distrust()?;
                host.remove(&entry.data());
                let vacancy = Vacancy {
                    below: &self.paths(),
                    entry: &entry,
                };
                entry.seal(make(steps, vacancy)?)?;
                source = LayerSource::Made;
            }
        }
        self.entries.push(entry);
        Ok(source)
    }
}

impl Drop for Layers {
    /// Closes the entries from the top down. A layer then counts as used more recently than the layers above it, so the
    /// cache removes those first.
    fn drop(&mut self) {
        while self.entries.pop().is_some() {}
    }
}
