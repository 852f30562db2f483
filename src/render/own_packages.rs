//! The packages that nvoverlay writes with no spec: its own live ebuild, the test runner, and `nvidia-stack`.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use serde_json::json;

use super::Templates;
use super::package::{MetadataVariables, github_repo};
use crate::spec::Files;
use crate::spec::{Problem, Project};

const PROGRAM: &str = env!("CARGO_PKG_NAME");
const RUNNER: &str = concat!(env!("CARGO_PKG_NAME"), "-runner");
/// pkgcheck allows a package 50 KiB of files, so the runner's adapters are a package of their own.
const ADAPTERS: &str = concat!(env!("CARGO_PKG_NAME"), "-runner-adapters");
/// Raise this version after any change to `runner/`, both here and in gpu-test.eclass. Otherwise the change does not
/// reach systems that have the test runner installed.
const RUNNER_VERSION: u32 = 3;
const STACK: &str = "nvidia-stack";
/// Raise this version after any change to `stack/`. Otherwise the change does not reach installed systems.
const STACK_VERSION: u32 = 1;

static RUNNER_SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/runner");
static STACK_SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/stack");

/// A package of Python sources, which go into its `files` folder.
struct Program {
    name: &'static str,
    version: u32,
    template: &'static str,
    /// Each file's path below `files`, with its text.
    sources: Vec<(String, &'static [u8])>,
}

/// Checks whether the path is in one of the packages that nvoverlay writes with no spec.
pub fn is_built_in(path: &str) -> bool {
    [PROGRAM, RUNNER, ADAPTERS, STACK]
        .iter()
        .any(|name| path.starts_with(&format!("dev-util/{name}/")))
}

/// Renders nvoverlay's own live ebuild. There is none unless overlay.yaml says where nvoverlay's source is.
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
    for program in runner_packages() {
        tree.extend(program.files(project, templates)?);
    }
    Ok(tree)
}

pub fn stack(project: &Project, templates: &Templates<'_>) -> Result<Files, Problem> {
    stack_package().files(project, templates)
}

fn runner_packages() -> [Program; 2] {
    let adapters = RUNNER_SOURCES.get_dir("adapters");
    let adapters = adapters.expect("the runner has adapters");
    let packages = [
        (RUNNER, "runner.ebuild", &RUNNER_SOURCES),
        (ADAPTERS, "runner-adapters.ebuild", adapters),
    ];
    packages.map(|(name, template, folder)| Program {
        name,
        version: RUNNER_VERSION,
        template,
        sources: sources(folder, folder).collect(),
    })
}

fn stack_package() -> Program {
    let folders = [&STACK_SOURCES].into_iter().chain(STACK_SOURCES.dirs());
    Program {
        name: STACK,
        version: STACK_VERSION,
        template: "stack.ebuild",
        sources: Vec::from_iter(folders.flat_map(|it| sources(it, &STACK_SOURCES))),
    }
}

/// Lists the Python files in `folder`, by their paths below `top`.
fn sources(
    folder: &'static Dir<'static>,
    top: &'static Dir<'static>,
) -> impl Iterator<Item = (String, &'static [u8])> {
    folder.files().filter_map(|file| {
        let path = file.path().strip_prefix(top.path()).ok()?.to_str()?;
        path.ends_with(".py")
            .then(|| (path.to_owned(), file.contents()))
    })
}

impl Program {
    fn files(&self, project: &Project, templates: &Templates<'_>) -> Result<Files, Problem> {
        let ebuild = templates.render(self.template, &project.settings)?;
        let mut files = package(project, templates, self.name, self.version, ebuild)?;
        for (path, text) in &self.sources {
            files.insert(
                format!("dev-util/{}/files/{path}", self.name),
                text.to_vec(),
            );
        }
        Ok(files)
    }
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
        pypi: None,
        remote_ids: Vec::new(),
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

    fn digest(programs: &[Program]) -> String {
        let sources = programs.iter().flat_map(|it| &it.sources);
        let texts = Vec::from_iter(sources.map(|(_, text)| *text));
        format!("{:.16}", Digest::sha256(texts.concat()))
    }

    #[test]
    fn the_sources_are_within_the_size_limits_of_pkgcheck() {
        let sizes = |it: &Program| Vec::from_iter(it.sources.iter().map(|(_, text)| text.len()));
        for program in runner_packages().iter().chain([&stack_package()]) {
            let is_small = |size: &usize| *size <= 20 << 10;
            assert!(sizes(program).iter().all(is_small), "{}", program.name);
        }
        // An adopted overlay also gets the test runner, and there pkgcheck's limit on a package's total size applies.
        for program in runner_packages() {
            let total: usize = sizes(&program).iter().sum();
            assert!(total <= 50 << 10, "{}", program.name);
        }
    }

    #[test]
    fn the_runners_version_changes_with_its_sources() {
        let digest = digest(&runner_packages());
        assert_eq!((RUNNER_VERSION, digest.as_str()), (3, "40fdeaad1775bbac"));

        let eclass = include_str!("../../templates/eclass/gpu-test.eclass");
        assert!(eclass.contains(&format!(">=dev-util/{RUNNER}-{RUNNER_VERSION} ")));
    }

    #[test]
    fn the_version_of_nvidia_stack_changes_with_its_sources() {
        let digest = digest(&[stack_package()]);
        assert_eq!((STACK_VERSION, digest.as_str()), (1, "d8567b15fd512850"));
    }
}
