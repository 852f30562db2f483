//! The container engines. Each engine turns a `Launch` into one command, which runs until the container ends.

mod bubblewrap;
mod cdi;
mod choice;
mod images;
mod launch;
mod oci;

pub use bubblewrap::root_folder_id;
pub use launch::{Launch, Mount};
pub use oci::Oci;
