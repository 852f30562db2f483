//! Chooses the names of files in DISTDIR. No two URLs share a name, and a locked file keeps its name.

use crate::gentoo::{DistName, PackageName, Version};
use crate::lock::{Lock, LockedFile};
use crate::spec::Url;
use crate::upstream::OfferedFile;

/// Gives a longer name to each file whose name is already taken. `files` are the files of one release.
pub fn name_apart(
    files: &mut [OfferedFile],
    package: &PackageName,
    version: &Version,
    lock: &Lock,
) {
    for index in 0..files.len() {
        let file = &files[index];
        // A file with no URL comes from Python's index, which never gives two files the same name.
        let Some(url) = &file.url else { continue };
        let longer = longer_name(file, url, package, version);
        if let Some(locked) = locked_name(url, &longer, lock) {
            files[index].name = locked.clone();
        } else if clashes_with(file, &files[..index]) || clashes_with_lock(file, version, lock) {
            files[index].name = longer;
        }
    }
}

/// Returns the name that the lock has for this URL, if `name_apart` could have given that name.
fn locked_name<'a>(url: &Url, longer: &DistName, lock: &'a Lock) -> Option<&'a DistName> {
    let name = &lock
        .files()
        .find(|locked| locked.url.as_ref() == Some(url))?
        .name;
    (url.ends_with(&format!("/{name}")) || name == longer).then_some(name)
}

fn clashes_with(file: &OfferedFile, others: &[OfferedFile]) -> bool {
    others
        .iter()
        .any(|other| other.name == file.name && other.url != file.url)
}

fn clashes_with_lock(file: &OfferedFile, version: &Version, lock: &Lock) -> bool {
    let others = lock
        .releases
        .iter()
        .filter(|release| release.version != *version);
    let mut locked = others.flat_map(|release| &release.files);
    locked.any(|other| other.name == file.name && !is_same(file, other))
}

/// Checks whether two files are the same. If the URLs differ, a matching digest from the vendor shows that the file has
/// only moved.
fn is_same(offered: &OfferedFile, locked: &LockedFile) -> bool {
    let claim = offered
        .claim
        .as_ref()
        .filter(|claim| !claim.digests.is_empty());
    offered.url == locked.url
        || claim.is_some_and(|claim| claim.conflict(&locked.entry()).is_none())
}

/// Returns a name with everything that can tell two of a package's files apart: the version, platform and CUDA major
/// version.
fn longer_name(
    file: &OfferedFile,
    url: &Url,
    package: &PackageName,
    version: &Version,
) -> DistName {
    let mut name = format!("{}-{version}", package.name());
    name.extend(file.role.platform.map(|platform| format!("-{platform}")));
    name.extend(file.role.cuda.map(|major| format!("-cuda{major}")));
    let upstreams = url.rsplit('/').next().unwrap_or_default();
    format!("{name}-{upstreams}")
        .parse()
        .unwrap_or_else(|_| file.name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Platform;
    use crate::lock::Role;
    use crate::sample;

    fn offered(path: &str) -> OfferedFile {
        OfferedFile {
            name: path.rsplit('/').next().unwrap().parse().unwrap(),
            url: format!("https://example.org/{path}").parse().ok(),
            link: None,
            role: Role {
                platform: Some(Platform::Arm64),
                ..Role::default()
            },
            claim: None,
        }
    }

    fn names_in_version_2(mut files: Vec<OfferedFile>) -> String {
        let lock = sample::lock("demo", "1");
        name_apart(
            &mut files,
            &sample::package("demo"),
            &"2".parse().unwrap(),
            &lock,
        );
        itertools::join(files.iter().map(|file| &file.name), " ")
    }

    #[test]
    fn a_name_grows_only_where_another_url_has_it() {
        for (paths, names) in [
            ("x/a.tar y/b.tar", "a.tar b.tar"),
            ("x/a.tar x/a.tar", "a.tar a.tar"),
            ("x/a.tar y/a.tar", "a.tar demo-2-arm64-a.tar"),
            ("demo-1.tar.gz", "demo-1.tar.gz"),
            ("moved/demo-1.tar.gz", "demo-2-arm64-demo-1.tar.gz"),
        ] {
            assert_eq!(
                names_in_version_2(paths.split(' ').map(offered).collect()),
                names
            );
        }
    }

    #[test]
    fn a_moved_file_keeps_its_name_if_the_vendor_has_its_digest() {
        let mut moved = offered("moved/demo-1.tar.gz");
        moved.claim = Some(sample::locked_file("demo-1.tar.gz", Role::default()).entry());
        assert_eq!(names_in_version_2(vec![moved]), "demo-1.tar.gz");
    }
}
