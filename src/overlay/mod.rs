//! Compares the overlay on disk with the rendered overlay, and writes the differences.

mod hand_written;
mod ledger;
mod location;
mod pkgcheck;
mod shared;
mod shared_manifest;
mod shared_metadata;
mod state;
mod takeover;
mod update;

pub use hand_written::{hand_written_ebuilds, highest_hand_written_revision};
pub use ledger::Ledger;
pub use location::Location;
pub use pkgcheck::{Scan, ScanError, scan};
pub use shared_manifest::ManifestShare;
pub use state::{State, StateError};
pub use update::{Action, FileChange, Update};
