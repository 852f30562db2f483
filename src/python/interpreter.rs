//! A version of Python, and which requirements apply to it.

use pep508_rs::pep440_rs::{Version, VersionSpecifiers};
use pep508_rs::{ExtraName, MarkerEnvironment, MarkerEnvironmentBuilder, Requirement};

use crate::gentoo::Arch;
use crate::text_type::checked_string;

checked_string!(
    PythonVersion,
    "a version of Python",
    "write it like 3.13, or 3.14t for the free-threaded one",
    |text| minor_of(text).is_some()
);

/// Gentoo always has a recent patch release, so a requirement on the third number counts as met.
const RECENT_PATCH: u64 = 99;
/// The same goes for the kernel. Markers compare its release as text, so this is above each real one.
const RECENT_KERNEL: &str = "9.99";

fn minor_of(text: &str) -> Option<u8> {
    let minor = text.strip_prefix("3.")?;
    let digits = minor.strip_suffix('t').unwrap_or(minor);
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

impl PythonVersion {
    pub fn minor(&self) -> u8 {
        minor_of(self).expect("the text was checked")
    }

    pub fn is_free_threaded(&self) -> bool {
        self.ends_with('t')
    }

    /// Returns its name in `PYTHON_COMPAT`, such as `python3_13`.
    pub fn target(&self) -> String {
        format!("python{}", self.replace('.', "_"))
    }

    /// Like pip, this ignores a `Requires-Python` that it cannot read.
    pub fn is_allowed_by(&self, requires_python: Option<&str>) -> bool {
        let range = requires_python.and_then(|text| text.parse::<VersionSpecifiers>().ok());
        let version = |patch| Version::new([3, self.minor().into(), patch]);
        // `<=3.13` is meant to allow 3.13, although it allows only 3.13.0.
        range.is_none_or(|it| it.contains(&version(RECENT_PATCH)) || it.contains(&version(0)))
    }

    /// Checks whether a requirement applies to this Python on Linux, when these extras are asked for.
    pub fn needs(&self, requirement: &Requirement, arch: Arch, extras: &[ExtraName]) -> bool {
        let version = format!("3.{}", self.minor());
        let full_version = format!("{version}.{RECENT_PATCH}");
        let builder = MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: &full_version,
            os_name: "posix",
            platform_machine: match arch {
                Arch::Amd64 => "x86_64",
                Arch::Arm64 => "aarch64",
            },
            platform_python_implementation: "CPython",
            platform_release: RECENT_KERNEL,
            platform_system: "Linux",
            platform_version: "",
            python_full_version: &full_version,
            python_version: &version,
            sys_platform: "linux",
        };
        let environment = MarkerEnvironment::try_from(builder).expect("the versions are numbers");
        requirement.evaluate_markers(&environment, extras)
    }
}
