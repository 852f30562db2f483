//! Turns a cell's evidence into a verdict, and finds the cause of a failure. This module does no I/O.

mod blame;
mod evidence;
mod excerpt;
mod journal;
mod cell_verdict;
#[cfg(test)]
mod tests;
mod verdict;

pub use evidence::{EbuildId, Ending, Event, Evidence, MergeType, Step, Subject};
pub use excerpt::Excerpt;
pub use journal::Journal;
pub use cell_verdict::CellVerdict;
pub use verdict::judge;
