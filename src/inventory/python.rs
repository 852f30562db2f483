//! The requirements of an installed Python distribution, and whether other distributions meet them.

use std::collections::BTreeSet;

use crate::gentoo::Arch;
use crate::python::{Metadata, PythonVersion, Requirement, VersionOrUrl, normal_name};

/// Lists the requirements in a `METADATA` file that apply when no extra is chosen. The Python version is taken from
/// `path`.
pub fn requirements(path: &str, metadata: &str) -> Vec<Requirement> {
    let version = |folder: &str| folder.strip_prefix("python")?.parse::<PythonVersion>().ok();
    let python = path.split('/').find_map(version);
    let applies = |it: &Requirement| {
        python
            .iter()
            .all(|python| python.needs(it, Arch::HOST, &[]))
    };
    let metadata = Metadata::parse(metadata);
    metadata
        .all("Requires-Dist")
        .flat_map(str::parse)
        .filter(applies)
        .collect()
}

/// Checks whether one of the distributions meets the requirement. Each distribution is written as `name-version`, like
/// the name of its folder.
pub fn is_met(requirement: &Requirement, distributions: &BTreeSet<String>) -> bool {
    distributions.iter().any(|distribution| {
        let mut parts = distribution.split('-');
        let name = parts.next().map(normal_name);
        let version = parts.next().and_then(|it| it.parse().ok());
        name.as_deref() == Some(requirement.name.as_ref())
            && match (&requirement.version_or_url, version) {
                (Some(VersionOrUrl::VersionSpecifier(wanted)), Some(it)) => wanted.contains(&it),
                _ => true,
            }
    })
}

/// Returns the name of the distribution that a requirement asks for.
pub fn name_of(requirement: &str) -> Option<String> {
    requirement
        .parse()
        .ok()
        .map(|it: Requirement| it.name.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_counts_only_for_this_python_and_with_no_extra() {
        let metadata = "Name: demo\r
Requires-Dist: Typing_Extensions>=4.10\r
Requires-Dist: numpy (>=2)\r
Requires-Dist: sympy\r
Requires-Dist: tomli; python_version < '3.11'\r
Requires-Dist: colorama; sys_platform == 'win32'\r
Requires-Dist: pytest; extra == 'test'\r
\r
Requires-Dist: in-the-description";
        let installed = ["typing_extensions-4.12.2", "numpy-1.26.4"].map(str::to_owned);
        let path = "usr/lib/python3.13/site-packages/demo-1.dist-info/METADATA";
        let found = requirements(path, metadata).into_iter();
        let found =
            found.map(|it| format!("{} {}", it.name, is_met(&it, &installed.clone().into())));
        assert_eq!(
            Vec::from_iter(found),
            ["typing-extensions true", "numpy false", "sympy false"]
        );
    }
}
