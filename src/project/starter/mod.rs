//! Writes a first spec for a new package, from the information in the package's feed.

mod licences;
mod python;

use std::path::Path;

use itertools::join;

pub use self::python::PythonProject;
use super::ProjectError;
use super::init::write_new;
use crate::bump::BumpError;
use crate::fetch::{Client, Downloader};
use crate::gentoo::{License, Name, PackageName};
use crate::overlay::State;
use crate::spec::Project;
use crate::spec::{GithubRepo, LICENSE_GROUPS, Problem, RedistFeed, Url};
use crate::sys::{Files, FsError, fs};
use crate::upstream::Component;
use crate::upstream::{Shape, describe_repository, newest_release};

/// The error that asks for `--tag` shows at most this many kinds of tag.
const MAX_KINDS: usize = 8;
/// The size limit of `license_groups`, in MiB.
const MAX_GROUPS: u64 = 1;
const SCHEMA_LINE: &str = "# yaml-language-server: $schema=../../package.schema.json";

pub enum FeedChoice {
    Redist {
        product: Name,
        url: Option<Url>,
        component: Option<Name>,
    },
    Github {
        repo: GithubRepo,
        /// An example of the kind of tag that releases have.
        tag: Option<String>,
    },
    Pypi(PythonProject),
}

pub struct Starter<'a> {
    pub package: &'a PackageName,
    pub feed_choice: FeedChoice,
    pub license: Option<License>,
}

struct FirstSpec {
    spec: String,
    /// The licence that the spec names, if the product has its own licence.
    eula: Option<Eula>,
}

struct Eula {
    name: String,
    text: String,
}

impl Starter<'_> {
    /// Writes the spec. Returns the files that were written, by their paths from the project's root.
    pub fn write(
        &self,
        project: &Project,
        state: &State,
        downloader: &Downloader<'_>,
    ) -> Result<Files, ProjectError> {
        let (package, client) = (self.package, downloader.client);
        if project.packages.contains_key(package) {
            return Err(ProjectError::BadArgument(format!(
                "{package} has a spec already"
            )));
        }
        let draft = match &self.feed_choice {
            FeedChoice::Github { repo, tag } => self.for_github(client, repo, tag.as_deref())?,
            FeedChoice::Pypi(python) => self.for_python(python, downloader)?,
            FeedChoice::Redist {
                product,
                url,
                component,
            } => {
                let feed = RedistFeed::new(product.clone(), url.clone());
                self.for_redist(client, &feed, component.as_ref())?
            }
        };
        let spec = format!("{SCHEMA_LINE}\n{}", draft.spec);
        let mut files = Files::from([(format!("specs/{package}/package.yaml"), spec.into_bytes())]);
        let mut groups = None;
        if let Some(Eula { name, text }) = draft.eula
            && !project.files.contains_key(&format!("licenses/{name}"))
        {
            groups = Some(add_to_eulas(&project.root, state, &name)?);
            files.insert(format!("specs/files/licenses/{name}"), text.into_bytes());
        }
        write_new(&project.root, &files)?;
        files.extend(groups.map(|text| (LICENSE_GROUPS.to_owned(), text.into_bytes())));
        Ok(files)
    }

    fn for_github(
        &self,
        client: &Client,
        repo: &GithubRepo,
        example: Option<&str>,
    ) -> Result<FirstSpec, ProjectError> {
        let about = describe_repository(client, repo).map_err(BumpError::from)?;
        let detected = about.spdx_license.as_deref().and_then(licences::from_spdx);
        let Some(license) = self.license.as_ref().map(License::to_string).or(detected) else {
            let problem = self.problem("GitHub does not know the licence");
            return Err(problem.help("name it with --license").into());
        };
        let tag = self.shape(&about.tags, example)?;
        let description = self.description(about.description);
        let spec = format!(
            "\
description: {description}
homepage: https://github.com/{repo}
license: {license}
upstream:
  github:
    repo: {repo}
    tag: {tag}
build:
  cmake:
    # options: {{BUILD_TESTING: OFF}}
    # products: {{libraries: [], headers: [], programs: []}}
"
        );
        Ok(FirstSpec { spec, eula: None })
    }

    fn shape(&self, tags: &[String], example: Option<&str>) -> Result<Shape, Problem> {
        if let Some(example) = example {
            let known = Shape::of(example).filter(|_| tags.iter().any(|tag| tag == example));
            let unknown = || {
                self.problem(&format!(
                    "the repository has no tag {example} with a version in it"
                ))
            };
            return known.map(|(shape, _)| shape).ok_or_else(unknown);
        }
        Shape::of_releases(tags).map_err(|kinds| match kinds[..] {
            [] => self.problem("no tag of the repository has the version of a release in it"),
            _ => self
                .problem("the repository has several kinds of tag, and it is not clear which kind marks a release")
                .help(format!("name one with --tag: {}", join(kinds.iter().take(MAX_KINDS), ", "))),
        })
    }

    fn for_redist(
        &self,
        client: &Client,
        feed: &RedistFeed,
        wanted: Option<&Name>,
    ) -> Result<FirstSpec, ProjectError> {
        let base = feed.base();
        let product = &feed.product;
        let components = newest_release(client, &base).map_err(BumpError::from)?;
        let Some(component) = choose_component(&components, product, wanted) else {
            let names = join(components.iter().map(|component| &component.name), ", ");
            return Err(self
                .problem("choose a component with --component")
                .help(names)
                .into());
        };
        let eula = Eula::of(product, component);
        let license = self
            .license
            .as_ref()
            .map_or(eula.name.clone(), License::to_string);
        let description = self.description(component.title.clone());

        let mut spec =
            format!("description: {description}\nhomepage: {base}\nlicense: {license}\n");
        spec += &format!("upstream:\n  nvidia-redist:\n    product: {product}\n");
        if let Some(url) = &feed.url {
            spec += &format!("    url: {url}\n");
        }
        spec += &format!("    component: {}\n", component.name);
        if components.len() > 1 {
            let others = components
                .iter()
                .map(|it| &it.name)
                .filter(|name| **name != component.name);
            spec += &format!("    ignore: [{}]\n", join(others, ", "));
        }
        spec += "build:\n  prebuilt:\n";
        if !component.has_cuda_variants {
            spec += "    # The feed names no CUDA major version. For a CUDA library, replace the next line with `cuda: {majors: [...]}`.\n";
            spec += &format!(
                "    install: {{from: ., to: /opt/{}}}\n",
                self.package.name()
            );
        }
        spec += "    # products: {libraries: [], headers: [], programs: []}\n";
        let eula = self.license.is_none().then_some(eula);
        Ok(FirstSpec { spec, eula })
    }

    /// Returns the description as a JSON string. That is valid YAML, and the quotes keep a feed's text from
    /// becoming keys.
    fn description(&self, text: Option<String>) -> String {
        let text = text.unwrap_or_default().replace(char::is_control, " ");
        let mut words: Vec<_> = text.trim_end_matches('.').split_whitespace().collect();
        while words.join(" ").chars().count() > 80 {
            words.pop();
        }
        if words.is_empty() {
            words.push(self.package.name());
        }
        serde_json::Value::from(words.join(" ")).to_string()
    }

    fn problem(&self, message: &str) -> Problem {
        Problem::in_file(format!("specs/{}", self.package), message)
    }
}

/// Finds the `wanted` component. By default, takes the only component, or the component that is named like the product.
fn choose_component<'a>(
    components: &'a [Component],
    product: &Name,
    wanted: Option<&Name>,
) -> Option<&'a Component> {
    if let Some(wanted) = wanted {
        return components.iter().find(|it| it.name == *wanted);
    }
    if let [only] = components {
        return Some(only);
    }
    let bare = |name: &str| name.trim_start_matches("lib").replace('_', "");
    components
        .iter()
        .find(|it| bare(&it.name) == product.replace('_', ""))
}

impl Eula {
    fn of(product: &Name, component: &Component) -> Self {
        let mut text = format!("NVIDIA's licence for {product}. Its terms are in each archive");
        if let Some(url) = &component.license {
            text += &format!(", and at\n{url}");
        }
        text += "\n\nRead them before you accept it.\n";
        let name = format!("NVIDIA-{product}");
        Self { name, text }
    }
}

/// Adds the licence to `@EULA` in the project's `license_groups`, and returns the file's new text.
fn add_to_eulas(root: &Path, state: &State, license: &str) -> Result<String, FsError> {
    let path = root.join(LICENSE_GROUPS);
    let groups = fs::optional(fs::read_text(&path, MAX_GROUPS))?;
    let groups = with_eula(&groups.unwrap_or_default(), license);
    fs::replace(&path, state.scratch(), &groups)?;
    Ok(groups)
}

/// Returns `license_groups` with this licence in `@EULA`. Portage's default, `* -@EULA`, then makes users accept it.
fn with_eula(groups: &str, license: &str) -> String {
    let mut lines = Vec::from_iter(groups.lines().map(str::to_owned));
    match lines
        .iter_mut()
        .find(|line| line.split_whitespace().next() == Some("EULA"))
    {
        Some(line) if line.split_whitespace().any(|name| name == license) => {}
        Some(line) => *line = format!("{} {license}", line.trim_end()),
        None => lines.push(format!("EULA {license}")),
    }
    lines.join("\n") + "\n"
}
