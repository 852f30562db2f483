//! The names that PMS 3.1 restricts. No such name needs quoting in bash or XML, or can lead out of a folder in a path.

use std::fmt;

use super::Version;
use crate::text_type::{Invalid, checked_string, is_word};

checked_string!(
    /// The full name of a package, in the form `category/name`.
    PackageName,
    "a package name",
    "write category/name with letters, digits and +_-, and with no version at the end",
    |text| text.split_once('/').is_some_and(|(category, name)| is_name(category) && is_package(name))
);

checked_string!(
    /// The name of a repository, an eclass, a slot or the like.
    Name,
    "a name",
    "use letters, digits and +_.- and start with a letter or a digit",
    is_name
);

checked_string!(
    License,
    "a licence name",
    "name a file of licenses/, such as MIT or Apache-2.0",
    is_name
);

checked_string!(
    UseFlag,
    "a USE flag",
    "use letters, digits and +_@- and start with a letter or a digit",
    |text| { is_word(text, "+_@-") && text.starts_with(|c: char| c.is_ascii_alphanumeric()) }
);

checked_string!(
    /// A file's name in DISTDIR.
    DistName,
    "a distfile name",
    "it may have up to 200 letters, digits and +_.- and must start with a letter or a digit",
    |text| is_name(text) && text.len() <= 200
);

/// Returns the package and the version of the ebuild at `path`, which is relative to the overlay's root. The version
/// includes its revision. Returns `None` if `path` is not the path of an ebuild.
pub fn ebuild_at(path: &str) -> Option<(PackageName, Version)> {
    let (folder, file) = path.strip_suffix(".ebuild")?.rsplit_once('/')?;
    let package: PackageName = folder.parse().ok()?;
    let version = file.strip_prefix(package.name())?.strip_prefix('-')?;
    Some((package, version.parse().ok()?))
}

/// Checks whether a word of KEYWORDS makes an ebuild stable.
pub fn is_stable_keyword(keyword: &str) -> bool {
    !keyword.starts_with(['~', '-'])
}

fn is_name(text: &str) -> bool {
    is_word(text, "+_.-") && !text.starts_with(['-', '.', '+'])
}

fn is_package(text: &str) -> bool {
    is_name(text) && !text.contains('.') && split_version(text).is_none()
}

/// Splits `name-1.2-r3` where its version starts.
pub fn split_version(text: &str) -> Option<(&str, Version)> {
    text.match_indices('-')
        .find_map(|(at, _)| Some((&text[..at], text[at + 1..].parse().ok()?)))
}

impl DistName {
    /// Puts the package's name and version in front of the file's name, unless that name already has the version. The
    /// name must be unique, because all packages share one DISTDIR.
    pub fn versioned(self, package: &PackageName, version: &Version) -> Result<Self, Invalid> {
        if self.contains(&version.to_string()) {
            return Ok(self);
        }
        let rest = self
            .strip_prefix(&format!("{}-", package.name()))
            .unwrap_or(&self);
        format!("{}-{version}-{rest}", package.name()).parse()
    }
}

impl UseFlag {
    /// Checks whether the flag is `test`, which Portage turns on wherever FEATURES has `test`.
    pub fn is_test(&self) -> bool {
        self.0 == "test"
    }

    pub fn is_jetson(&self) -> bool {
        self.0 == "jetson"
    }

    /// Checks whether the flag is like `cuda13`, which installs a package's build for one CUDA major version.
    pub fn is_cuda_major(&self) -> bool {
        let major = self.0.strip_prefix("cuda");
        major.is_some_and(|major| major.parse::<u32>().is_ok())
    }

    pub fn is_arch(&self) -> bool {
        matches!(self.0.as_str(), "amd64" | "arm64")
    }
}

impl PackageName {
    pub fn category(&self) -> &str {
        self.split_once('/').map_or("", |(category, _)| category)
    }

    pub fn name(&self) -> &str {
        self.split_once('/').map_or("", |(_, name)| name)
    }
}

/// The CPU architectures that NVIDIA builds for.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    Amd64,
    Arm64,
}

impl Arch {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") {
        Self::Arm64
    } else {
        Self::Amd64
    };
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl From<Arch> for UseFlag {
    /// Returns the flag of a CPU architecture, which every profile for that architecture turns on.
    fn from(arch: Arch) -> Self {
        Self(arch.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_name_has_a_category_and_ends_in_no_version() {
        for (text, is_valid) in [
            ("dev-libs/foo", true),
            ("x11-libs/gtk+", true),
            ("media-fonts/font-100dpi", true),
            ("foo", false),
            ("dev-libs/foo-1", false),
            ("dev-libs/foo-1.2-r3", false),
            ("dev-libs/foo.bar", false),
            ("../foo", false),
            ("dev-libs/foo/bar", false),
            ("dev-libs/$(foo)", false),
        ] {
            assert_eq!(text.parse::<PackageName>().is_ok(), is_valid, "{text}");
        }
    }

    #[test]
    fn a_version_starts_at_the_first_hyphen_that_has_one_after_it() {
        for (text, name, version) in [
            ("foo-1.2", "foo", "1.2"),
            ("foo-1.2-r3", "foo", "1.2-r3"),
            ("foo-3d-1_rc1", "foo-3d", "1_rc1"),
        ] {
            assert_eq!(split_version(text), Some((name, version.parse().unwrap())));
        }
        assert_eq!(split_version("foo-bar"), None);
    }

    #[test]
    fn a_distfile_gains_the_name_and_version_that_it_lacks() {
        let package = "dev-libs/foo".parse().unwrap();
        for (name, expected) in [
            ("libfoo-1.2.tar.xz", "libfoo-1.2.tar.xz"),
            ("data.zip", "foo-1.2-data.zip"),
            ("foo-linux.zip", "foo-1.2-linux.zip"),
        ] {
            let name: DistName = name.parse().unwrap();
            let versioned = name.versioned(&package, &"1.2".parse().unwrap()).unwrap();
            assert_eq!(versioned.as_str(), expected);
        }
    }
}
