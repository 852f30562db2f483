//! Names in DISTDIR: no two URLs share one, and a locked file keeps its own.

use crate::gentoo::{DistName, PackageName, Version};
use crate::lock::{Lock, LockedFile};
use crate::upstream::OfferedFile;

/// `files` are those of one release.
pub fn name_apart(
    files: &mut [OfferedFile],
    package: &PackageName,
    version: &Version,
    lock: &Lock,
) {
    let others = lock
        .releases
        .iter()
        .filter(|release| release.version != *version);
    let locked_elsewhere = Vec::from_iter(others.flat_map(|release| &release.files));
    for index in 0..files.len() {
        let file = &files[index];
        let is_taken = |name: &DistName| {
            let mut earlier = files[..index].iter();
            earlier.any(|other| other.name == *name && other.url != file.url)
                || locked_elsewhere
                    .iter()
                    .any(|other| other.name == *name && !is_same(file, other))
        };
        let longer = longer_name(file, package, version);
        let locked = lock
            .files()
            .find(|locked| locked.url == file.url)
            .map(|locked| &locked.name);
        let is_usual =
            |name: &&DistName| file.url.ends_with(&format!("/{name}")) || **name == longer;
        files[index].name = match locked.filter(is_usual) {
            Some(name) => name.clone(),
            None if is_taken(&file.name) => longer,
            None => continue,
        };
    }
}

/// A vendor's digest shows that a file has only moved.
fn is_same(offered: &OfferedFile, locked: &LockedFile) -> bool {
    let claim = offered
        .claim
        .as_ref()
        .filter(|claim| !claim.digests.is_empty());
    offered.url == locked.url
        || claim.is_some_and(|claim| claim.conflict(&locked.entry()).is_none())
}

/// With all that can tell two of a package's files apart.
fn longer_name(file: &OfferedFile, package: &PackageName, version: &Version) -> DistName {
    let mut name = format!("{}-{version}", package.name());
    name.extend(file.role.platform.map(|platform| format!("-{platform}")));
    name.extend(file.role.cuda.map(|major| format!("-cuda{major}")));
    let upstreams = file.url.rsplit('/').next().unwrap_or_default();
    format!("{name}-{upstreams}")
        .parse()
        .unwrap_or_else(|_| file.name.clone())
}
