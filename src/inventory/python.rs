//! The requirements of an installed Python distribution, and whether other distributions meet them.

use std::collections::BTreeSet;

use pep508_rs::pep440_rs::Version;
use pep508_rs::{
    MarkerEnvironment, MarkerEnvironmentBuilder, PackageName, Requirement, VersionOrUrl,
};

/// Lists the requirements in a `METADATA` file that apply without any extra. `path` says which Python it is for.
pub fn requirements(path: &str, metadata: &str) -> Vec<Requirement> {
    let headers = metadata.lines().take_while(|line| !line.is_empty());
    let lines = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
    let python = environment(path);
    let applies = |it: &Requirement| python.iter().all(|python| it.evaluate_markers(python, &[]));
    lines.flat_map(str::parse).filter(applies).collect()
}

fn environment(path: &str) -> Option<MarkerEnvironment> {
    let folder = path.split('/').find(|it| it.starts_with("python3"))?;
    let version = folder.trim_matches(char::is_alphabetic);
    let builder = MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: version,
        os_name: "posix",
        platform_machine: std::env::consts::ARCH,
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: version,
        python_version: version,
        sys_platform: "linux",
    };
    builder.try_into().ok()
}

/// Each distribution is named as its folder is, with `name-version`.
pub fn is_met(requirement: &Requirement, distributions: &BTreeSet<String>) -> bool {
    distributions.iter().any(|distribution| {
        let mut parts = distribution.split('-');
        let name = parts.next().and_then(|it| it.parse::<PackageName>().ok());
        let version = parts.next().and_then(|it| it.parse::<Version>().ok());
        name.as_ref() == Some(&requirement.name)
            && match (&requirement.version_or_url, version) {
                (Some(VersionOrUrl::VersionSpecifier(wanted)), Some(it)) => wanted.contains(&it),
                _ => true,
            }
    })
}

/// Returns the name of the distribution that a requirement asks for.
pub fn name_of(requirement: &str) -> Option<PackageName> {
    requirement.parse().ok().map(|it: Requirement| it.name)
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
