//! What results mean to a reader: causes, histories and changes, and the formats that show them.

mod analysis;
mod causes;
mod changes;
mod files;
mod grouping;
mod history;
mod junit;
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
