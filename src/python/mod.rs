//! Python's packaging standards, and how Gentoo spells them. Pure.

mod bounds;
mod interpreter;
mod metadata;
mod wheel;

pub use bounds::{Bounds, gentoo_version};
pub use interpreter::PythonVersion;
pub use metadata::{BuildSystem, Metadata};
pub use pep508_rs::pep440_rs::{Version as Pep440Version, VersionSpecifier};
pub use pep508_rs::{ExtraName, Requirement, VersionOrUrl};
pub use wheel::{Wheel, WheelTag};

/// Returns the form of a project's name in which all its spellings are equal, such as `typing-extensions`.
pub fn normal_name(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    itertools::join(words, "-").to_ascii_lowercase()
}

/// Returns the CUDA major that a project's name ends with. NVIDIA writes `-cu13` for CUDA 13.
pub fn cuda_major_of(name: &str) -> Option<u32> {
    let (_, major) = name.rsplit_once("-cu")?;
    major.parse().ok().filter(|_| major.len() == 2)
}
