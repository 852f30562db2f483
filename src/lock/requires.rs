//! The requirements of a Python release, exactly as its metadata spells them.

use serde::{Deserialize, Serialize};

use crate::gentoo::DistName;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Requires {
    /// The files that have these requirements. The list is empty if all files of the release have the
    /// same requirements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<DistName>,
    /// The metadata's `Requires-Python`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
    /// The metadata's `Requires-Dist`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dist: Vec<String>,
    /// An sdist's `build-system.requires`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<String>,
    /// An sdist's `build-system.build-backend`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
}

impl Requires {
    /// Groups the files that have the same requirements.
    pub fn grouped(of_files: impl IntoIterator<Item = (DistName, Self)>) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for (name, it) in of_files {
            let is_same = |other: &&mut Self| {
                (&other.python, &other.dist, &other.build) == (&it.python, &it.dist, &it.build)
            };
            match groups.iter_mut().find(is_same) {
                Some(group) => group.files.push(name),
                None => groups.push(Self {
                    files: vec![name],
                    ..it
                }),
            }
        }
        if let [only] = &mut groups[..] {
            only.files.clear();
        }
        groups
    }
}
