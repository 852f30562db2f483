//! Container engines. Each turns a `Launch` into one command that runs to its end.

mod bubblewrap;
mod cdi;
mod choice;
mod launch;
mod oci;

pub use launch::{Launch, Mount};
