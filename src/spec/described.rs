//! Portage's description of an ebuild that has no spec, and the spec that is made from it for planning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::package_file::Described;
use super::{PackageFile, Problem, Source, yaml};
use crate::gentoo::{PackageName, UseFlag, Version, is_stable_keyword, split_version};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Description {
    Read(Box<Metadata>),
    /// Portage could not read the ebuild. The text is Portage's reason.
    Unreadable(String),
}

/// The variables of an ebuild, including everything that its eclasses add.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Metadata {
    pub cpv: String,
    slot: String,
    keywords: String,
    /// Each USE flag, with its default in the profile of the container image.
    pub flags: BTreeMap<UseFlag, bool>,
    required_use: String,
    restrict: String,
    defined_phases: String,
    bdepend: String,
    depend: String,
    rdepend: String,
    idepend: String,
    pdepend: String,
    /// The ebuild's SRC_URI, with a real URL in place of each `mirror://`.
    pub src_uri: String,
}

impl Metadata {
    pub fn name_and_version(&self) -> Option<(PackageName, Version)> {
        let (name, version) = split_version(&self.cpv)?;
        Some((name.parse().ok()?, version))
    }

    pub fn has_stable_keyword(&self) -> bool {
        let mut keywords = self.keywords.split_whitespace();
        keywords.any(is_stable_keyword)
    }

    /// Joins the dependencies of every kind.
    pub fn dependencies(&self) -> String {
        let all = [
            &self.bdepend,
            &self.depend,
            &self.rdepend,
            &self.idepend,
            &self.pdepend,
        ];
        itertools::join(all, " ")
    }

    pub fn dependencies_to_run(&self) -> String {
        format!("{} {}", self.rdepend, self.pdepend)
    }

    pub fn dependencies_to_build(&self) -> String {
        format!("{} {}", self.bdepend, self.depend)
    }

    /// Makes a spec that has only what `plan` reads. No ebuild is ever rendered from this spec.
    pub fn as_spec(
        &self,
        name: PackageName,
        revision: u32,
        repository: Option<String>,
    ) -> Result<PackageFile, Problem> {
        let is_ours = |keyword: &&str| keyword.ends_with("amd64") || keyword.ends_with("arm64");
        let flags = self
            .flags
            .iter()
            .map(|(flag, default)| (flag, json!({ "default": default })));
        let spec = json!({
            "description": self.cpv,
            "revision": revision,
            "slot": self.slot,
            "keywords": Vec::from_iter(self.keywords.split_whitespace().filter(is_ours)),
            "use": BTreeMap::from_iter(flags),
            "required-use": self.required_use,
            "restrict": [self.restrict],
            "bdepend": format!("{} {}", self.bdepend, self.idepend),
            "depend": self.depend,
            "rdepend": self.rdepend,
            "pdepend": self.pdepend,
        });
        let source = Source {
            path: format!("Portage's metadata of {}", self.cpv),
            text: format!("{spec:#}"),
        };
        let described = Described {
            repository,
            has_test_phase: self
                .defined_phases
                .split_whitespace()
                .any(|phase| phase == "test"),
        };
        PackageFile::described(name, yaml::parse(source)?, described)
    }
}
