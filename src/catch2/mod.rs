//! What Catch2 3 reads and writes: test names in filters, listings, and XML reports. Pure.

mod filter;
mod report;

pub use filter::{Filter, TestName};
pub use report::{CaseEnd, CaseResult, read_listing, read_report};
