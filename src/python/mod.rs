//! Python's packaging standards, and their equivalents in Gentoo. This module does no I/O.

mod backend;
mod bounds;
mod file_name;
mod interpreter;
mod metadata;
mod wheel;

pub use backend::{OWN_BACKEND, gentoo_backend};
pub use bounds::{Bounds, gentoo_version};
pub use file_name::{SDIST_SUFFIXES, version_in};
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

/// Returns the CUDA major version at the end of a project's name. For CUDA 13, NVIDIA writes `-cu13` and CuPy writes
/// `-cuda13x`.
pub fn cuda_major_of(name: &str) -> Option<u32> {
    let (_, end) = name.rsplit_once("-cu")?;
    let as_cupy = end.strip_prefix("da").and_then(|it| it.strip_suffix('x'));
    let major = as_cupy.unwrap_or(end);
    major.parse().ok().filter(|_| major.len() == 2)
}
