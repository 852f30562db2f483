//! Container engines. Each turns a `Launch` into one command that runs to its end.

mod bubblewrap;
mod cdi;
mod choice;
mod images;
mod launch;
mod oci;

pub use bubblewrap::root_folder_id;
pub use launch::{Launch, Mount};
pub use oci::Oci;
