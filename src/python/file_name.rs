//! The project and the version in the name of a wheel or an sdist.

use super::normal_name;

/// The suffixes of sdists, in order of preference. The order decides if a release has several sdists.
pub const SDIST_SUFFIXES: [&str; 4] = [".tar.gz", ".tar.xz", ".tar.bz2", ".zip"];

/// Returns the version as the file's name spells it, if the file is a wheel or an sdist of this project.
pub fn version_in<'a>(file: &'a str, project: &str) -> Option<&'a str> {
    let (name, version) = if file.ends_with(".whl") {
        let (name, rest) = file.split_once('-')?;
        (name, rest.split('-').next()?)
    } else {
        let mut stems = SDIST_SUFFIXES.iter().map(|it| file.strip_suffix(it));
        let (name, rest) = stems.find_map(|it| it)?.split_at_checked(project.len())?;
        (name, rest.strip_prefix('-')?)
    };
    let is_version = version.parse::<super::Pep440Version>().is_ok();
    (is_version && normal_name(name) == normal_name(project)).then_some(version)
}
