//! Turns a cell's evidence into a verdict, and finds the cause of a failure. This module does no I/O.

mod blame;
mod cell_verdict;
mod evidence;
mod excerpt;
mod journal;
#[cfg(test)]
mod tests;
mod verdict;

pub use cell_verdict::CellVerdict;
pub use evidence::{EbuildId, Ending, Event, Evidence, MergeType, Step, Subject};
pub use excerpt::Excerpt;
pub use journal::Journal;
pub use verdict::judge;
