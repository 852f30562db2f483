//! The overlay on disk: how it differs from what it should be, and making it so.

mod ledger;
mod location;
mod pkgcheck;
mod shared;
mod state;
mod update;

pub use ledger::Ledger;
pub use location::{Location, hand_written_ebuilds};
pub use pkgcheck::{Scan, ScanError, scan};
pub use state::{State, StateError};
pub use update::{Action, FileChange, Update};
