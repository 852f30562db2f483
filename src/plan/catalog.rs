//! The ebuilds of one state of the overlay, each with a digest of the files and settings that its build depends on.
//!
//! These *build inputs* are the ebuild's text, eclasses, files, Manifest lines and mask, and the repository's profiles.
//! They also include the build inputs of every ebuild of the overlay that the ebuild may pull in, under any USE flags
//! and through any member of a `||` group.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use itertools::{Itertools, join};
use regex::bytes::Regex;

use super::listed::Listed;
use crate::gentoo::{Atom, DepTree, Digest, PackageName, UseSet, Version, split_version};
use crate::render::inherited;
use crate::resolve::Ebuild;
use crate::spec::{Consumer, Declared, Files, Script};

const MASKS: &str = "profiles/package.mask";
/// Files in `profiles/` that are not build inputs. They change whenever a package is added or removed, and do not
/// affect the build of any other package.
const NOT_INPUTS: [&str; 3] = [MASKS, "profiles/categories", "profiles/license_groups"];

#[derive(Debug, Default)]
pub struct Catalog {
    /// The overlay's ebuilds, by path.
    listed: BTreeMap<String, Listed>,
    /// The consumers from other repositories. The method `all` does not list them.
    foreign: Vec<Listed>,
}

impl Catalog {
    /// Lists the ebuilds among the overlay's files. `resolved` may come from a later state of the overlay than `tree`.
    /// If an ebuild differs between the two states, its digest differs too.
    pub fn new(tree: &Files, resolved: &[Ebuild<'_>]) -> Self {
        let resolved: HashMap<_, _> = resolved
            .iter()
            .map(|ebuild| (ebuild.path(), ebuild))
            .collect();
        let files = Digested::new(tree);
        let masks = masks(tree);
        let mut catalog = Self::default();
        let mut eclasses = Vec::new();
        for mut listed in tree.keys().filter_map(|path| Listed::at(path)) {
            let ebuild = resolved.get(&listed.path).copied();
            let inherited = files.eclasses(&listed.path);
            listed.declared = files.declared(&listed, &inherited);
            if let Some(ebuild) = ebuild {
                listed.declare(ebuild);
                listed.has_spec = true;
                listed.former_names = ebuild.file.base.moved_from.to_vec();
                listed.runs_suites = ebuild.spec.runs_suites();
            } else {
                listed.shared_manifest = files.manifest(&listed).lines().map(Into::into).collect();
            }
            listed.masked = masks.iter().any(|atom| listed.surely_matches(atom));
            listed.own = files.own_digest(&listed, ebuild, Some(&inherited));
            listed.own_files = files.own_digest(&listed, ebuild, None);
            eclasses.push((listed.path.clone(), inherited));
            catalog.listed.insert(listed.path.clone(), listed);
        }
        for (path, eclasses) in eclasses {
            let needs = catalog.needs(&path, resolved.get(&path).copied(), &eclasses, &files);
            let siblings = catalog.versions_of(&catalog.listed[&path].package);
            let mut flags =
                UseSet::from_iter(siblings.flat_map(|it| it.declared.flags.keys().cloned()));
            let listed = catalog.listed.get_mut(&path).expect("it was just listed");
            flags.retain(|flag| listed.has_spec && !listed.declared.flags.contains_key(flag));
            listed.missing_flags = flags;
            listed.needs = needs;
        }
        catalog
    }

    pub fn all(&self) -> impl Iterator<Item = &Listed> {
        self.listed.values()
    }

    pub fn set_consumers(&mut self, consumers: &[Consumer]) {
        let parts = consumers
            .iter()
            .unique_by(|it| it.as_str())
            .map(Consumer::parts);
        self.foreign = Vec::from_iter(parts.map(|(name, from)| Listed::foreign(&name, &from)));
    }

    pub fn foreign(&self) -> impl Iterator<Item = &Listed> {
        self.foreign.iter()
    }

    pub fn all_and_foreign(&self) -> impl Iterator<Item = &Listed> {
        self.all().chain(&self.foreign)
    }

    pub fn find(&self, path: &str) -> Option<&Listed> {
        let foreign = || self.foreign().find(|it| it.path == path);
        self.listed.get(path).or_else(foreign)
    }

    /// Finds the ebuild's entry. Returns `None` for an ebuild of another repository that is not one of the project's
    /// consumers.
    pub(super) fn listing(&self, ebuild: &Ebuild<'_>) -> Option<&Listed> {
        match ebuild.other_repository() {
            Some(repository) => self.find(&Listed::foreign(ebuild.name(), repository).path),
            None => self.find(&ebuild.path()),
        }
    }

    /// Returns the ebuild's entry. The catalog must have been made from this ebuild.
    pub(super) fn of(&self, ebuild: &Ebuild<'_>) -> &Listed {
        &self.listed[&ebuild.path()]
    }

    pub fn inputs(&self, listed: &Listed) -> Digest {
        let inputs = listed.inputs.get_or_init(|| {
            let dependencies = self.inputs_below(listed);
            Digest::sha256(format!("{} {dependencies}", listed.digest()))
        });
        inputs.clone()
    }

    /// Returns a digest of the build inputs of every ebuild that `listed` may pull in.
    pub(super) fn inputs_below(&self, listed: &Listed) -> Digest {
        self.digest_from(listed.needs.iter().map(String::as_str))
    }

    /// Returns a digest of the build inputs of every ebuild that matches one of the atoms, or `None` if there are no
    /// atoms.
    pub fn inputs_behind(&self, atoms: &[Atom]) -> Option<Digest> {
        let matching = atoms.iter().flat_map(|atom| self.matching(atom));
        (!atoms.is_empty()).then(|| self.digest_from(matching.map(|it| it.path.as_str())))
    }

    /// Returns the digest of the ebuild's build inputs. For an ebuild of another repository, the digest covers nothing
    /// in the overlay, because everything that such an ebuild takes from the overlay counts as an indirect dependency.
    pub fn inputs_of(&self, ebuild: &Ebuild<'_>) -> Digest {
        match ebuild.other_repository() {
            Some(repository) => self.inputs(&Listed::foreign(ebuild.name(), repository)),
            None => self.inputs(self.of(ebuild)),
        }
    }

    fn digest_from<'a>(&'a self, paths: impl Iterator<Item = &'a str>) -> Digest {
        let reached = self.reached_from(paths).into_iter();
        Digest::sha256(join(reached.map(|path| self.listed[path].digest()), " "))
    }

    /// Returns these paths, and those of all the ebuilds that they may pull in.
    pub(super) fn reached_from<'a>(
        &'a self,
        paths: impl Iterator<Item = &'a str>,
    ) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(paths);
        while let Some(path) = pending.pop() {
            if reached.insert(path) {
                pending.extend(self.listed[path].needs.iter().map(String::as_str));
            }
        }
        reached
    }

    /// Finds the ebuild that users had before `later` brought this release. That ebuild is the same release, or else
    /// the newest release below it. The package may have had another name.
    pub fn predecessor(
        &self,
        later: &Self,
        package: &PackageName,
        release: &Version,
    ) -> Option<&Listed> {
        let former = later.versions_of(package).flat_map(|it| &it.former_names);
        let versions = former
            .chain([package])
            .flat_map(|name| self.versions_of(name));
        let older = versions.filter(|it| !it.masked && it.release() <= *release);
        older.max_by_key(|it| &it.version)
    }

    /// Finds the predecessor of an ebuild that `later` has. An ebuild that users already had is its own predecessor.
    pub fn predecessor_of(&self, listed: &Listed, later: &Self) -> Option<&Listed> {
        let itself = self.find(&listed.path).filter(|it| !it.masked);
        itself.or_else(|| self.predecessor(later, &listed.package, &listed.release()))
    }

    pub fn matching<'a>(&'a self, atom: &Atom) -> impl Iterator<Item = &'a Listed> {
        let versions = self.versions_of(atom.package());
        versions.filter(|listed| listed.matches(atom))
    }

    pub(super) fn newest_first(&self, atom: &Atom) -> Vec<&Listed> {
        let mut versions = Vec::from_iter(self.matching(atom));
        versions.sort_by(|one, other| other.version.cmp(&one.version));
        versions
    }

    pub fn versions_of(&self, package: &PackageName) -> impl Iterator<Item = &Listed> + use<'_> {
        below(&self.listed, format!("{package}/")).map(|(_, listed)| listed)
    }

    /// Returns the paths of the ebuilds that this ebuild may pull in directly. A spec's atoms are known exactly. Bash
    /// code is not run, so it is assumed to pull in every package that it names.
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
                    needed.extend(self.matching(atom));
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
        let declared = &self.listed[path].declared;
        let read = declared.depends.leaves().chain(&declared.possible);
        needed.extend(
            read.filter(|it| !it.is_blocker())
                .flat_map(|it| self.matching(it)),
        );
        if declared.has_unread_needs() {
            needed.extend(
                self.all()
                    .filter(|it| declared.has_unread_need_of(&it.package)),
            );
        }
        needed.extend(named.iter().flat_map(|package| self.versions_of(package)));
        needed
            .into_iter()
            .map(|other| other.path.clone())
            .filter(|other| other != path)
            .collect()
    }
}

/// The overlay's files, with their digests and parsed eclasses. Many ebuilds share these, so they are worked out once.
struct Digested<'a> {
    tree: &'a Files,
    digests: BTreeMap<String, Digest>,
    named_by_eclass: HashMap<String, BTreeSet<PackageName>>,
    eclass_scripts: HashMap<&'a String, Script>,
}

impl<'a> Digested<'a> {
    fn new(tree: &'a Files) -> Self {
        let digests = tree
            .iter()
            .map(|(path, bytes)| (path.clone(), Digest::sha256(bytes)));
        let named = below(tree, "eclass/".to_owned())
            .map(|(path, text)| (path.clone(), packages_named(text)));
        let scripts =
            below(tree, "eclass/".to_owned()).map(|(path, text)| (path, Script::parse(text)));
        Self {
            tree,
            eclass_scripts: scripts.collect(),
            digests: digests.collect(),
            named_by_eclass: named.collect(),
        }
    }

    /// Returns the paths of the overlay's eclasses that an ebuild inherits.
    fn eclasses(&self, path: &str) -> Vec<String> {
        let path_of = |name: &str| format!("eclass/{name}.eclass");
        let text_of = |name: &str| self.tree.get(&path_of(name)).map(Vec::as_slice);
        let found = inherited([self.tree[path].as_slice()], text_of);
        found.keys().map(|name| path_of(name)).collect()
    }

    fn declared(&self, listed: &Listed, eclasses: &[String]) -> Declared {
        let ebuild = Script::parse(&self.tree[&listed.path]);
        let eclasses = Vec::from_iter(eclasses.iter().map(|path| &self.eclass_scripts[path]));
        Declared::read(&ebuild, &eclasses, &listed.package, &listed.version)
    }

    /// Returns the digest of the ebuild's own build inputs. If `eclasses` is `None`, the digest leaves out every file
    /// that other packages share.
    fn own_digest(
        &self,
        listed: &Listed,
        ebuild: Option<&Ebuild<'_>>,
        eclasses: Option<&[String]>,
    ) -> Digest {
        let in_folder =
            |folder: String| below(&self.digests, folder).map(|(path, _)| path.as_str());
        let mut paths = vec![listed.path.as_str(), "metadata/layout.conf"];
        paths.extend(eclasses.into_iter().flatten().map(String::as_str));
        paths.extend(in_folder(format!("{}/files/", listed.package)));
        paths.extend(
            in_folder("profiles/".to_owned())
                .filter(|path| !NOT_INPUTS.iter().any(|start| path.starts_with(start))),
        );

        paths.retain(|path| eclasses.is_some() || path.starts_with(&*listed.package));

        let files = paths
            .into_iter()
            .filter_map(|path| Some(format!("{} {path}", self.digests.get(path)?)));
        let distfiles = ebuild.map_or(String::new(), |it| self.manifest_lines(listed, it));
        Digest::sha256(format!(
            "{}\n{distfiles}\nmasked: {}",
            join(files, "\n"),
            listed.masked
        ))
    }

    fn manifest(&self, listed: &Listed) -> Cow<'a, str> {
        let manifest = self.tree.get(&format!("{}/Manifest", listed.package));
        String::from_utf8_lossy(manifest.map_or(&[], Vec::as_slice))
    }

    fn manifest_lines(&self, listed: &Listed, ebuild: &Ebuild<'_>) -> String {
        let text = self.manifest(listed);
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

pub fn masks(tree: &Files) -> Vec<Atom> {
    // `package.mask` may be a single file or a folder of files.
    let files = below(tree, MASKS.to_owned()).map(|(_, bytes)| String::from_utf8_lossy(bytes));
    let text = join(files, "\n");
    text.lines()
        .filter_map(|line| line.split('#').next()?.trim().parse().ok())
        .collect()
}

/// Returns each word of the bash code that could be a package's name. Comment lines are ignored.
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
