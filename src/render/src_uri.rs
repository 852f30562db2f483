//! Writes SRC_URI and S with variables such as `${PV}`, as a person would write them.

use std::collections::{BTreeMap, BTreeSet};

use super::pypi;
use super::spelling::with_variables;
use crate::cuda::Platform;
use crate::gentoo::{Dep, DepTree, FlagTest, UseFlag};
use crate::lock::LockedFile;
use crate::resolve::{Archive, Ebuild, by_platform};
use crate::spec::Upstream;

/// Returns the feed's base URL if every archive is below it, so that the ebuild need not repeat it on many lines.
pub fn base_uri(ebuild: &Ebuild<'_>) -> Option<String> {
    let base = match &ebuild.spec.upstream {
        Upstream::NvidiaRedist(feed) => feed.base(),
        Upstream::Page(feed) => feed.base.clone(),
        Upstream::Github(_) | Upstream::Git(_) | Upstream::Pypi(_) | Upstream::Absent => {
            return None;
        }
    };
    let base = base.trim_end_matches('/');
    ebuild
        .archives
        .iter()
        .all(|archive| {
            archive
                .file
                .url
                .as_ref()
                .is_some_and(|url| url.starts_with(base))
        })
        .then(|| base.to_owned())
}

/// Groups the leaves by their USE flags. The leaves that have no flag come first, outside any group.
pub fn by_flag<'a, T>(leaves: impl IntoIterator<Item = (Option<&'a UseFlag>, T)>) -> Vec<Dep<T>> {
    let mut tree = Vec::new();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (flag, leaf) in leaves {
        match flag {
            Some(flag) => groups.entry(flag).or_default().push(Dep::Leaf(leaf)),
            None => tree.push(Dep::Leaf(leaf)),
        }
    }
    for (flag, members) in groups {
        tree.push(Dep::when(FlagTest::on(flag.clone()), members));
    }
    tree
}

pub fn lines(ebuild: &Ebuild<'_>) -> Vec<String> {
    let mut tree = match ebuild.spec.upstream.pypi() {
        Some(feed) => pypi::uris(ebuild, feed),
        None => upstreams_uris(ebuild),
    };
    tree.extend(uris(ebuild, &ebuild.distfiles));
    DepTree(tree).lines()
}

fn upstreams_uris(ebuild: &Ebuild<'_>) -> Vec<Dep<String>> {
    let mut tree = uris(ebuild, archives_for(ebuild, None));
    let platforms = ebuild
        .archives
        .iter()
        .filter_map(|archive| archive.file.role.platform);
    let mut of_platforms = BTreeMap::new();
    for platform in BTreeSet::from_iter(platforms) {
        of_platforms.insert(platform, uris(ebuild, archives_for(ebuild, Some(platform))));
    }
    tree.extend(by_platform(of_platforms));
    tree
}

fn archives_for<'a>(
    ebuild: &'a Ebuild<'_>,
    platform: Option<Platform>,
) -> impl Iterator<Item = &'a Archive<'a>> {
    let archives = ebuild.archives.iter();
    archives.filter(move |archive| archive.file.role.platform == platform)
}

fn uris<'a>(
    ebuild: &Ebuild<'_>,
    archives: impl IntoIterator<Item = &'a Archive<'a>>,
) -> Vec<Dep<String>> {
    let base = base_uri(ebuild);
    let prefix = unrestricting_prefix(ebuild);
    by_flag(archives.into_iter().map(|archive| {
        let uri = uri(archive.file, base.as_deref(), prefix);
        (archive.flag.as_ref(), with_variables(&uri, ebuild))
    }))
}

fn uri(file: &LockedFile, base: Option<&str>, prefix: &str) -> String {
    let name = &file.name;
    let Some(url) = file
        .url
        .as_ref()
        .filter(|_| !file.role.is_fetch_restricted())
    else {
        return name.to_string();
    };
    let url = match base.and_then(|base| url.strip_prefix(base)) {
        Some(path) => format!("${{BASE_URI}}{path}"),
        None => url.to_string(),
    };
    if url.ends_with(&format!("/{name}")) {
        format!("{prefix}{url}")
    } else {
        format!("{prefix}{url} -> {name}")
    }
}

/// Returns the prefix for the URLs that Portage may download. If one file must be fetched by hand, RESTRICT=fetch
/// applies to all files. The prefix lifts that restriction for the other files, as far as the spec allows.
fn unrestricting_prefix(ebuild: &Ebuild<'_>) -> &'static str {
    let mut sources = ebuild.sources();
    if !sources.any(|archive| archive.file.role.is_fetch_restricted()) {
        ""
    } else if ebuild.restrict.iter().any(|word| word == "mirror") {
        "fetch+"
    } else {
        "mirror+"
    }
}

/// Returns the size of the download for each USE flag, in MiB, on the platform where that size is largest.
pub fn download_mib(ebuild: &Ebuild<'_>) -> Vec<String> {
    let mut sums = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for Archive { file, flag } in ebuild.sources() {
        let sum = sums
            .entry(flag.as_ref())
            .or_default()
            .entry(file.role.platform)
            .or_default();
        *sum = sum.saturating_add(file.size);
    }
    let largest = |sums: BTreeMap<_, u64>| sums.into_values().max().unwrap_or(0).div_ceil(1 << 20);
    DepTree(by_flag(
        sums.into_iter().map(|(flag, sums)| (flag, largest(sums))),
    ))
    .lines()
}

/// Returns the path of S below WORKDIR, or `None` if S has its default value.
pub fn source_dir(ebuild: &Ebuild<'_>) -> Option<String> {
    let spec = &ebuild.spec;
    if ebuild.is_live() && !matches!(spec.upstream, Upstream::Git(_)) {
        return None;
    }
    let folder = match &spec.source_dir {
        Some(folder) => folder.to_string(),
        None => derived_folder(ebuild)?,
    };
    let usual = match spec.upstream.pypi() {
        Some(feed) => with_variables(&pypi::usual_folder(ebuild, feed), ebuild),
        None => "${P}".to_owned(),
    };
    (folder != usual).then_some(folder)
}

fn derived_folder(ebuild: &Ebuild<'_>) -> Option<String> {
    if let Some(folder) = unpacked_folder(ebuild) {
        return Some(with_variables(folder, ebuild));
    }
    let spec = &ebuild.spec;
    match &spec.upstream {
        // The archive was not read when it was locked, so the folder's name follows from GitHub's rule.
        Upstream::Github(feed) if feed.assets.is_empty() && !spec.build.is_binary() => {
            let folder = github_folder(&feed.repo, &ebuild.release.label);
            Some(with_variables(&folder, ebuild))
        }
        // With no sources, nothing creates the default S, and Portage stops if S does not exist.
        Upstream::Absent if !spec.has_sources() && !spec.phases.is_empty() => Some(".".to_owned()),
        _ => None,
    }
}

/// Returns the folder in GitHub's archive of a tag. GitHub drops a `v` before a digit, and turns slashes and plus signs
/// into hyphens.
fn github_folder(repo: &str, tag: &str) -> String {
    let name = repo.rsplit('/').next().unwrap_or(repo);
    let version = tag
        .strip_prefix('v')
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    format!("{name}-{}", version.unwrap_or(tag).replace(['/', '+'], "-"))
}

/// Returns the folder that every archive unpacks into. A binary package gets `None`, because its eclass
/// finds the folder.
fn unpacked_folder<'a>(ebuild: &Ebuild<'a>) -> Option<&'a str> {
    let mut folders = ebuild
        .archives
        .iter()
        .map(|archive| archive.file.folder.as_deref());
    let first = folders.next()??;
    (!ebuild.spec.build.is_binary() && folders.all(|other| other == Some(first))).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{BINARY, SOURCE, Sample};

    #[test]
    fn archives_are_grouped_by_platform_and_then_by_cuda_major() {
        let jetson = format!("{BINARY}cuda: {{jetson: true, majors: [12]}}");
        for (spec, release, src_uri) in [
            (SOURCE, "1.0", "${P}.tar.gz"),
            (
                BINARY,
                "1.0 amd64/12 jetson/12",
                "amd64? ( cuda12? ( ${P}-amd64-cuda12.tar.xz ) )",
            ),
            (
                BINARY,
                "1.0 amd64/12 amd64/13",
                "amd64? ( cuda12? ( ${P}-amd64-cuda12.tar.xz ) cuda13? ( ${P}-amd64-cuda13.tar.xz ) )",
            ),
            (
                &jetson,
                "1.0 arm64 jetson",
                "arm64? ( !jetson? ( ${P}-arm64.tar.xz ) jetson? ( ${P}-jetson.tar.xz ) )",
            ),
        ] {
            let lines = lines(&Sample::of(spec, release).ebuilds()[0]);
            let text = itertools::join(lines.iter().map(|line| line.trim()), " ");
            assert_eq!(text.replace("https://example.org/", ""), src_uri);
        }
    }

    #[test]
    fn github_names_the_folder_after_the_tag() {
        for (tag, folder) in [
            ("v1.0", "b-1.0"),
            ("vendor-1", "b-vendor-1"),
            ("rel/1.0+x", "b-rel-1.0-x"),
        ] {
            assert_eq!(github_folder("a/b", tag), folder);
        }
    }
}
