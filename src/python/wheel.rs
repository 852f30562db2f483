//! The parts of a wheel's file name.

use std::collections::BTreeSet;

use uv_distribution_filename::{BuildTag, WheelFilename};
use uv_platform_tags::{AbiTag, LanguageTag, PlatformTag};

use super::PythonVersion;
use crate::cuda::Platform;
use crate::text_type::{checked_string, is_word};

checked_string!(
    /// The part of a wheel's name that says which versions of Python the wheel is for.
    WheelTag,
    "a wheel's tag",
    "write it like cp313-cp313, cp312-abi3 or py3-none",
    |text| text.split_once('-').is_some_and(|(python, abi)| is_word(python, "._") && is_word(abi, "._"))
);

/// A wheel that a Gentoo system with glibc can install.
#[derive(Debug)]
pub struct Wheel<'a> {
    /// The version as the file spells it, followed by the build tag if there is one.
    pub version_and_build: &'a str,
    pub build: Option<BuildTag>,
    pub tag: WheelTag,
    pub platform_tags: &'a str,
    /// The platforms that the wheel is for. `None` means any platform.
    pub platforms: BTreeSet<Option<Platform>>,
}

impl<'a> Wheel<'a> {
    pub fn parse(file: &'a str) -> Option<Self> {
        let parsed: WheelFilename = file.parse().ok()?;
        let (_, rest) = file.strip_suffix(".whl")?.split_once('-')?;
        let [platform_tags, abi, python, version_and_build] =
            Vec::from_iter(rest.rsplitn(4, '-'))[..]
        else {
            return None;
        };
        let platforms = BTreeSet::from_iter(parsed.platform_tags().iter().filter_map(platform_of));
        (!platforms.is_empty()).then_some(Self {
            version_and_build,
            build: parsed.build_tag().cloned(),
            tag: format!("{python}-{abi}").parse().ok()?,
            platform_tags,
            platforms,
        })
    }
}

/// Returns `Some(None)` for a tag that means any platform, and `None` for a platform that the overlay cannot have.
fn platform_of(tag: &PlatformTag) -> Option<Option<Platform>> {
    if tag.is_any() {
        Some(None)
    } else if !tag.is_linux() || matches!(tag, PlatformTag::Musllinux { .. }) {
        None
    } else if tag.is_x86_64() {
        Some(Some(Platform::Amd64))
    } else {
        tag.is_arm().then_some(Some(Platform::Arm64))
    }
}

impl WheelTag {
    /// Rates how well the wheel suits a version of Python, or returns `None` if that version cannot use the wheel. As
    /// in pip, a wheel for the exact ABI gets the highest rating.
    pub fn fit(&self, python: &PythonVersion) -> Option<(u8, u8)> {
        let (languages, abis) = self.split_once('-')?;
        let pairs = itertools::iproduct!(languages.split('.'), abis.split('.'));
        pairs
            .filter_map(|(language, abi)| fit(language.parse().ok()?, abi.parse().ok()?, python))
            .max()
    }

    /// Checks whether this wheel is at least as good as `other` for some version of Python that can use `other`.
    pub fn could_replace(&self, other: &Self) -> bool {
        let all = itertools::iproduct!(0..=u8::MAX, ["", "t"]);
        let mut pythons = all.flat_map(|(minor, kind)| format!("3.{minor}{kind}").parse());
        pythons.any(|python| {
            other
                .fit(&python)
                .is_some_and(|its| self.fit(&python) >= Some(its))
        })
    }
}

fn fit(language: LanguageTag, abi: AbiTag, python: &PythonVersion) -> Option<(u8, u8)> {
    let (is_cpython, minor) = match language {
        LanguageTag::CPython {
            python_version: (3, minor),
        } => (true, minor),
        LanguageTag::Python { major: 3, minor } => (false, minor.unwrap_or(0)),
        _ => return None,
    };
    let rank = match abi {
        _ if minor > python.minor() => return None,
        AbiTag::CPython { .. } if !is_cpython || minor != python.minor() => return None,
        AbiTag::CPython { .. } if abi.to_string() == format!("cp{}", python.replace('.', "")) => 3,
        AbiTag::Abi3 if is_cpython && !python.is_free_threaded() => 2,
        AbiTag::Abi3T if is_cpython && python.is_free_threaded() => 2,
        AbiTag::None if !is_cpython || minor == python.minor() => u8::from(is_cpython),
        _ => return None,
    };
    Some((rank, minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_serves_the_pythons_and_the_platform_that_pip_would_install_it_on() {
        for (tags, expected) in [
            ("cp313-cp313-manylinux_2_28_x86_64", "amd64: 3.13"),
            ("cp314-cp314t-manylinux2014_aarch64", "arm64: 3.14t"),
            (
                "cp313-abi3-manylinux1_x86_64.linux_x86_64",
                "amd64: 3.13 3.14",
            ),
            ("cp314-abi3.abi3t-linux_x86_64", "amd64: 3.14 3.14t"),
            ("py2.py3-none-any", "any: 3.12 3.13 3.14 3.14t"),
            (
                "py313-none-manylinux_2_17_aarch64",
                "arm64: 3.13 3.14 3.14t",
            ),
            (
                "cp313-cp313-linux_x86_64.linux_aarch64",
                "amd64 arm64: 3.13",
            ),
            ("cp312-none-any", "any: 3.12"),
            ("pp311-pypy311_pp73-manylinux_2_28_x86_64", "amd64: "),
            ("py2-none-any", "any: "),
            ("cp313-cp313-musllinux_1_2_x86_64", "unusable"),
            ("cp313-cp313-macosx_11_0_arm64", "unusable"),
            ("cp313-cp313-manylinux_2_31_armv7l", "unusable"),
            ("cp313-cp313-win_amd64", "unusable"),
        ] {
            let name = format!("demo-1.0-2-{tags}.whl");
            let found = Wheel::parse(&name).map_or("unusable".to_owned(), |wheel| {
                assert_eq!(wheel.version_and_build, "1.0-2");
                let pythons = ["3.12", "3.13", "3.14", "3.14t"].into_iter();
                let served = pythons.filter(|it| wheel.tag.fit(&it.parse().unwrap()).is_some());
                let name = |it: &Option<Platform>| it.map_or("any".to_owned(), |it| it.to_string());
                let platform = itertools::join(wheel.platforms.iter().map(name), " ");
                format!("{platform}: {}", itertools::join(served, " "))
            });
            assert_eq!(found, expected, "{tags}");
        }
    }
}
