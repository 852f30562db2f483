//! The versions of Python that a spec's build is for, and the ways in which a release may not fit that build.

use itertools::Itertools;

use crate::lock::Release;
use crate::python::{OWN_BACKEND, PythonVersion, gentoo_backend};
use crate::spec::{Build, Spec};

/// Lists the spec's versions of Python that the release allows.
pub(super) fn allowed_pythons<'s>(spec: &'s Spec, release: &Release) -> Vec<&'s PythonVersion> {
    let is_allowed = |python: &&PythonVersion| {
        let mut all = release.requires.iter();
        all.len() == 0 || all.any(|it| python.is_allowed_by(it.python.as_deref()))
    };
    let pythons = spec.build.pythons().into_iter().flatten();
    pythons.filter(is_allowed).unique().collect()
}

pub(super) fn is_for_one_python(spec: &Spec) -> bool {
    matches!(&spec.build, Build::Python(python) if python.single)
        || spec.presets("DISTUTILS_SINGLE_IMPL")
}

/// Lists the ways in which a release does not fit the build. For each of them, a person must change the spec.
pub(super) fn questions(spec: &Spec, release: &Release) -> impl Iterator<Item = String> {
    let ranges = release.requires.iter().map(|it| it.python.as_deref());
    let pythons = other_pythons(spec, ranges);
    pythons.into_iter().chain(other_backend(spec, release))
}

/// Returns a message if the release allows none of the spec's versions of Python. `ranges` has the `Requires-Python`
/// of each file of the release.
pub fn other_pythons<'a>(
    spec: &Spec,
    ranges: impl Iterator<Item = Option<&'a str>>,
) -> Option<String> {
    let pythons = spec.build.pythons()?;
    let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
    let mut pairs = pythons.iter().cartesian_product(&ranges);
    let range = printable(ranges.first()?);
    (!pairs.any(|(python, range)| python.is_allowed_by(Some(range)))).then(|| {
        format!(
            "the release requires Python `{range}`; add such a version to `versions` in the build"
        )
    })
}

/// Returns a message if the release has a different build backend than the spec. distutils-r1 dies on such a
/// difference, unless DISTUTILS_UPSTREAM_PEP517 says that it is intended.
fn other_backend(spec: &Spec, release: &Release) -> Option<String> {
    let Build::Python(build) = &spec.build else {
        return None;
    };
    let module = release.requires.first()?.backend.as_deref()?;
    let (ours, theirs) = (build.backend.as_str(), gentoo_backend(module));
    let fits = [theirs, OWN_BACKEND, "no"].contains(&ours);
    (!fits && !spec.presets("DISTUTILS_UPSTREAM_PEP517")).then(|| {
        let (module, version) = (printable(module), &release.version);
        format!(
            "the release is built with `{module}`, but the spec's backend is {ours}; \
             add `overrides: {{\">={version}\": {{build: {{python: {{backend: {theirs}}}}}}}}}` to the spec"
        )
    })
}

pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
