//! Where a release of a Python project does not fit the spec's build. A person must then change the spec.

use itertools::Itertools;

use super::python::printable;
use crate::lock::Release;
use crate::python::{OWN_BACKEND, gentoo_backend};
use crate::spec::{Build, Spec};

pub(super) fn questions(spec: &Spec, release: &Release) -> impl Iterator<Item = String> {
    let ranges = release.requires.iter().map(|it| it.python.as_deref());
    let pythons = other_pythons(spec, ranges);
    pythons.into_iter().chain(other_backend(spec, release))
}

/// `ranges` has the `Requires-Python` of each of the release's files.
pub fn other_pythons<'a>(
    spec: &Spec,
    ranges: impl Iterator<Item = Option<&'a str>>,
) -> Option<String> {
    let pythons = spec.build.pythons()?;
    let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
    let mut pairs = pythons.iter().cartesian_product(&ranges);
    let range = printable(ranges.first()?);
    (!pairs.any(|(python, range)| python.is_allowed_by(Some(range)))).then(|| {
        format!("it requires Python `{range}`; add such a version to `versions` in the build")
    })
}

/// distutils-r1 dies on such a mismatch, unless DISTUTILS_UPSTREAM_PEP517 says that it is meant.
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
            "it is built with `{module}`, but the spec's backend is {ours}; \
             add `overrides: {{\">={version}\": {{build: {{python: {{backend: {theirs}}}}}}}}}` to the spec"
        )
    })
}
