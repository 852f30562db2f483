//! An entry of the catalog: a generated or hand-written ebuild of the overlay, or a consumer from another repository.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

use itertools::join;

use crate::gentoo::{Arch, Atom, Digest, PackageName, UseSet, Version, ebuild_at};
use crate::render::is_built_in;
use crate::resolve::Ebuild;
use crate::spec::Declared;

#[derive(Debug)]
pub struct Listed {
    pub path: String,
    pub package: PackageName,
    /// The version, with its revision.
    pub version: Version,
    /// The repository of a consumer from another repository. The `path` of such a consumer is its atom.
    pub repository: Option<String>,
    pub has_spec: bool,
    /// True if the ebuild has a spec, and the spec has tests.
    pub runs_suites: bool,
    pub masked: bool,
    pub declared: Declared,
    /// The digest of the ebuild's own build inputs, without the build inputs of its dependencies.
    pub(super) own: Digest,
    /// The same digest as `own`, but without the eclasses and profiles that the ebuild shares with other ebuilds.
    pub(super) own_files: Digest,
    /// All lines of the package's Manifest, if the ebuild has no spec to say which lines are its own. These lines are
    /// not part of `own`.
    pub(super) shared_manifest: BTreeSet<String>,
    /// The flags that other versions of the package have, and that this version certainly lacks.
    pub(super) missing_flags: UseSet,
    pub(super) former_names: Vec<PackageName>,
    /// The paths of the ebuilds that this ebuild may pull in directly.
    pub(super) needs: BTreeSet<String>,
    pub(super) inputs: OnceLock<Digest>,
}

impl Listed {
    /// Returns `None` if the path is not that of an ebuild.
    pub(super) fn at(path: &str) -> Option<Self> {
        let (package, version) = ebuild_at(path)?;
        Some(Self::new(path.to_owned(), package, version))
    }

    /// Makes the entry for a consumer from another repository. Only Portage knows that consumer's version and
    /// dependencies, so the entry has version 0.
    pub(super) fn foreign(package: &PackageName, repository: &str) -> Self {
        let path = format!("{package}::{repository}");
        Self {
            repository: Some(repository.to_owned()),
            own: Digest::sha256(&path),
            ..Self::new(path, package.clone(), "0".parse().expect("a valid version"))
        }
    }

    fn new(path: String, package: PackageName, version: Version) -> Self {
        Self {
            path,
            version,
            package,
            repository: None,
            has_spec: false,
            runs_suites: false,
            masked: false,
            declared: Declared::default(),
            own: Digest::sha256(""),
            own_files: Digest::sha256(""),
            shared_manifest: BTreeSet::new(),
            missing_flags: UseSet::new(),
            former_names: Vec::new(),
            needs: BTreeSet::new(),
            inputs: OnceLock::new(),
        }
    }

    /// Makes the entry for an ebuild that Portage has described. The ebuild may be from another repository.
    pub(super) fn described(ebuild: &Ebuild<'_>) -> Self {
        let mut listed = Self::at(&ebuild.path()).expect("an ebuild's path has its name");
        listed.repository = ebuild.other_repository().cloned();
        listed.declare(ebuild);
        listed
    }

    /// Replaces the values that were read from the ebuild's text with the exact values from `ebuild`.
    pub(super) fn declare(&mut self, ebuild: &Ebuild<'_>) {
        let declared = &mut self.declared;
        declared.slot = Some(ebuild.slot.clone());
        declared.keywords = Some(ebuild.keywords.clone());
        let flags = ebuild.flags.iter();
        declared.flags = flags.map(|(name, it)| (name.clone(), it.default)).collect();
        declared.depends.0.clear();
        for tree in ebuild.dependencies() {
            declared.add_dependencies(tree);
        }
    }

    /// Returns the slot without its subslot.
    pub fn slot(&self) -> Option<&str> {
        self.declared.slot.as_ref()?.split('/').next()
    }

    pub fn is_hand_written(&self) -> bool {
        !self.has_spec && !self.is_foreign() && !is_built_in(&self.path)
    }

    /// Returns the digest of the ebuild's own build inputs, with its shared Manifest and without its dependencies.
    pub(super) fn digest(&self) -> Digest {
        match self.shared_manifest.is_empty() {
            true => self.own.clone(),
            false => Digest::sha256(format!(
                "{} {}",
                self.own,
                join(&self.shared_manifest, "\n")
            )),
        }
    }

    /// Checks whether a part of the ebuild that only bash can read may rule out `dependency`.
    pub fn may_refuse(&self, dependency: &Listed) -> bool {
        let refuses = |atom: &Atom| {
            *atom.package() == dependency.package && dependency.matches(atom) == atom.is_blocker()
        };
        self.is_hand_written()
            && (self.declared.has_unread_need_of(&dependency.package)
                || self.declared.possible.iter().any(refuses))
    }

    pub fn is_foreign(&self) -> bool {
        self.repository.is_some()
    }

    /// Checks whether the two ebuilds are versions of the same package in the same slot.
    pub fn replaces(&self, other: &Self) -> bool {
        let has_same_name =
            self.package == other.package || self.former_names.contains(&other.package);
        has_same_name && self.slot() == other.slot()
    }

    /// Lists the atoms and blockers that apply on this machine with these flags.
    pub fn demands(&self, flags: &UseSet) -> Vec<&Atom> {
        let flags = flags | &UseSet::from([Arch::HOST.into()]);
        let unread = self.declared.possible.iter().filter(|it| it.is_blocker());
        self.declared
            .depends
            .required(&flags)
            .chain(unread)
            .collect()
    }

    pub fn is_live(&self) -> bool {
        self.version.is_live()
    }

    /// Returns the version without its revision.
    pub fn release(&self) -> Version {
        self.version.with_revision(0)
    }

    pub fn default_flags(&self) -> UseSet {
        let on = self.declared.flags.iter().filter(|(_, default)| **default);
        on.map(|(flag, _)| flag.clone()).collect()
    }

    /// Returns an atom that matches this ebuild alone.
    pub fn atom(&self) -> Atom {
        let atom = format!("={self}").parse();
        atom.expect("a name and a version make an atom")
    }

    /// Checks whether the atom matches the ebuild. If the ebuild's slot is not known, an atom with any slot matches.
    pub fn matches(&self, atom: &Atom) -> bool {
        match &self.declared.slot {
            Some(slot) => atom.matches(&self.package, &self.version, slot),
            None => atom.matches_version(&self.package, &self.version),
        }
    }

    pub fn matches_any(&self, atoms: &[Atom]) -> bool {
        atoms.iter().any(|atom| self.matches(atom))
    }

    /// Checks whether the atom certainly matches the ebuild. If the ebuild's slot is not known, an atom that names a
    /// slot does not match.
    pub(super) fn surely_matches(&self, atom: &Atom) -> bool {
        let slot = self.declared.slot.as_deref().unwrap_or_default();
        atom.matches(&self.package, &self.version, slot)
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.repository {
            Some(repository) => write!(f, "{}::{repository}", self.package),
            None => write!(f, "{}-{}", self.package, self.version),
        }
    }
}
