//! GPU architectures, drivers, and what runs on them. Pure.

mod compat;
mod platform;
mod sm;

pub use compat::{Compat, Gpu, Limit, Support};
pub use platform::Platform;
pub use sm::{Sm, SmRange};
