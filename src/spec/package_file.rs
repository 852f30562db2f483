//! A package's folder: its spec with all its overrides, and its files.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::validate::validate;
use super::yaml::Node;
use super::{Distfile, Located, Problem, Problems, Spec};
use crate::gentoo::{PackageName, Version, VersionRange};
use crate::sys::Files;

/// Keys that describe the package as a whole.
const NOT_BY_VERSION: [&str; 9] = [
    "extends",
    "moved-from",
    "stable",
    "live",
    "upstream",
    "releases",
    "maintainers",
    "remote-ids",
    "overrides",
];

#[derive(Debug, Clone)]
pub struct PackageFile {
    pub name: PackageName,
    /// The spec without its overrides.
    pub base: Spec,
    /// The contents of `files/`, by path.
    pub files: Files,
    /// The contents of each folder of `stable/`: a stable revision that the spec has moved on from.
    pub kept: BTreeMap<Version, Files>,
    /// It has no spec, and this one was made from Portage's metadata.
    pub described: Option<Described>,
    tree: Node,
    overrides: Vec<(VersionRange, Node)>,
}

/// What sets a package that Portage described apart from one with a spec.
#[derive(Debug, Clone)]
pub struct Described {
    /// `None` is the overlay.
    pub repository: Option<String>,
    pub has_test_phase: bool,
}

impl PackageFile {
    pub(super) fn new(
        name: PackageName,
        mut tree: Node,
        files: Files,
        kept: BTreeMap<Version, Files>,
    ) -> Result<Self, Problems> {
        let base = typed(&name, &tree)?;
        let written = tree.remove("overrides");
        let entries = written.iter().flat_map(Node::entries);
        let overrides = Problems::all(entries.map(|(range, patch)| {
            check_override(&name, &tree, patch)?;
            Ok::<_, Problems>((range.typed()?, patch.clone()))
        }))?;
        Ok(Self {
            name,
            base,
            files,
            kept,
            described: None,
            tree,
            overrides,
        })
    }

    /// The rules for what people write do not hold for it.
    pub(super) fn described(
        name: PackageName,
        tree: Node,
        described: Described,
    ) -> Result<Self, Problem> {
        Ok(Self {
            name,
            base: tree.typed()?,
            files: Files::new(),
            kept: BTreeMap::new(),
            described: Some(described),
            tree,
            overrides: Vec::new(),
        })
    }

    /// The spec with every override that holds for `version`, in the order written.
    pub fn spec(&self, version: &Version) -> Result<Cow<'_, Spec>, Problems> {
        match self.tree_for(version) {
            Cow::Borrowed(_) => Ok(Cow::Borrowed(&self.base)),
            Cow::Owned(tree) => typed(&self.name, &tree).map(Cow::Owned),
        }
    }

    fn tree_for(&self, version: &Version) -> Cow<'_, Node> {
        let mut tree = Cow::Borrowed(&self.tree);
        for (_, patch) in self
            .overrides
            .iter()
            .filter(|(range, _)| range.contains(version))
        {
            tree.to_mut().merge(patch);
        }
        tree
    }

    /// A problem with one version, at `word` below the keys of `path`.
    pub fn problem(
        &self,
        version: &Version,
        path: &[&str],
        word: &str,
        message: impl std::fmt::Display,
    ) -> Problem {
        self.tree_for(version)
            .nearest(path)
            .problem_with(word, format!("{}-{version}: {message}", self.name))
    }

    /// The kept revisions of a version that are older than this one.
    pub fn kept_below(&self, revision: &Version) -> impl Iterator<Item = &Files> {
        let older = self.kept.range(revision.with_revision(0)..revision.clone());
        older.map(|(_, files)| files)
    }

    /// The lock's owner names the file, so that all who share the lock agree.
    pub fn locate(&self, distfile: &Distfile, version: &Version) -> Result<Located, Problem> {
        distfile
            .locate(self.lock_owner(), version)
            .map_err(|error| {
                self.problem(version, &["distfiles"], "", error)
                    .help("give the file a `name`")
            })
    }

    /// The package whose folder holds the lock.
    pub fn lock_owner(&self) -> &PackageName {
        self.base.extends.as_ref().unwrap_or(&self.name)
    }
}

/// A mistake must show even while no locked version is in the override's range.
fn check_override(name: &PackageName, tree: &Node, patch: &Node) -> Result<(), Problems> {
    if let Some(key) = NOT_BY_VERSION
        .into_iter()
        .find(|key| patch.get(key).is_some())
    {
        let message = format!("{key} cannot differ between versions");
        return Err(patch.problem_with(key, message).into());
    }
    let mut merged = tree.clone();
    merged.merge(patch);
    typed(name, &merged).map(drop)
}

fn typed(name: &PackageName, tree: &Node) -> Result<Spec, Problems> {
    let spec = tree.typed()?;
    validate(name, &spec, tree).or(spec)
}
