//! From a git tag to a Gentoo version.

use crate::gentoo::Version;
use crate::spec::VersionText;

/// The version in `tag`, if it fits one of the patterns. `v8.1.0-beta` gives `8.1.0_beta`.
pub fn version_of(tag: &str, patterns: &[VersionText]) -> Option<Version> {
    patterns.iter().find_map(|pattern| {
        let (before, after) = pattern.split_once("${PV}")?;
        let text = tag.strip_prefix(before)?.strip_suffix(after)?;
        text.parse()
            .ok()
            .filter(|version| !Version::has_revision(version))
            .or_else(|| from_semver(text))
    })
}

fn from_semver(text: &str) -> Option<Version> {
    let version = semver::Version::parse(text)
        .ok()
        .filter(|version| !version.pre.is_empty())?;
    let suffix = version.pre.to_ascii_lowercase().replace(['.', '-'], "");
    let version: Version = format!(
        "{}.{}.{}_{suffix}",
        version.major, version.minor, version.patch
    )
    .parse()
    .ok()?;
    version.is_prerelease().then_some(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_become_versions() {
        let patterns = ["v${PV}".parse().unwrap(), "r${PV}-1".parse().unwrap()];
        for (tag, expected) in [
            ("v1.23.0", Some("1.23.0")),
            ("v8.1.0-beta", Some("8.1.0_beta")),
            ("v2.0.0-RC.2", Some("2.0.0_rc2")),
            ("r2.28.9-1", Some("2.28.9")),
            ("v1.0-pre-release", None),
            ("v1.0.0-r1", None),
            ("v$(id)", None),
        ] {
            assert_eq!(
                version_of(tag, &patterns)
                    .map(|version| version.to_string())
                    .as_deref(),
                expected,
                "{tag}"
            );
        }
    }
}
