//! Operating system helpers: atomic writes, file locks, child processes with deadlines, and hiding secrets in output.

pub mod child;
mod file_lock;
pub mod fs;
pub mod interrupt;
mod machine;
pub mod secrets;

pub use file_lock::FileLock;
pub use fs::{At, FileEdits, Files, FsError};
pub use machine::host_name;
