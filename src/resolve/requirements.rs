//! Turns one Python requirement into the atoms that meet it.

use std::collections::BTreeSet;

use itertools::join;

use super::python_build::is_for_one_python;
use crate::gentoo::PackageName;
use crate::python::{
    Bounds, Requirement, VersionOrUrl, VersionSpecifier, cuda_major_of, normal_name,
};
use crate::spec::{Build, PackageFile, Project, ProjectPattern, Spec, Upstream};

pub(super) const USEDEP: &str = "${PYTHON_USEDEP}";

pub(super) struct Meaning {
    pub atoms: Vec<String>,
    /// True if the atoms do not install a Python project of the required name and version.
    pub is_replaced: bool,
}

/// Finds the atoms that meet a requirement of the package that has `spec`. An error says why a person must decide.
pub(super) fn meaning(
    requirement: &Requirement,
    spec: &Spec,
    project: &Project,
) -> Result<Meaning, String> {
    let name = requirement.name.as_ref();
    let replaced = |atoms| Meaning {
        atoms,
        is_replaced: true,
    };
    if has(&spec.python.drop, name) {
        return Ok(replaced(Vec::new()));
    }
    let mut mapped = spec.python.map.iter();
    if let Some((_, atom)) = mapped.find(|(pattern, _)| pattern.matches(name)) {
        let (package, tail) = atom.split_at(atom.find([':', '[']).unwrap_or(atom.len()));
        let specifiers = specifiers(requirement).unwrap_or_default();
        let mut files = project.packages.values();
        let bounds = match files.any(|file| *file.name == *package && is_library(file)) {
            true => Bounds::for_library(specifiers),
            false => Bounds::new(specifiers),
        };
        return Ok(replaced(
            bounds.ok_or(NO_SUCH_VERSION)?.atoms(package, tail),
        ));
    }

    let specifiers = specifiers(requirement)?;
    let provider = provider(name, project)?;
    let is_part = provider.is_some_and(|it| has(&it.base.python.contains, name));
    let is_library = provider.is_some_and(is_library);
    let bounds = match (is_part, is_library) {
        (true, _) => Some(Bounds::default()),
        (false, true) => Bounds::for_library(specifiers),
        (false, false) => Bounds::new(specifiers),
    };
    let mut flags = provider.map_or(Vec::new(), |it| flags_for(requirement, &it.base));
    let stand_in = provider.filter(|it| !is_made_from(it, name));
    if let Some(stand_in) = stand_in {
        let is_toolkit = matches!(stand_in.base.build, Build::Toolkit(_));
        check_cuda_major(name, spec, is_part && is_toolkit)?;
    }
    if !is_library {
        check_extras(requirement, provider)?;
        flags.push(usedep(provider, spec)?.to_owned());
    }
    let package = match provider {
        Some(file) => file.name.clone(),
        // ::gentoo has no Python package with a CUDA major version in its name.
        None if cuda_major_of(name).is_some() => {
            return Err("no spec has that name under `python: provides:`".to_owned());
        }
        None => format!("dev-python/{name}")
            .parse::<PackageName>()
            .map_err(|_| "Gentoo allows no package of that name")?,
    };
    let tail = match &flags[..] {
        [] => String::new(),
        flags => format!("[{}]", flags.join(",")),
    };
    Ok(Meaning {
        atoms: bounds.ok_or(NO_SUCH_VERSION)?.atoms(&package, &tail),
        is_replaced: stand_in.is_some(),
    })
}

const NO_SUCH_VERSION: &str = "Gentoo cannot spell that version";

fn has(patterns: &[ProjectPattern], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}

fn specifiers(requirement: &Requirement) -> Result<&[VersionSpecifier], &'static str> {
    match &requirement.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => Ok(specifiers),
        Some(VersionOrUrl::Url(_)) => Err("that requirement names a URL, and no version"),
        None => Ok(&[]),
    }
}

fn is_library(file: &PackageFile) -> bool {
    file.base.build.pythons().is_none()
}

fn is_made_from(file: &PackageFile, name: &str) -> bool {
    matches!(&file.base.upstream, Upstream::Pypi(feed) if normal_name(&feed.name) == name)
}

/// Finds the package that is made from this Python project, or that lists it under `provides` or `contains`.
fn provider<'a>(name: &str, project: &'a Project) -> Result<Option<&'a PackageFile>, String> {
    let claims = |file: &&PackageFile| {
        let names = &file.base.python;
        is_made_from(file, name) || has(&names.provides, name) || has(&names.contains, name)
    };
    match Vec::from_iter(project.packages.values().filter(claims))[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        ref several => {
            let names = join(several.iter().map(|file| &file.name), " and ");
            Err(format!("{names} each provide or contain that project"))
        }
    }
}

/// Lists the flags of `provider` that the requirement's name and extras need.
fn flags_for(requirement: &Requirement, provider: &Spec) -> Vec<String> {
    let extras = requirement.extras.iter().map(AsRef::as_ref);
    let names = Vec::from_iter(extras.chain([requirement.name.as_ref()]));
    let flags = provider.python.flags.iter();
    let needed = flags.filter(|(pattern, _)| names.iter().any(|name| pattern.matches(name)));
    Vec::from_iter(BTreeSet::from_iter(needed.map(|(_, it)| it.to_string())))
}

fn check_cuda_major(name: &str, spec: &Spec, is_in_toolkit: bool) -> Result<(), String> {
    match cuda_major_of(name) {
        Some(major) if spec.cuda.majors != [major] => Err(format!(
            "that project is only for CUDA {major}, and the spec does not say `cuda: {{majors: [{major}]}}`"
        )),
        // The version of a part of the toolkit does not show the CUDA major version: cuFFT 12 is in CUDA 13.
        None if is_in_toolkit && spec.cuda.majors.len() != 1 => Err(
            "that project is a part of the toolkit of one CUDA major version, and the spec does not name exactly one version under `cuda: majors:`".to_owned(),
        ),
        _ => Ok(()),
    }
}

/// Checks that the provider has each extra of the requirement, either always or with a USE flag. An extra stands for
/// more requirements, which would otherwise be lost.
fn check_extras(requirement: &Requirement, provider: Option<&PackageFile>) -> Result<(), String> {
    let is_known = |extra: &str| {
        provider.map(|it| &it.base.python).is_some_and(|names| {
            names.extras.iter().any(|it| normal_name(it) == extra)
                || names.flags.keys().any(|it| it.matches(extra))
        })
    };
    match requirement.extras.iter().find(|it| !is_known(it.as_ref())) {
        Some(extra) => Err(format!("it is not known what the extra `{extra}` needs")),
        None => Ok(()),
    }
}

fn usedep(provider: Option<&PackageFile>, spec: &Spec) -> Result<&'static str, String> {
    match provider.filter(|it| is_for_one_python(&it.base)) {
        None => Ok(USEDEP),
        Some(_) if is_for_one_python(spec) => Ok("${PYTHON_SINGLE_USEDEP}"),
        Some(it) => Err(format!(
            "{} is built for one version of Python, and this package is built for several",
            it.name
        )),
    }
}
