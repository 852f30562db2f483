//! The packages that nvoverlay writes with no spec: its own live ebuild, and the test runner.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};
use regex::bytes::{Captures, Regex};
use serde_json::json;

use super::Templates;
use super::package::{MetadataVariables, github_repo};
use crate::spec::Files;
use crate::spec::{Problem, Project};

const PROGRAM: &str = env!("CARGO_PKG_NAME");
const RUNNER: &str = concat!(env!("CARGO_PKG_NAME"), "-runner");
/// Any change to `runner/` needs a higher one, here and in the eclass, or it would not reach installed systems.
const RUNNER_VERSION: u32 = 3;

static RUNNER_SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/runner");

/// Whether the path is in one of these packages.
pub fn is_built_in(path: &str) -> bool {
    [PROGRAM, RUNNER]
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
    let ebuild = templates.render("runner.ebuild", &project.settings)?;
    let mut tree = package(project, templates, RUNNER, RUNNER_VERSION, ebuild)?;
    for file in runner_sources() {
        let path = format!("dev-util/{RUNNER}/files/{}", file.path().display());
        tree.insert(path, with_tabs(file.contents()));
    }
    Ok(tree)
}

/// pkgcheck allows a package 50 KiB of files, and the runner is larger than that when it is indented with spaces.
fn with_tabs(source: &[u8]) -> Vec<u8> {
    static INDENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?m)^(?:    )+").expect("a valid pattern"));
    let tabs = |indent: &Captures<'_>| vec![b'\t'; indent[0].len() / 4];
    INDENT.replace_all(source, tabs).into_owned()
}

fn runner_sources() -> impl Iterator<Item = &'static File<'static>> {
    let below = RUNNER_SOURCES.dirs().flat_map(Dir::files);
    let files = RUNNER_SOURCES.files().chain(below);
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
    fn the_runners_version_changes_with_its_sources() {
        let sources = Vec::from_iter(runner_sources().map(File::contents));
        let digest = format!("{:.16}", Digest::sha256(sources.concat()));
        assert_eq!((RUNNER_VERSION, digest.as_str()), (3, "a976b4ae865aa457"));

        let eclass = include_str!("../../templates/eclass/gpu-test.eclass");
        assert!(eclass.contains(&format!(">=dev-util/{RUNNER}-{RUNNER_VERSION} ")));
    }
}
