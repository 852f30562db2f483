//! Layers, binary packages, resolutions and results, shared by all runs on a machine.

mod entry;
mod trim;

pub use entry::{Cache, CacheEntry, Kind};
pub use trim::{CacheLimit, trim};
