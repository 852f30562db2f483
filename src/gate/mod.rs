//! May this overlay be published on these results? Pure.

mod candidate;
mod decision;
#[cfg(test)]
mod tests;

pub use candidate::{Overlays, candidates};
pub use decision::decide;
