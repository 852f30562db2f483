//! A first spec for a new package, from what its feed says.

use std::collections::BTreeMap;

use itertools::join;

use super::BumpError;
use crate::fetch::Client;
use crate::gentoo::{License, Name, PackageName};
use crate::spec::{GithubRepo, Problem, RedistFeed, Url};
use crate::upstream::{Shape, describe_repository, newest_release};

/// SPDX names that Gentoo spells otherwise. Most others are the same in both.
const LICENSES: [(&str, &str); 9] = [
    ("AGPL-3.0", "AGPL-3"),
    ("BSD-2-Clause", "BSD-2"),
    ("BSD-3-Clause", "BSD"),
    ("BSL-1.0", "Boost-1.0"),
    ("GPL-2.0", "GPL-2"),
    ("GPL-3.0", "GPL-3"),
    ("LGPL-3.0", "LGPL-3"),
    ("NCSA", "UoI-NCSA"),
    ("Zlib", "ZLIB"),
];

/// How many kinds of tag a question shows.
const MAX_KINDS: usize = 8;

pub enum FeedChoice {
    Redist {
        product: Name,
        url: Option<Url>,
        component: Option<Name>,
    },
    Github {
        repo: GithubRepo,
        /// One of the kind that releases have.
        tag: Option<String>,
    },
}

pub struct Starter<'a> {
    pub package: &'a PackageName,
    pub feed_choice: FeedChoice,
    pub license: Option<License>,
}

impl Starter<'_> {
    /// The files to write, by their path from the project's root.
    pub fn files(&self, client: &Client) -> Result<BTreeMap<String, String>, BumpError> {
        let mut files = BTreeMap::new();
        let spec = match &self.feed_choice {
            FeedChoice::Github { repo, tag } => self.for_github(client, repo, tag.as_deref())?,
            FeedChoice::Redist {
                product,
                url,
                component,
            } => {
                let feed = RedistFeed::new(product.clone(), url.clone());
                self.for_redist(client, &feed, component.as_ref(), &mut files)?
            }
        };
        let modeline = "# yaml-language-server: $schema=../../package.schema.json";
        files.insert(
            format!("specs/{}/package.yaml", self.package),
            format!("{modeline}\n{spec}"),
        );
        Ok(files)
    }

    fn for_github(
        &self,
        client: &Client,
        repo: &GithubRepo,
        example: Option<&str>,
    ) -> Result<String, BumpError> {
        let about = describe_repository(client, repo)?;
        let gentoo_name = |id: String| {
            LICENSES
                .iter()
                .find(|(spdx, _)| *spdx == id)
                .map_or(&*id, |(_, name)| name)
                .parse()
                .ok()
        };
        let license = self
            .license
            .clone()
            .or_else(|| about.spdx_license.and_then(gentoo_name));
        let license = license.ok_or_else(|| {
            self.problem("GitHub does not know the licence")
                .help("name it with --license")
        })?;
        let tag = self.shape(&about.tags, example)?;
        Ok(format!(
            "description: {}\nhomepage: https://github.com/{repo}\nlicense: {license}\n\
             upstream:\n  github:\n    repo: {repo}\n    tag: {tag}\n\
             build:\n  cmake:\n    # options: {{BUILD_TESTING: OFF}}\n    # products: {{libraries: [], headers: [], programs: []}}\n",
            self.description(about.description),
        ))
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
                .problem("the repository has several kinds of tag, and it is not clear which its releases have")
                .help(format!("name one with --tag: {}", join(kinds.iter().take(MAX_KINDS), ", "))),
        })
    }

    fn for_redist(
        &self,
        client: &Client,
        feed: &RedistFeed,
        wanted: Option<&Name>,
        files: &mut BTreeMap<String, String>,
    ) -> Result<String, BumpError> {
        let base = feed.base();
        let product = &feed.product;
        let components = newest_release(client, &base)?;
        let names = || components.iter().map(|component| &*component.name);
        let is_it = |name: &str| match wanted {
            Some(wanted) => name == wanted.as_str(),
            None => {
                components.len() == 1
                    || name.trim_start_matches("lib").replace('_', "") == product.replace('_', "")
            }
        };
        let component = components.iter().find(|component| is_it(&component.name));
        let component = component.ok_or_else(|| {
            self.problem("choose a component with --component")
                .help(join(names(), ", "))
        })?;

        let license = self
            .license
            .as_ref()
            .map_or_else(|| format!("NVIDIA-{product}"), License::to_string);
        if self.license.is_none() {
            let terms = component
                .license
                .as_ref()
                .map(|url| format!(", and at\n{url}"))
                .unwrap_or_default();
            let text = format!(
                "NVIDIA's licence for {product}. Its terms are in each archive{terms}\n\nRead them before you accept it.\n"
            );
            files.insert(format!("specs/files/licenses/{license}"), text);
        }

        let url = feed
            .url
            .as_ref()
            .map(|url| format!("    url: {url}\n"))
            .unwrap_or_default();
        let others: Vec<_> = names().filter(|name| *name != &*component.name).collect();
        let ignore = if others.is_empty() {
            String::new()
        } else {
            format!("    ignore: [{}]\n", others.join(", "))
        };
        let install = if component.has_cuda_variants {
            String::new()
        } else {
            format!(
                "    # The feed names no CUDA major. For a CUDA library, replace this by `cuda: {{majors: [...]}}`.\n    \
                 install: {{from: ., to: /opt/{}}}\n",
                self.package.name()
            )
        };
        Ok(format!(
            "description: {}\nhomepage: {base}\nlicense: {license}\n\
             upstream:\n  nvidia-redist:\n    product: {product}\n{url}    component: {}\n{ignore}\
             build:\n  prebuilt:\n{install}    # products: {{libraries: [], headers: [], programs: []}}\n",
            self.description(component.title.clone()),
            component.name,
        ))
    }

    /// As a JSON string, which is also YAML, so that a feed's text stays text.
    fn description(&self, text: Option<String>) -> String {
        let text = text.unwrap_or_default().replace(char::is_control, " ");
        let mut words: Vec<_> = text.trim_end_matches('.').split_whitespace().collect();
        while words.join(" ").chars().count() > 80 {
            words.pop();
        }
        serde_json::Value::from(if words.is_empty() {
            self.package.name().to_owned()
        } else {
            words.join(" ")
        })
        .to_string()
    }

    fn problem(&self, message: &str) -> Problem {
        Problem::in_file(format!("specs/{}", self.package), message)
    }
}

/// `license_groups` with this licence in `@EULA`, which Portage's default of `* -@EULA` makes people accept.
pub fn with_eula(groups: &str, license: &str) -> String {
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
