//! A package's folder: ebuilds, Manifest, metadata.xml and files.

use std::collections::BTreeMap;
use std::str::FromStr;

use itertools::Itertools;
use serde::Serialize;

use super::{Templates, ebuild};
use crate::gentoo::{Manifest, PackageName, UseFlag, split_version};
use crate::resolve::Ebuild;
use crate::spec::{Files, Maintainer, PackageFile, Problem, Project, Upstream};

/// The variables that the template `metadata.xml` gets.
#[derive(Serialize)]
pub struct MetadataVariables<'a> {
    pub maintainers: &'a [Maintainer],
    pub flags: BTreeMap<&'a UseFlag, &'a str>,
    pub github: Option<&'a str>,
    pub pypi: Option<&'a str>,
    /// The spec's other remote-ids, each as its type and its value.
    pub remote_ids: Vec<(&'a str, String)>,
}

/// Renders the files of a package's folder. A package that has no ebuild gets no folder.
pub fn files(
    project: &Project,
    templates: &Templates<'_>,
    ebuilds: &[Ebuild<'_>],
) -> Result<Files, Problem> {
    let Some(package) = ebuilds.first().map(|ebuild| ebuild.file) else {
        return Ok(Files::new());
    };
    let name = &package.name;
    let mut files = Files::new();
    for (path, bytes) in &package.files {
        files.insert(format!("{name}/files/{path}"), bytes.clone());
    }
    for ebuild in ebuilds {
        files.insert(ebuild.path(), ebuild::render(project, templates, ebuild)?);
    }
    let mut manifest = manifest(project, ebuilds)?;
    for ebuild in ebuilds {
        for kept in package.kept_below(&ebuild.version) {
            add_kept(name, kept, &mut files, &mut manifest)?;
        }
    }
    if !manifest.0.is_empty() {
        files.insert(
            format!("{name}/Manifest"),
            manifest.to_string().into_bytes(),
        );
    }
    let metadata = templates.render("metadata.xml", metadata(project, package, ebuilds))?;
    files.insert(format!("{name}/metadata.xml"), metadata);
    Ok(files)
}

/// Adds the files and digests of a stable revision from `stable/`. A current file or digest of the same name wins.
fn add_kept(
    name: &PackageName,
    kept: &Files,
    files: &mut Files,
    manifest: &mut Manifest,
) -> Result<(), Problem> {
    let folder = format!("specs/{name}/stable");
    for (path, bytes) in kept {
        if path == "Manifest" {
            let Manifest(entries) = Manifest::from_str(&String::from_utf8_lossy(bytes))
                .map_err(|error| Problem::in_file(&folder, error))?;
            for (distfile, entry) in entries {
                manifest.0.entry(distfile).or_insert(entry);
            }
        } else if path.ends_with(".ebuild") && !is_ebuild_of(name, path) {
            let problem =
                Problem::in_file(&folder, format!("{path} has the package's former name"));
            return Err(problem.help(
                "rename the ebuild, and fix each use of ${P} and ${PN} in it that meant the old name; or remove its folder",
            ));
        } else {
            files
                .entry(format!("{name}/{path}"))
                .or_insert_with(|| bytes.clone());
        }
    }
    Ok(())
}

fn metadata<'a>(
    project: &'a Project,
    package: &'a PackageFile,
    ebuilds: &'a [Ebuild<'_>],
) -> MetadataVariables<'a> {
    let spec = &package.base;
    let flags = ebuilds.iter().flat_map(|ebuild| &ebuild.flags);
    let described = flags.filter_map(|(name, flag)| Some((name, flag.description.as_deref()?)));
    let github = match &spec.upstream {
        Upstream::Github(feed) => Some(feed.repo.as_str()),
        Upstream::Git(feed) => github_repo(&feed.url),
        Upstream::NvidiaRedist(_) | Upstream::Page(_) | Upstream::Pypi(_) | Upstream::Absent => {
            None
        }
    };
    let pypi = spec.upstream.pypi().map(|feed| feed.name.as_str());
    let derived = [("github", github), ("pypi", pypi)];
    let given = spec.remote_ids.iter();
    let given = given.flat_map(|(kind, ids)| ids.iter().map(|id| (&**kind, id.to_string())));
    let others = given.filter(|(kind, id)| !derived.contains(&(*kind, Some(id.as_str()))));
    MetadataVariables {
        maintainers: spec.maintainers.as_ref().unwrap_or(&project.maintainers),
        flags: described.collect(),
        github,
        pypi,
        remote_ids: others.unique().collect(),
    }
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
            let earlier = manifest.0.insert(file.name.clone(), entry.clone());
            if let Some(conflict) = earlier.and_then(|earlier| earlier.conflict(&entry)) {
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
