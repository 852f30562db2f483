//! Gentoo's versions, atoms and other basic types, as the Package Manager Specification (PMS) defines them for EAPI 8.
//! This module does no I/O.

#[cfg(test)]
mod against_portage;
mod atom;
mod dep_tree;
mod flags;
mod manifest;
mod names;
mod nearest_use;
mod required_use;
mod version;
mod version_range;

pub use atom::Atom;
pub use dep_tree::{Dep, DepTree, Group};
pub use flags::{FlagTest, UseSet};
pub use manifest::{Digest, DistEntry, HashKind, Manifest};
pub use names::{
    Arch, DistName, License, Name, PackageName, UseFlag, ebuild_at, is_stable_keyword,
    split_version,
};
pub use required_use::RequiredUse;
pub use version::Version;
pub use version_range::VersionRange;
