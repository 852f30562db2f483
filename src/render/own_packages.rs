//! The packages that nvoverlay writes with no spec: its own live ebuild, and the test runner.

use std::collections::BTreeMap;

use include_dir::{Dir, File, include_dir};
use serde_json::json;

use super::Templates;
use super::package::{MetadataVariables, github_repo};
use crate::spec::Files;
use crate::spec::{Problem, Project};

const PROGRAM: &str = env!("CARGO_PKG_NAME");
const RUNNER: &str = concat!(env!("CARGO_PKG_NAME"), "-runner");
/// pkgcheck allows a package 50 KiB of files, so the runner's adapters are a package of their own.
const ADAPTERS: &str = concat!(env!("CARGO_PKG_NAME"), "-runner-adapters");
/// Any change to `runner/` needs a higher one, here and in the eclass, or it would not reach installed systems.
const RUNNER_VERSION: u32 = 3;

static RUNNER_SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/runner");

/// Whether the path is in one of these packages.
pub fn is_built_in(path: &str) -> bool {
    [PROGRAM, RUNNER, ADAPTERS]
        .iter()
        .any(|name| path.starts_with(&format!("dev-util/{name}/")))
}

/// Nothing, unless overlay.yaml says where the source is.
pub fn live(project: &Project, templates: &Templates<'_>) -> Result<Files, Problem> {
    let Some(repository) = &project.settings.repository else {
        return Ok(Files::new());
    };
    let context = json!({
        "copyright": project.settings.copyright,
        "repository": repository,
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "rust_version": env!("CARGO_PKG_RUST_VERSION"),
    });
    let ebuild = templates.render("live.ebuild", context)?;
    package(project, templates, PROGRAM, 9999, ebuild)
}

pub fn runner(project: &Project, templates: &Templates<'_>) -> Result<Files, Problem> {
    let mut tree = Files::new();
    for (name, template, folder) in runner_packages() {
        let ebuild = templates.render(template, &project.settings)?;
        tree.extend(package(project, templates, name, RUNNER_VERSION, ebuild)?);
        for file in sources(folder) {
            let file_name = file.path().file_name().unwrap_or_default().display();
            let path = format!("dev-util/{name}/files/{file_name}");
            tree.insert(path, file.contents().to_vec());
        }
    }
    Ok(tree)
}

/// Each package's name, with its template and the folder of its sources.
fn runner_packages() -> [(&'static str, &'static str, &'static Dir<'static>); 2] {
    let adapters = RUNNER_SOURCES.get_dir("adapters");
    let adapters = adapters.expect("the runner has adapters");
    [
        (RUNNER, "runner.ebuild", &RUNNER_SOURCES),
        (ADAPTERS, "runner-adapters.ebuild", adapters),
    ]
}

fn sources(folder: &'static Dir<'static>) -> impl Iterator<Item = &'static File<'static>> {
    let files = folder.files();
    files.filter(|file| file.path().extension().is_some_and(|kind| kind == "py"))
}

fn package(
    project: &Project,
    templates: &Templates<'_>,
    name: &str,
    version: u32,
    ebuild: Vec<u8>,
) -> Result<Files, Problem> {
    let metadata = MetadataVariables {
        maintainers: &project.maintainers,
        flags: BTreeMap::new(),
        github: project.settings.repository.as_deref().and_then(github_repo),
    };
    Ok(Files::from([
        (format!("dev-util/{name}/{name}-{version}.ebuild"), ebuild),
        (
            format!("dev-util/{name}/metadata.xml"),
            templates.render("metadata.xml", metadata)?,
        ),
    ]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gentoo::Digest;

    #[test]
    fn each_package_of_the_runner_is_within_the_size_limits_of_pkgcheck() {
        for (name, _, folder) in runner_packages() {
            let sizes = Vec::from_iter(sources(folder).map(|file| file.contents().len()));
            assert!(sizes.iter().all(|size| *size <= 20 << 10), "{name}");
            assert!(sizes.iter().sum::<usize>() <= 50 << 10, "{name}");
        }
    }

    #[test]
    fn the_runners_version_changes_with_its_sources() {
        let files = runner_packages().into_iter().flat_map(|it| sources(it.2));
        let sources = Vec::from_iter(files.map(File::contents));
        let digest = format!("{:.16}", Digest::sha256(sources.concat()));
        assert_eq!((RUNNER_VERSION, digest.as_str()), (3, "06e650f7e261e1c6"));

        let eclass = include_str!("../../templates/eclass/gpu-test.eclass");
        assert!(eclass.contains(&format!(">=dev-util/{RUNNER}-{RUNNER_VERSION} ")));
    }
}
