//! The files that a package needs in addition to the files from its feed.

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
    /// The URL of the file. The URL may contain ${PV}, ${PN}, ${P} and $(ver_cut 1-2).
    url: UrlText,
    /// The file's name in DISTDIR. The default is upstream's name, with ${P} in front if that name has no version.
    name: Option<VersionText>,
    /// The file is needed only if this USE flag is on.
    #[serde(rename = "use")]
    pub flag: Option<UseFlag>,
    /// Set this to true if users must download the file themselves. `url` is then the page where they get it.
    #[serde(default)]
    pub fetch_restricted: bool,
}

/// The URL and the name that a distfile has in one version of the package.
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
            // All versions of the package share this file, so a number in its name is the file's own version.
            None if is_constant && upstreams.contains(|c: char| c.is_ascii_digit()) => {
                upstreams.parse()?
            }
            None => upstreams.parse::<DistName>()?.versioned(package, version)?,
        };
        Ok(Located { url, name })
    }
}
