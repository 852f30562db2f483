//! From a cell's evidence to its verdict, with the cause. Pure.

mod blame;
mod evidence;
mod excerpt;
mod journal;
mod judgement;
#[cfg(test)]
mod tests;
mod verdict;

pub use evidence::{EbuildId, Ending, Event, Evidence, MergeType, Step, Subject};
pub use excerpt::Excerpt;
pub use journal::Journal;
pub use judgement::Judgement;
pub use verdict::judge;
