//! A package of an adopted overlay whose ebuilds are written by hand, and the spec that may correct its feed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::package_file::Described;
use super::yaml::{self, Node};
use super::{PackageFile, Problem, Source};
use crate::gentoo::{PackageName, Version};

/// The name of the file that records a hand-written package's holds and drops. The file is in the package's folder
/// below `specs/`.
pub const FOLLOWED_LOCK: &str = "followed.json";
/// A spec that has only these keys corrects the feed of a hand-written package, and generates no ebuild.
const CORRECTING_KEYS: [&str; 2] = ["upstream", "releases"];

#[derive(Debug, Clone)]
pub struct Followed {
    /// The package's spec, in which only `upstream` and `releases` have a meaning.
    pub file: PackageFile,
    /// The versions of the ebuilds on disk, with their revisions.
    pub ebuilds: BTreeSet<Version>,
    /// The versions whose ebuilds are the targets of symbolic links. Other versions need these ebuilds.
    pub linked: BTreeSet<Version>,
    /// The names of each ebuild's distfiles, for the ebuilds that Portage has described.
    pub distfiles: BTreeMap<Version, BTreeSet<String>>,
    /// True if no spec names the feed, so that the feed is derived from the package's own files.
    pub has_derived_feed: bool,
    /// The reason why the package has no feed.
    pub obstacle: Option<String>,
}

impl Followed {
    pub fn without_a_spec(name: PackageName) -> Self {
        Self::new(name, None).expect("a spec needs only a description")
    }

    pub(super) fn is_correction(tree: &Node) -> bool {
        let keys = CORRECTING_KEYS.iter().filter_map(|key| tree.get(key));
        !tree.entries().is_empty() && keys.count() == tree.entries().len()
    }

    pub(super) fn new(name: PackageName, correction: Option<&Node>) -> Result<Self, Problem> {
        static LEAST: LazyLock<Node> = LazyLock::new(|| {
            let (path, text) = (String::new(), "description: Written by hand".to_owned());
            yaml::parse(Source { path, text }).expect("valid YAML")
        });
        let mut tree = LEAST.clone();
        if let Some(correction) = correction {
            tree.merge(correction);
        }
        let described = Described {
            repository: None,
            has_test_phase: false,
        };
        let file = PackageFile::described(name, tree, described)?;
        Ok(Self {
            has_derived_feed: file.base.upstream.is_absent(),
            file,
            ebuilds: BTreeSet::new(),
            linked: BTreeSet::new(),
            distfiles: BTreeMap::new(),
            obstacle: None,
        })
    }

    /// Lists the ebuilds that are not live, oldest first.
    pub fn released(&self) -> impl DoubleEndedIterator<Item = &Version> {
        self.ebuilds.iter().filter(|it| !it.is_live())
    }

    /// Finds the ebuild to copy for a new version. The choice is the newest ebuild below that version,
    /// or else the oldest ebuild.
    pub fn original_for(&self, version: &Version) -> Option<&Version> {
        let below = self.released().rfind(|it| *it < version);
        below.or(self.released().next())
    }

    pub fn path(&self, version: &Version) -> String {
        let name = &self.file.name;
        format!("{name}/{}-{version}.ebuild", name.name())
    }
}
