//! The operating system: files that change atomically, locks, children with deadlines, and secrets in their output.

pub mod child;
mod file_lock;
pub mod fs;
pub mod interrupt;
mod machine;
pub mod secrets;

pub use file_lock::FileLock;
pub use fs::{At, FileEdits, Files, FsError};
pub use machine::host_name;
