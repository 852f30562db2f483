//! The cache of layers, binary packages, Portage's answers and results. All runs on a machine share it.

mod answers;
mod copies;
mod entry;
mod inputs;
mod profile_lines;
mod trim;

pub use answers::KeptAnswers;
pub use copies::unshare;
pub use entry::{Cache, CacheEntry, Kind};
pub use inputs::{Inputs, Repositories, Repository};
pub use trim::{CacheLimit, trim};
