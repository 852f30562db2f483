//! One ebuild of the overlay, whether it has a spec or is written by hand.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

use crate::gentoo::{Atom, Digest, PackageName, UseSet, Version};
use crate::render::is_built_in;
use crate::resolve::Ebuild;
use crate::spec::Declared;

#[derive(Debug)]
pub struct Listed {
    pub path: String,
    pub package: PackageName,
    /// The version includes the revision.
    pub version: Version,
    pub has_spec: bool,
    /// The ebuild has a spec, and the spec has tests.
    pub runs_suites: bool,
    pub masked: bool,
    pub declared: Declared,
    /// The digest of the ebuild's inputs, without those of other ebuilds.
    pub(super) own: Digest,
    /// Like `own`, but without the eclasses and profiles that the ebuild shares with others.
    pub(super) own_files: Digest,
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
        let (folder, file) = path.strip_suffix(".ebuild")?.rsplit_once('/')?;
        let package: PackageName = folder.parse().ok()?;
        let version = file.strip_prefix(package.name())?.strip_prefix('-')?;
        Some(Self {
            path: path.to_owned(),
            version: version.parse().ok()?,
            package,
            has_spec: false,
            runs_suites: false,
            masked: false,
            declared: Declared::default(),
            own: Digest::sha256(""),
            own_files: Digest::sha256(""),
            missing_flags: UseSet::new(),
            former_names: Vec::new(),
            needs: BTreeSet::new(),
            inputs: OnceLock::new(),
        })
    }

    /// Lists an ebuild that Portage has described, which may be of another repository.
    pub(super) fn described(ebuild: &Ebuild<'_>) -> Self {
        let mut listed = Self::at(&ebuild.path()).expect("an ebuild's path has its name");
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
    pub(super) fn slot(&self) -> Option<&str> {
        self.declared.slot.as_ref()?.split('/').next()
    }

    pub fn is_hand_written(&self) -> bool {
        !self.has_spec && !is_built_in(&self.path)
    }

    /// By Gentoo's convention, a live ebuild's version ends in 9999. It has no keywords.
    pub fn is_live(&self) -> bool {
        self.release().to_string().ends_with("9999")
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
        write!(f, "{}-{}", self.package, self.version)
    }
}
