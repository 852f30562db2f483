//! Reads a package's feed, and proposes a new lock. This module changes nothing in the project.

mod choice;
mod differences;
mod error;
mod locking;
mod naming;
mod passed_over;
pub mod policy;
mod proposal;
mod request;
mod wheels;

pub use choice::needs_a_row;
pub use error::BumpError;
pub use locking::Locking;
pub use passed_over::{PassedOver, Reason};
pub use proposal::{PackageStatus, Proposal, list, propose, status, take_chosen};
pub use request::Request;
