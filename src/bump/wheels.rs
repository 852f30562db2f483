//! Checks that a release supports the build's Python versions, and that all its wheels have been uploaded.

use std::collections::BTreeSet;

use super::passed_over::Reason;
use crate::cuda::Platform;
use crate::python::PythonVersion;
use crate::resolve::{best_wheels, is_wanted, other_pythons};
use crate::spec::{Settings, Spec};
use crate::upstream::Offer;

/// Returns a question for a person if the index says that the release supports none of the build's Python versions.
pub fn for_other_pythons(offer: &Offer, spec: &Spec) -> Option<Reason> {
    let ranges = offer.files.iter().map(|file| file.requires_python());
    other_pythons(spec, ranges).map(Reason::Question)
}

/// Finds the missing wheels. A wheel is missing if a previous release had one for a Python version that this release
/// still allows.
pub fn missing(
    offer: &Offer,
    forerunners: &[Offer],
    spec: &Spec,
    settings: &Settings,
) -> Option<Reason> {
    let pythons = spec.build.pythons().filter(|_| spec.build.is_wheel())?;
    let is_allowed = |python: &&PythonVersion| {
        let mut files = offer.files.iter();
        files.any(|file| python.is_allowed_by(file.requires_python()))
    };
    let allowed = Vec::from_iter(pythons.iter().filter(is_allowed));
    let served = |offer: &Offer| {
        let roles = offer.files.iter().map(|file| &file.role);
        let wanted = Vec::from_iter(roles.filter(|role| is_wanted(role, spec, settings)));
        BTreeSet::from_iter(best_wheels(&wanted, &allowed).into_keys())
    };
    let present = served(offer);
    if present.is_empty() {
        let all = allowed.iter().map(ToString::to_string);
        return Some(Reason::MissingWheels(all.collect()));
    }
    // If a project has both pure and compiled wheels, the pure wheel is often uploaded first.
    let is_pure = |set: &Served<'_>| set.iter().all(|(platform, _)| platform.is_none());
    let has_both = |it: &Offer| {
        !is_pure(&served(it))
            && it
                .files
                .iter()
                .any(|file| file.role.platform.is_none() && file.role.python.is_some())
    };
    if is_pure(&present) && forerunners.last().is_some_and(has_both) {
        return Some(Reason::OnlyPureWheel);
    }

    let expected = BTreeSet::from_iter(forerunners.iter().flat_map(served));
    let mut missing = Vec::new();
    for platform in platforms(&present, spec, settings) {
        let has = |set: &Served<'_>, python: &PythonVersion| {
            set.contains(&(Some(platform), python)) || set.contains(&(None, python))
        };
        let lacking = allowed
            .iter()
            .filter(|it| has(&expected, it) && !has(&present, it));
        missing.extend(lacking.map(|python| format!("{python} on {platform}")));
    }
    (!missing.is_empty()).then_some(Reason::MissingWheels(missing))
}

/// The platform and Python version of each wheel that would be installed. A pure wheel has no platform.
type Served<'a> = BTreeSet<(Option<Platform>, &'a PythonVersion)>;

/// Lists the platforms that need wheels. A platform that the spec lists as `gone` counts only if the release has some
/// wheel for it.
fn platforms(present: &Served<'_>, spec: &Spec, settings: &Settings) -> Vec<Platform> {
    let all = settings.arches.iter().copied().map(Platform::from);
    let is_expected = |platform: &Platform| {
        !spec.releases.gone.contains(platform)
            || present.iter().any(|(it, _)| *it == Some(*platform))
    };
    all.filter(is_expected).collect()
}
