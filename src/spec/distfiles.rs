//! The files that a package needs beside its upstream's.

use schemars::JsonSchema;
use serde::Deserialize;

use super::text::expand;
use super::{Url, VersionText};
use crate::gentoo::{DistName, PackageName, UseFlag, Version};
use crate::text_type::{Invalid, checked_string};

checked_string!(
    UrlText,
    "a URL",
    "start with https:// or http://, with no spaces, quotes, \\, brackets or .. in it, and no variable but ${PV}, ${PN}, ${P} or $(ver_cut 1-2)",
    |text| expand(text, "x", "1").parse::<Url>().is_ok()
);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    rename = "DistfileOrText"
)]
pub struct Distfile {
    /// It may have ${PV} and the like.
    url: UrlText,
    /// Its name in DISTDIR. The default is upstream's, with ${P} in front if that has no version.
    name: Option<VersionText>,
    /// Only with this flag.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// People must download it themselves, and `url` is where they go for it.
    #[serde(default)]
    pub fetch_restricted: bool,
}

/// A distfile of one version.
#[derive(Debug)]
pub struct Located {
    pub url: Url,
    pub name: DistName,
}

impl Distfile {
    pub fn locate(&self, package: &PackageName, version: &Version) -> Result<Located, Invalid> {
        let url: Url = expand(&self.url, package.name(), &version.to_string()).parse()?;
        let upstreams = url.rsplit('/').next().unwrap_or_default();
        let is_constant = *url == *self.url;
        let name = match &self.name {
            Some(name) => name.expand(package, version).parse()?,
            // A number in the name of a file that all versions share is a version of its own.
            None if is_constant && upstreams.contains(|c: char| c.is_ascii_digit()) => {
                upstreams.parse()?
            }
            None => upstreams.parse::<DistName>()?.versioned(package, version)?,
        };
        Ok(Located { url, name })
    }
}
