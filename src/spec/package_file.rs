//! A package's folder: its spec with all its overrides, and its files.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::validate::validate;
use super::yaml::Node;
use super::{Distfile, Located, Problem, Problems, Spec};
use crate::gentoo::{PackageName, Version, VersionRange};
use crate::sys::Files;

/// The keys that apply to every version of a package, so that an override cannot change them.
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
    /// The contents of each folder in `stable/`. Such a folder keeps a stable revision from before the spec changed.
    pub kept: BTreeMap<Version, Files>,
    /// This field is set if the package has no spec of its own, so that `base` was made from Portage's metadata.
    pub described: Option<Described>,
    tree: Node,
    overrides: Vec<(VersionRange, Node)>,
}

/// The facts that are known only about a package that Portage described, and that a spec has no key for.
#[derive(Debug, Clone)]
pub struct Described {
    /// The repository that the package is from. `None` means the overlay.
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

    /// Reads a spec that nvoverlay made itself. `validate` is not called, because its rules are for what people write.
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

    /// Returns the spec for `version`. Every override whose range has that version is applied, in the
    /// order of the file.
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

    /// Makes a problem with one version. The problem points at `word`, below the keys in `path`.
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

    /// Lists the revisions in `stable/` that are of the same version as `revision`, and older.
    pub fn kept_below(&self, revision: &Version) -> impl Iterator<Item = &Files> {
        let older = self.kept.range(revision.with_revision(0)..revision.clone());
        older.map(|(_, files)| files)
    }

    /// Works out a distfile's URL and name. Both come from the package that has the lock, so that all packages that
    /// share the lock agree on them.
    pub fn locate(&self, distfile: &Distfile, version: &Version) -> Result<Located, Problem> {
        distfile
            .locate(self.lock_owner(), version)
            .map_err(|error| {
                self.problem(version, &["distfiles"], "", error)
                    .help("give the file a `name`")
            })
    }

    /// Returns the package whose folder has the lock.
    pub fn lock_owner(&self) -> &PackageName {
        self.base.extends.as_ref().unwrap_or(&self.name)
    }
}

/// Checks an override now, so that a mistake is reported even if no locked version is in the override's range yet.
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
