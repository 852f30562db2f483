//! Chooses the container image and the copy of ::gentoo for a run, brings them onto a machine, and removes old ones.

mod choosing;
mod folder;
mod obtain;
mod survey;
mod tree;

pub use choosing::choose;
pub use folder::{ImageFolder, Mark, sweep};
pub use obtain::Source;
pub use tree::{TREE, unpacked};
