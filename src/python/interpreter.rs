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

/// The patch release of Python that is assumed. Gentoo always has a recent one, so a minimum on the third number of the
/// version counts as met.
const RECENT_PATCH: u64 = 99;
/// The kernel release that is assumed. Markers compare releases as text, and this text sorts above every real release.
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

    /// Returns the name of this version in `PYTHON_COMPAT`, such as `python3_13`.
    pub fn target(&self) -> String {
        format!("python{}", self.replace('.', "_"))
    }

    /// Checks whether a `Requires-Python` allows this version. A value that cannot be parsed is ignored,
    /// as pip ignores it.
    pub fn is_allowed_by(&self, requires_python: Option<&str>) -> bool {
        let range = requires_python.and_then(|text| text.parse::<VersionSpecifiers>().ok());
        let version = |patch| Version::new([3, self.minor().into(), patch]);
        // An author who writes `<=3.13` means to allow Python 3.13, although that range strictly allows only 3.13.0.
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
