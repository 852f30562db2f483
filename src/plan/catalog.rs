//! The ebuilds of one state of the overlay, each with a digest of its inputs.
//!
//! An ebuild's inputs are its text, eclasses, files, Manifest lines and mask, the repository's profiles, and
//! the inputs of every ebuild of the overlay that it may pull in, under any flags and through `||` too.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use itertools::join;
use regex::bytes::Regex;

use crate::gentoo::{Atom, DepTree, Digest, PackageName, Version, split_version};
use crate::render::inherited;
use crate::render::is_built_in;
use crate::resolve::Ebuild;
use crate::spec::Files;

const MASKS: &str = "profiles/package.mask";
/// These change whenever a package comes or goes, and alter no other package's build.
const NOT_INPUTS: [&str; 3] = [MASKS, "profiles/categories", "profiles/license_groups"];

#[derive(Debug, Default)]
pub struct Catalog {
    /// By path.
    listed: BTreeMap<String, Listed>,
}

/// One ebuild, whether it has a spec or not.
#[derive(Debug)]
pub struct Listed {
    pub path: String,
    pub package: PackageName,
    /// With its revision.
    pub version: Version,
    /// Known only where there is a spec.
    slot: Option<String>,
    pub masked: bool,
    /// Of its inputs, less those of other ebuilds.
    own: Digest,
    /// The paths of the ebuilds that it may pull in directly.
    needs: BTreeSet<String>,
}

impl Listed {
    fn at(path: &str) -> Option<Self> {
        let (folder, file) = path.strip_suffix(".ebuild")?.rsplit_once('/')?;
        let package: PackageName = folder.parse().ok()?;
        let version = file.strip_prefix(package.name())?.strip_prefix('-')?;
        Some(Self {
            path: path.to_owned(),
            version: version.parse().ok()?,
            package,
            slot: None,
            masked: false,
            own: Digest::sha256(""),
            needs: BTreeSet::new(),
        })
    }

    /// Whatever has become of the ebuilds that it may pull in.
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.own == other.own
    }

    pub fn has_spec(&self) -> bool {
        self.slot.is_some()
    }

    pub fn is_hand_written(&self) -> bool {
        !self.has_spec() && !is_built_in(&self.path)
    }

    /// By Gentoo's convention. Such an ebuild has no keywords.
    pub fn is_live(&self) -> bool {
        self.version.with_revision(0).to_string().ends_with("9999")
    }

    /// With no slot known, any slot matches.
    pub fn matches(&self, atom: &Atom) -> bool {
        match &self.slot {
            Some(slot) => atom.matches(&self.package, &self.version, slot),
            None => atom.matches_version(&self.package, &self.version),
        }
    }

    /// The opposite doubt: a mask that names a slot is not taken to cover an unknown one.
    fn is_masked_by(&self, atom: &Atom) -> bool {
        atom.matches(
            &self.package,
            &self.version,
            self.slot.as_deref().unwrap_or_default(),
        )
    }
}

impl Catalog {
    /// `resolved` may be of a later state than `tree`. Where an ebuild differs between the two, so does its digest.
    pub fn new(tree: &Files, resolved: &[Ebuild<'_>]) -> Self {
        let resolved: HashMap<_, _> = resolved
            .iter()
            .map(|ebuild| (ebuild.path(), ebuild))
            .collect();
        let mut catalog = Self::default();
        for mut listed in tree.keys().filter_map(|path| Listed::at(path)) {
            listed.slot = resolved.get(&listed.path).map(|ebuild| ebuild.slot.clone());
            catalog.listed.insert(listed.path.clone(), listed);
        }

        let files = Digested::new(tree);
        let masks = masks(tree);
        for path in Vec::from_iter(catalog.listed.keys().cloned()) {
            let ebuild = resolved.get(&path).copied();
            let eclasses = files.eclasses(&path);
            let needs = catalog.needs(&path, ebuild, &eclasses, &files);
            let listed = catalog.listed.get_mut(&path).expect("it was just listed");
            listed.needs = needs;
            listed.masked = masks.iter().any(|atom| listed.is_masked_by(atom));
            listed.own = files.own_digest(listed, ebuild, &eclasses);
        }
        catalog
    }

    pub fn all(&self) -> impl Iterator<Item = &Listed> {
        self.listed.values()
    }

    pub fn find(&self, path: &str) -> Option<&Listed> {
        self.listed.get(path)
    }

    pub fn inputs(&self, listed: &Listed) -> Digest {
        Digest::sha256(format!("{} {}", listed.own, self.dependency_inputs(listed)))
    }

    /// One from another repository may pull in any ebuild of the overlay.
    pub fn inputs_of(&self, ebuild: &Ebuild<'_>) -> Digest {
        match ebuild.other_repository() {
            Some(repository) => Digest::sha256(format!(
                "{repository} {}",
                join(self.all().map(|listed| &listed.own), " ")
            )),
            None => self.inputs(&self.listed[&ebuild.path()]),
        }
    }

    fn dependency_inputs(&self, listed: &Listed) -> Digest {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(&listed.needs);
        while let Some(path) = pending.pop() {
            if reached.insert(path) {
                pending.extend(&self.listed[path].needs);
            }
        }
        Digest::sha256(join(
            reached.into_iter().map(|path| &self.listed[path].own),
            " ",
        ))
    }

    /// The ebuilds that `earlier` lacks, or has with other inputs.
    pub fn changed_since(&self, earlier: &Self) -> Vec<&Listed> {
        let has_changed = |listed: &&Listed| {
            let before = earlier.find(&listed.path).map(|old| earlier.inputs(old));
            before != Some(self.inputs(listed))
        };
        self.all().filter(has_changed).collect()
    }

    pub(super) fn versions_of(
        &self,
        package: &PackageName,
    ) -> impl Iterator<Item = &Listed> + use<'_> {
        below(&self.listed, format!("{package}/")).map(|(_, listed)| listed)
    }

    /// A spec's atoms are data. Bash may pull in any package that it names.
    fn needs(
        &self,
        path: &str,
        ebuild: Option<&Ebuild<'_>>,
        eclasses: &[String],
        files: &Digested<'_>,
    ) -> BTreeSet<String> {
        let mut needed = Vec::new();
        let mut named: BTreeSet<_> = eclasses
            .iter()
            .flat_map(|eclass| &files.named_by_eclass[eclass])
            .cloned()
            .collect();
        match ebuild {
            Some(ebuild) => {
                for atom in ebuild.atoms().filter(|atom| !atom.is_blocker()) {
                    needed.extend(
                        self.versions_of(atom.package())
                            .filter(|other| other.matches(atom)),
                    );
                }
                let leaves = ebuild.dependencies().into_iter().flat_map(DepTree::leaves);
                let calls = leaves
                    .filter(|leaf| leaf.atom().is_none())
                    .map(ToString::to_string);
                let bash = calls
                    .chain(ebuild.spec.preamble.clone())
                    .chain(ebuild.spec.globals.clone());
                named.extend(bash.flat_map(|text| packages_named(text.as_bytes())));
            }
            None => named.extend(packages_named(&files.tree[path])),
        }
        needed.extend(named.iter().flat_map(|package| self.versions_of(package)));
        needed
            .into_iter()
            .map(|other| other.path.clone())
            .filter(|other| other != path)
            .collect()
    }
}

/// The overlay's files, with what many ebuilds share worked out once.
struct Digested<'a> {
    tree: &'a Files,
    digests: BTreeMap<String, Digest>,
    named_by_eclass: HashMap<String, BTreeSet<PackageName>>,
}

impl<'a> Digested<'a> {
    fn new(tree: &'a Files) -> Self {
        let digests = tree
            .iter()
            .map(|(path, bytes)| (path.clone(), Digest::sha256(bytes)));
        let named = below(tree, "eclass/".to_owned())
            .map(|(path, text)| (path.clone(), packages_named(text)));
        Self {
            tree,
            digests: digests.collect(),
            named_by_eclass: named.collect(),
        }
    }

    /// The paths of the overlay's eclasses that an ebuild inherits.
    fn eclasses(&self, path: &str) -> Vec<String> {
        let path_of = |name: &str| format!("eclass/{name}.eclass");
        let text_of = |name: &str| self.tree.get(&path_of(name)).map(Vec::as_slice);
        let found = inherited([self.tree[path].as_slice()], text_of);
        found.keys().map(|name| path_of(name)).collect()
    }

    fn own_digest(
        &self,
        listed: &Listed,
        ebuild: Option<&Ebuild<'_>>,
        eclasses: &[String],
    ) -> Digest {
        let in_folder =
            |folder: String| below(&self.digests, folder).map(|(path, _)| path.as_str());
        let mut paths = vec![listed.path.as_str(), "metadata/layout.conf"];
        paths.extend(eclasses.iter().map(String::as_str));
        paths.extend(in_folder(format!("{}/files/", listed.package)));
        paths.extend(
            in_folder("profiles/".to_owned())
                .filter(|path| !NOT_INPUTS.iter().any(|start| path.starts_with(start))),
        );

        let files = paths
            .into_iter()
            .filter_map(|path| Some(format!("{} {path}", self.digests.get(path)?)));
        let distfiles = self.manifest_lines(listed, ebuild);
        Digest::sha256(format!(
            "{}\n{distfiles}\nmasked: {}",
            join(files, "\n"),
            listed.masked
        ))
    }

    /// With no spec to say which lines are an ebuild's, all of its package's are.
    fn manifest_lines(&self, listed: &Listed, ebuild: Option<&Ebuild<'_>>) -> String {
        let manifest = self.tree.get(&format!("{}/Manifest", listed.package));
        let text = String::from_utf8_lossy(manifest.map_or(&[], Vec::as_slice));
        let Some(ebuild) = ebuild else {
            return text.into_owned();
        };
        let own: BTreeSet<&str> = ebuild
            .sources()
            .map(|archive| &*archive.file.name)
            .collect();
        let is_own = |line: &&str| {
            line.split(' ')
                .nth(1)
                .is_some_and(|name| own.contains(name))
        };
        join(text.lines().filter(is_own), "\n")
    }
}

fn below<T>(files: &BTreeMap<String, T>, folder: String) -> impl Iterator<Item = (&String, &T)> {
    files
        .range(folder.clone()..)
        .take_while(move |(path, _)| path.starts_with(&folder))
}

fn masks(tree: &Files) -> Vec<Atom> {
    // It may be a folder of files.
    let files = below(tree, MASKS.to_owned()).map(|(_, bytes)| String::from_utf8_lossy(bytes));
    let text = join(files, "\n");
    text.lines()
        .filter_map(|line| line.split('#').next()?.trim().parse().ok())
        .collect()
}

/// Each word that could be a package's name, outside comment lines.
fn packages_named(bash: &[u8]) -> BTreeSet<PackageName> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)[\w+.-]+/[\w+.-]+").expect("a valid pattern"));
    let code = bash
        .split(|byte| *byte == b'\n')
        .filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    let words = code.flat_map(|line| NAME.find_iter(line));
    let package = |word: &str| {
        // The version may be a variable, as in foo/bar-${PV}.
        let name = split_version(word).map_or(word.trim_end_matches('-'), |(name, _)| name);
        name.parse().ok()
    };
    words
        .filter_map(|word| package(&String::from_utf8_lossy(word.as_bytes())))
        .collect()
}
