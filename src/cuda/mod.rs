//! GPU architectures, drivers, and the CUDA releases that run on them. This module does no I/O.

mod compat;
mod platform;
mod sm;

pub use compat::{Compat, Gpu, Limit, Support};
pub use platform::Platform;
pub use sm::{Sm, SmRange};
