//! The operating system: files that change atomically, locks, and children with deadlines.

pub mod child;
mod file_lock;
pub mod fs;
pub mod interrupt;
mod machine;

pub use file_lock::FileLock;
pub use fs::{At, Files, FsError};
pub use machine::host_name;
