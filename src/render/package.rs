//! A package's folder: ebuilds, Manifest, metadata.xml and files.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Serialize;

use super::{Templates, ebuild};
use crate::gentoo::{Manifest, PackageName, UseFlag, split_version};
use crate::resolve::Ebuild;
use crate::spec::{Maintainer, Problem, Project, Upstream};

/// What `metadata.xml` sees.
#[derive(Serialize)]
pub struct MetadataVariables<'a> {
    pub maintainers: &'a [Maintainer],
    pub flags: BTreeMap<&'a UseFlag, &'a str>,
    pub github: Option<&'a str>,
}

/// A package with no locked version has no folder.
pub fn files(
    project: &Project,
    templates: &Templates<'_>,
    ebuilds: &[Ebuild<'_>],
) -> Result<Vec<(String, Vec<u8>)>, Problem> {
    let Some(package) = ebuilds.first().map(|ebuild| ebuild.file) else {
        return Ok(Vec::new());
    };
    let name = &package.name;
    let mut files: Vec<_> = package
        .files
        .iter()
        .map(|(path, bytes)| (format!("{name}/files/{path}"), bytes.clone()))
        .collect();
    for ebuild in ebuilds {
        files.push((ebuild.path(), ebuild::render(project, templates, ebuild)?));
    }

    let mut manifest = manifest(project, ebuilds)?;
    for kept in ebuilds
        .iter()
        .flat_map(|ebuild| package.kept_below(&ebuild.version))
    {
        for (path, bytes) in kept {
            let in_overlay = format!("{name}/{path}");
            if path == "Manifest" {
                let own = Manifest::from_str(&String::from_utf8_lossy(bytes))
                    .map_err(|error| Problem::in_file(format!("specs/{name}/stable"), error))?;
                manifest.0 = own.0.into_iter().chain(manifest.0).collect();
            } else if path.ends_with(".ebuild") && !is_ebuild_of(name, path) {
                let problem = Problem::in_file(
                    format!("specs/{name}/stable"),
                    format!("{path} has the package's former name"),
                );
                return Err(problem.help(
                    "rename it, and mend what ${P} and ${PN} stood for in it; or remove its folder",
                ));
            } else if !files.iter().any(|(known, _)| *known == in_overlay) {
                files.push((in_overlay, bytes.clone()));
            }
        }
    }
    if !manifest.0.is_empty() {
        files.push((
            format!("{name}/Manifest"),
            manifest.to_string().into_bytes(),
        ));
    }

    let flags = ebuilds.iter().flat_map(|ebuild| &ebuild.flags);
    let metadata = MetadataVariables {
        maintainers: package
            .base
            .maintainers
            .as_ref()
            .unwrap_or(&project.maintainers),
        flags: flags
            .filter_map(|(name, flag)| Some((name, flag.description.as_deref()?)))
            .collect(),
        github: match &package.base.upstream {
            Upstream::Github(feed) => Some(&feed.repo),
            Upstream::Git(feed) => github_repo(&feed.url),
            Upstream::NvidiaRedist(_) | Upstream::Page(_) | Upstream::Absent => None,
        },
    };
    files.push((
        format!("{name}/metadata.xml"),
        templates.render("metadata.xml", metadata)?,
    ));
    Ok(files)
}

fn is_ebuild_of(package: &PackageName, file: &str) -> bool {
    split_version(file.trim_end_matches(".ebuild")).is_some_and(|(name, _)| name == package.name())
}

pub fn github_repo(url: &str) -> Option<&str> {
    url.strip_prefix("https://github.com/")
        .map(|repo| repo.trim_end_matches('/').trim_end_matches(".git"))
}

fn manifest(project: &Project, ebuilds: &[Ebuild<'_>]) -> Result<Manifest, Problem> {
    let mut manifest = Manifest::default();
    for ebuild in ebuilds {
        for file in ebuild.sources().map(|archive| archive.file) {
            let mut entry = file.entry();
            // Portage and pkgcheck refuse a Manifest whose lines have different sets of hashes.
            entry
                .digests
                .retain(|kind, _| project.settings.hashes.contains(kind));
            if let Some(conflict) = manifest
                .0
                .insert(file.name.clone(), entry.clone())
                .and_then(|other| other.conflict(&entry))
            {
                let lock = crate::lock::Lock::path(ebuild.file.lock_owner());
                return Err(Problem::in_file(
                    lock,
                    format!("two releases disagree about {}: {conflict}", file.name),
                ));
            }
        }
    }
    Ok(manifest)
}
