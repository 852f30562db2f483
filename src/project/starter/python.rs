//! Writes a first spec for a project in Python's package index, from the metadata of its newest release.

use std::collections::BTreeSet;

use itertools::join;

use super::{FirstSpec, Starter, licences};
use crate::bump::BumpError;
use crate::fetch::Downloader;
use crate::lock::Lock;
use crate::project::ProjectError;
use crate::python::{
    Metadata, OWN_BACKEND, Requirement, cuda_major_of, gentoo_backend, normal_name,
};
use crate::spec::{ProjectName, PypiFeed, Url};
use crate::upstream::{FeedError, Offer, PythonMetadata, python_releases, with_claims};

/// The labels of a `Project-URL` that can serve as the homepage. The best label comes first.
const HOMEPAGES: [&str; 5] = [
    "homepage",
    "repository",
    "source",
    "source code",
    "documentation",
];

pub struct PythonProject {
    pub name: ProjectName,
    /// Forces the use of wheels. Otherwise the sdist is used, if the newest release has a usable sdist.
    pub wheels: bool,
    pub homepage: Option<Url>,
}

impl Starter<'_> {
    pub(super) fn for_python(
        &self,
        project: &PythonProject,
        downloader: &Downloader<'_>,
    ) -> Result<FirstSpec, ProjectError> {
        let name = &project.name;
        let (upstream, build, metadata) = self.source(project, downloader)?;
        let spdx = ["License-Expression", "License"].map(|key| metadata.first(key));
        let detected = spdx.into_iter().flatten().find_map(licences::from_spdx);
        let license = self.license.as_ref().map(ToString::to_string).or(detected);
        let license = license.ok_or_else(|| {
            self.problem(&format!(
                "the metadata of {name} names no well-known licence"
            ))
            .help("name it with --license")
        })?;
        let homepage = project.homepage.clone().or_else(|| homepage(&metadata));
        let homepage = homepage.ok_or_else(|| {
            self.problem(&format!("the metadata of {name} names no homepage"))
                .help("name it with --homepage")
        })?;
        let description = self.description(metadata.first("Summary").map(str::to_owned));

        let mut spec =
            format!("description: {description}\nhomepage: {homepage}\nlicense: \"{license}\"\n");
        spec += &format!("upstream:\n  pypi: {upstream}\n");
        let extras = metadata
            .all("Provides-Extra")
            .flat_map(str::parse::<ProjectName>);
        if let extras @ [_, ..] = &Vec::from_iter(extras)[..] {
            spec += "# Some projects list what they really need under an extra. Keep those that you want.\n";
            spec += &format!("# python: {{extras: [{}]}}\n", join(extras, ", "));
        }
        let majors = cuda_majors(&metadata);
        if !majors.is_empty() {
            spec += &format!("cuda:\n  majors: [{}]\n", join(majors, ", "));
        }
        spec += &format!("build:{build}\n");
        Ok(FirstSpec { spec, eula: None })
    }

    /// Chooses between the sdist and the wheels. Returns the YAML of the feed and of the build, and the metadata.
    fn source(
        &self,
        project: &PythonProject,
        downloader: &Downloader<'_>,
    ) -> Result<(String, String, Metadata), ProjectError> {
        let name = &project.name;
        let wheels = newest(name, true, downloader).map_err(BumpError::from)?;
        let sdist = newest(name, false, downloader).map_err(BumpError::from)?;
        let read = |offer: &Offer| {
            let file = offer
                .files
                .iter()
                .min_by_key(|it| it.claim.as_ref().map(|it| it.size));
            let metadata = file.map(|it| PythonMetadata::read(it, downloader));
            metadata.transpose().map_err(BumpError::from)
        };
        if !project.wheels
            && let Some(sdist) = read(&sdist)?
        {
            let backend = gentoo_backend(sdist.build_system.backend());
            // An sdist that brings its own build backend is often a stub that downloads a wheel.
            if backend != OWN_BACKEND || wheels.files.is_empty() {
                let mut build = format!("\n  python:\n    backend: {backend}");
                if wheels.files.iter().any(|it| it.role.platform.is_some()) {
                    build += "\n    extension: true";
                } else if wheels.files.is_empty() {
                    build += "\n    # Add `extension: true` if it compiles modules.";
                }
                return Ok((name.to_string(), build, sdist.core));
            }
        }
        let wheel = read(&wheels)?.ok_or_else(|| {
            self.problem(&format!("{name} {} has no wheel for Linux", wheels.label))
        })?;
        let upstream = format!("{{name: {name}, wheels: true}}");
        Ok((upstream, " wheel".to_owned(), wheel.core))
    }
}

/// Finds the newest final release, or else the newest pre-release. The release may have no files of the requested kind.
fn newest(
    name: &ProjectName,
    wheels: bool,
    downloader: &Downloader<'_>,
) -> Result<Offer, FeedError> {
    let name = name.clone();
    let listing = python_releases(downloader.client, &PypiFeed { name, wheels }, &[])?;
    let best = listing
        .releases
        .iter()
        .max_by_key(|it| (!it.prerelease, &it.rank));
    let offer = best
        .and_then(|it| it.offer.as_ref())
        .expect("a listing has a release");
    with_claims(offer, downloader.client, &Lock::default())
}

fn homepage(metadata: &Metadata) -> Option<Url> {
    let labelled = |label: &str| {
        let mut urls = metadata
            .all("Project-URL")
            .filter_map(|it| it.split_once(','));
        urls.find_map(|(it, url)| (normal_name(it) == label).then_some(url.trim()))
    };
    let urls = metadata.first("Home-page").into_iter();
    urls.chain(HOMEPAGES.into_iter().filter_map(labelled))
        .find_map(|url| url.parse().ok())
}

/// Finds the CUDA major versions in the name of the Python project and in the names of its requirements.
fn cuda_majors(metadata: &Metadata) -> BTreeSet<u32> {
    let requirements = metadata
        .all("Requires-Dist")
        .flat_map(str::parse::<Requirement>);
    let plain = requirements.filter(|it| it.marker.evaluate_extras(&[]));
    let names = plain
        .map(|it| it.name.to_string())
        .chain(metadata.first("Name").map(normal_name));
    names.filter_map(|name| cuda_major_of(&name)).collect()
}
