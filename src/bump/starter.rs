//! A first spec for a new package, from what its feed says.

use std::collections::BTreeMap;

use super::BumpError;
use crate::fetch::Client;
use crate::gentoo::{License, Name, PackageName, Version};
use crate::spec::{GithubRepo, Problem, RedistFeed, Url};
use crate::text_type::join;
use crate::upstream::{describe_repository, newest_release};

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

pub enum Origin {
    Redist {
        product: Name,
        url: Option<Url>,
        component: Option<Name>,
    },
    Github(GithubRepo),
}

pub struct Starter<'a> {
    pub package: &'a PackageName,
    pub origin: Origin,
    pub license: Option<License>,
}

impl Starter<'_> {
    /// The files to write, by their path from the project's root.
    pub fn files(&self, client: &Client) -> Result<BTreeMap<String, String>, BumpError> {
        let mut files = BTreeMap::new();
        let spec = match &self.origin {
            Origin::Github(repo) => self.for_github(client, repo)?,
            Origin::Redist {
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

    fn for_github(&self, client: &Client, repo: &GithubRepo) -> Result<String, BumpError> {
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
        let tag = tag_pattern(&about.tags)
            .ok_or_else(|| self.problem("no tag of the repository has a version in it"))?;
        Ok(format!(
            "description: {}\nhomepage: https://github.com/{repo}\nlicense: {license}\n\
             upstream:\n  github:\n    repo: {repo}\n    tag: {tag}\n\
             build:\n  cmake:\n    # options: {{BUILD_TESTING: OFF}}\n    # products: {{libraries: [], headers: [], programs: []}}\n",
            self.description(about.description),
        ))
    }

    fn for_redist(
        &self,
        client: &Client,
        feed: &RedistFeed,
        wanted: Option<&Name>,
        files: &mut BTreeMap<String, String>,
    ) -> Result<String, BumpError> {
        let (base, product) = (feed.base(), &feed.product);
        let components = newest_release(client, &base)?;
        let names = || components.iter().map(|component| &*component.name);
        let is_it = |name: &str| match wanted {
            Some(wanted) => name == &**wanted,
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
        let install = match component.has_cuda_variants {
            true => String::new(),
            false => format!(
                "    # The feed names no CUDA major. For a CUDA library, replace this by `cuda: {{majors: [...]}}`.\n    \
                 install: {{from: ., to: /opt/{}}}\n",
                self.package.name()
            ),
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

/// The spelling of the tag with the highest version.
fn tag_pattern(tags: &[String]) -> Option<String> {
    let split = |tag: &String| {
        let start = tag
            .rfind(|c: char| !c.is_ascii_digit() && c != '.')
            .map_or(0, |at| tag.ceil_char_boundary(at + 1));
        let start = if tag[start..].contains('.') {
            start
        } else {
            tag.find(|c: char| c.is_ascii_digit())?
        };
        let end = tag[start..]
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .map_or(tag.len(), |length| start + length);
        // A suffix with letters marks a pre-release; one like -1 is part of the pattern.
        let version: Version = tag[start..end]
            .parse()
            .ok()
            .filter(|_| !tag[end..].contains(char::is_alphabetic))?;
        let pattern = format!("{}${{PV}}{}", &tag[..start], &tag[end..]);
        pattern
            .parse::<crate::spec::VersionText>()
            .ok()
            .map(|_| (version, pattern))
    };
    tags.iter()
        .filter_map(split)
        .max()
        .map(|(_, pattern)| pattern)
}
