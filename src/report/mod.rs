//! Explains results to a reader. This module finds causes, histories and changes, and writes them in each format.

mod analysis;
mod causes;
mod changes;
mod compile_errors;
mod files;
mod grouping;
mod history;
mod hold_dates;
mod junit;
mod labels;
mod machine_faults;
mod markdown;
mod page;
mod seen;
mod separation;
mod suggestions;

pub use analysis::analyse;
pub use files::{write_all, write_page};
pub use markdown::markdown;
pub use page::{Neighbours, NightSummary, write_index};
