//! The image and the tree of a run: which ones it uses, and how they reach a machine and leave it.

mod choosing;
mod folder;
mod obtain;
mod survey;
mod tree;

pub use choosing::choose;
pub use folder::{ImageFolder, Mark, sweep};
pub use obtain::Source;
pub use tree::{TREE, unpacked};
