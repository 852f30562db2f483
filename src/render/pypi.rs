//! An ebuild's calls to pypi.eclass. The eclass knows the host of the package index, so the ebuild names no host.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::spelling::with_variables;
use crate::gentoo::{Dep, FlagTest};
use crate::lock::LockedFile;
use crate::python::{Wheel, normal_name};
use crate::resolve::{Ebuild, PythonPackage, by_platform};
use crate::spec::PypiFeed;

/// Returns the members of SRC_URI for upstream's files. The list is empty if the eclass's own SRC_URI is right.
pub fn uris(ebuild: &Ebuild<'_>, feed: &PypiFeed) -> Vec<Dep<String>> {
    if let Some(python) = ebuild.python.as_ref().filter(|_| feed.wheels) {
        return wheels(ebuild, python);
    }
    let usual = format!("{}.tar.gz", usual_folder(ebuild, feed));
    let uri = |file: &LockedFile| match *file.name == usual {
        true if ebuild.distfiles.is_empty() => None,
        true => Some("$(pypi_sdist_url)".to_owned()),
        false => unusual_sdist(ebuild, file),
    };
    let uris = ebuild.archives.iter().filter_map(|it| uri(it.file));
    uris.map(Dep::Leaf).collect()
}

/// Returns the folder that the eclass expects an sdist to unpack into.
pub fn usual_folder(ebuild: &Ebuild<'_>, feed: &PypiFeed) -> String {
    let name = normal_name(&feed.name).replace('-', "_");
    format!("{name}-{}", translated_version(ebuild))
}

/// Returns the version in Python's spelling, exactly as `pypi_translate_version` in pypi.eclass does.
fn translated_version(ebuild: &Ebuild<'_>) -> String {
    let suffixes = [
        ("_alpha", "a"),
        ("_beta", "b"),
        ("_pre", ".dev"),
        ("_rc", "rc"),
        ("_p", ".post"),
    ];
    let version = ebuild.release.version.to_string();
    suffixes
        .into_iter()
        .fold(version, |text, (ours, theirs)| text.replace(ours, theirs))
}

fn version_argument(ebuild: &Ebuild<'_>, spelt: &str) -> String {
    let version =
        if spelt != translated_version(ebuild) || spelt == ebuild.release.version.to_string() {
            with_variables(spelt, ebuild)
        } else {
            "$(pypi_translate_version \"${PV}\")".to_owned()
        };
    format!("\"{version}\"")
}

fn unusual_sdist(ebuild: &Ebuild<'_>, file: &LockedFile) -> Option<String> {
    let label = ebuild.release.label.as_str();
    let (project, suffix) = file.name.rsplit_once(&format!("-{label}"))?;
    let version = version_argument(ebuild, label);
    Some(format!(
        "$(pypi_sdist_url --no-normalize {project} {version} {suffix})"
    ))
}

fn wheels(ebuild: &Ebuild<'_>, python: &PythonPackage<'_>) -> Vec<Dep<String>> {
    let mut of_platforms = BTreeMap::new();
    for (platform, sources) in &python.sources.iter().chunk_by(|it| it.platform) {
        let sources = Vec::from_iter(sources);
        let members = if sources.iter().map(|it| &it.file.name).all_equal() {
            vec![wheel(ebuild, sources[0].file)]
        } else {
            Vec::from_iter(sources.iter().map(|source| {
                let flag = format!("python_targets_{}", source.python.target()).parse();
                let test = FlagTest::on(flag.expect("a target is a valid flag"));
                Dep::when(test, vec![wheel(ebuild, source.file)])
            }))
        };
        if !python.is_compiled_wheel() {
            return members;
        }
        of_platforms.insert(platform, members);
    }
    by_platform(of_platforms)
}

fn wheel(ebuild: &Ebuild<'_>, file: &LockedFile) -> Dep<String> {
    let wheel = Wheel::parse(&file.name).expect("`resolve` has checked the name");
    let version = version_argument(ebuild, wheel.version_and_build);
    let tags = format!(
        "{}-{}",
        wheel.tag.replacen('-', " ", 1),
        wheel.platform_tags
    );
    let is_usual = tags == "py3 none-any" && wheel.version_and_build == translated_version(ebuild);
    Dep::Leaf(if is_usual {
        "$(pypi_wheel_url)".to_owned()
    } else {
        format!("$(pypi_wheel_url \"${{PYPI_PN}}\" {version} {tags})")
    })
}
