//! The packages that a change to the overlay can affect.

use std::collections::{BTreeMap, BTreeSet};

use crate::gentoo::PackageName;
use crate::render::{Tree, inherited};
use crate::resolve::Ebuild;

/// The overlay's files that go into building `ebuild`: its own, the package's others, and its eclasses.
pub fn inputs<'a>(ebuild: &Ebuild<'_>, tree: &'a Tree) -> BTreeMap<String, &'a [u8]> {
    let (own, folder) = (ebuild.path(), format!("{}/", ebuild.name()));
    let files = tree
        .range(folder.clone()..)
        .take_while(|(path, _)| path.starts_with(&folder));
    let files = files.filter(|(path, _)| {
        **path == own || !path.ends_with(".ebuild") && !path.ends_with("/metadata.xml")
    });
    let eclass_path = |name: &str| format!("eclass/{name}.eclass");
    let eclasses = inherited([tree[&own].as_slice()], |name| {
        tree.get(&eclass_path(name)).map(Vec::as_slice)
    });
    let eclasses = eclasses
        .into_iter()
        .map(|(name, text)| (eclass_path(&name), text));
    files
        .map(|(path, bytes)| (path.clone(), bytes.as_slice()))
        .chain(eclasses)
        .collect()
}

/// Those with an input that differs from what `before` gives for its path, and all that depend on them.
pub fn changed_packages(
    ebuilds: &[Ebuild<'_>],
    tree: &Tree,
    before: impl Fn(&str) -> Option<Vec<u8>>,
) -> Vec<PackageName> {
    let differs = |ebuild: &&Ebuild<'_>| {
        inputs(ebuild, tree)
            .iter()
            .any(|(path, now)| before(path).as_deref() != Some(now))
    };
    let mut changed: BTreeSet<_> = ebuilds.iter().filter(differs).map(Ebuild::name).collect();
    loop {
        let depends_on_one = |ebuild: &&Ebuild<'_>| {
            let mut atoms = ebuild.atoms();
            !changed.contains(ebuild.name()) && atoms.any(|atom| changed.contains(atom.package()))
        };
        match ebuilds.iter().find(depends_on_one) {
            Some(ebuild) => changed.insert(ebuild.name()),
            None => return changed.into_iter().cloned().collect(),
        };
    }
}
