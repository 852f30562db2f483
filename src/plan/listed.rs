//! One ebuild of the overlay, whether it has a spec or is written by hand, or a consumer from another repository.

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
    /// The version includes the revision.
    pub version: Version,
    /// Only a consumer from another repository has one. Its `path` is then its atom.
    pub repository: Option<String>,
    pub has_spec: bool,
    /// The ebuild has a spec, and the spec has tests.
    pub runs_suites: bool,
    pub masked: bool,
    pub declared: Declared,
    /// The digest of the ebuild's inputs, without those of other ebuilds.
    pub(super) own: Digest,
    /// Like `own`, but without the eclasses and profiles that the ebuild shares with others.
    pub(super) own_files: Digest,
    /// With no spec to say which lines of the Manifest are an ebuild's, all are. They are not part of `own`.
    pub(super) shared_manifest: BTreeSet<String>,
    /// The flags that other versions of the package have, and that this one certainly lacks.
    pub(super) missing_flags: UseSet,
    pub(super) former_names: Vec<PackageName>,
    /// The paths of the ebuilds that it may pull in directly.
    pub(super) needs: BTreeSet<String>,
    pub(super) inputs: OnceLock<Digest>,
}

impl Listed {
    /// Returns `None` if the path is not that of an ebuild.
    pub(super) fn at(path: &str) -> Option<Self> {
        let (package, version) = ebuild_at(path)?;
        Some(Self::new(path.to_owned(), package, version))
    }

    /// Only Portage knows the version and the dependencies of such a consumer, so its version here is 0.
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

    /// Lists an ebuild that Portage has described, which may be of another repository.
    pub(super) fn described(ebuild: &Ebuild<'_>) -> Self {
        let mut listed = Self::at(&ebuild.path()).expect("an ebuild's path has its name");
        listed.repository = ebuild.other_repository().cloned();
        listed.declare(ebuild);
        listed
    }

    /// Replaces what was read from the text with what is known exactly.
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

    /// Returns the digest of all the ebuild's inputs, without those of other ebuilds.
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

    /// Checks whether a part of the ebuild that only bash can read may rule out this version.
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

    /// Checks whether the two are versions of one package in one slot.
    pub fn replaces(&self, other: &Self) -> bool {
        let has_same_name =
            self.package == other.package || self.former_names.contains(&other.package);
        has_same_name && self.slot() == other.slot()
    }

    /// Lists the atoms and blockers that hold on this machine with these flags.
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

    /// If the ebuild's slot is not known, an atom with any slot matches.
    pub fn matches(&self, atom: &Atom) -> bool {
        match &self.declared.slot {
            Some(slot) => atom.matches(&self.package, &self.version, slot),
            None => atom.matches_version(&self.package, &self.version),
        }
    }

    pub fn matches_any(&self, atoms: &[Atom]) -> bool {
        atoms.iter().any(|atom| self.matches(atom))
    }

    /// If the ebuild's slot is not known, an atom that names a slot does not match.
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
