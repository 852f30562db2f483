//! SRC_URI and S, spelt with `${PV}` as a person would.

use std::collections::BTreeMap;

use crate::gentoo::{Dep, DepTree, FlagTest, UseFlag};
use crate::resolve::{Archive, Ebuild, by_platform};
use crate::spec::Upstream;

/// `text` with `${P}` and `${PV}` for the package's own name and version.
pub fn with_variables(text: &str, ebuild: &Ebuild<'_>) -> String {
    let version = ebuild.release.version.to_string();
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(&version) {
        result.push_str(before);
        let digit = |c: char| c.is_ascii_digit();
        let inside_number = result.trim_end_matches('.').ends_with(digit)
            || after.trim_start_matches('.').starts_with(digit);
        result.push_str(if inside_number { &version } else { "${PV}" });
        rest = after;
    }
    let mut result = (result + rest).replace(&format!("{}-${{PV}}", ebuild.name().name()), "${P}");
    for numbers in [3, 2] {
        let folder = format!("/{}/", ebuild.release.version.cut(numbers));
        result = result.replace(&folder, &format!("/$(ver_cut 1-{numbers})/"));
    }
    result
}

/// The folder of a feed, where it would otherwise be repeated on many lines.
pub fn base_uri(ebuild: &Ebuild<'_>) -> Option<String> {
    let base = match &ebuild.spec.upstream {
        Upstream::NvidiaRedist(feed) => feed.base(),
        Upstream::Page(feed) => feed.base.clone(),
        Upstream::Github(_) | Upstream::Git(_) | Upstream::Absent => return None,
    };
    let base = base.trim_end_matches('/');
    ebuild
        .archives
        .iter()
        .all(|archive| archive.file.url.starts_with(base))
        .then(|| base.to_owned())
}

/// Leaves that have a flag go into one group for each flag, after those that have none.
pub fn by_flag<'a, T>(leaves: impl IntoIterator<Item = (Option<&'a UseFlag>, T)>) -> Vec<Dep<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    leaves
        .into_iter()
        .for_each(|(flag, leaf)| groups.entry(flag).or_default().push(Dep::Leaf(leaf)));
    let group = |(flag, members): (Option<&UseFlag>, _)| match flag {
        Some(flag) => vec![Dep::when(FlagTest::on(flag.clone()), members)],
        None => members,
    };
    groups.into_iter().flat_map(group).collect()
}

pub fn lines(ebuild: &Ebuild<'_>) -> Vec<String> {
    let base = base_uri(ebuild);
    let is_mixed = ebuild
        .sources()
        .any(|archive| archive.file.role.is_fetch_restricted());
    // Each lifts as much of RESTRICT=fetch as the spec does not ask for otherwise.
    let lift = match ebuild.restrict.iter().any(|word| word == "mirror") {
        _ if !is_mixed => "",
        true => "fetch+",
        false => "mirror+",
    };
    let uri = |archive: &Archive<'_>| {
        let url = &archive.file.url;
        let name = &archive.file.name;
        if archive.file.role.is_fetch_restricted() {
            return with_variables(name, ebuild);
        }
        let short = base
            .as_ref()
            .and_then(|base| url.strip_prefix(base.as_str()));
        let url = short.map_or_else(|| url.to_string(), |path| format!("${{BASE_URI}}{path}"));
        let renamed = if url.ends_with(&format!("/{name}")) {
            url
        } else {
            format!("{url} -> {name}")
        };
        with_variables(&format!("{lift}{renamed}"), ebuild)
    };
    let mut platforms = BTreeMap::<_, Vec<_>>::new();
    for archive in &ebuild.archives {
        platforms
            .entry(archive.file.role.platform)
            .or_default()
            .push((archive.flag.as_ref(), uri(archive)));
    }
    let mut tree = by_flag(platforms.remove(&None).unwrap_or_default());
    tree.extend(by_platform(
        platforms
            .into_iter()
            .filter_map(|(platform, uris)| Some((platform?, by_flag(uris))))
            .collect(),
    ));
    let own = ebuild.distfiles.iter();
    tree.extend(by_flag(
        own.map(|archive| (archive.flag.as_ref(), uri(archive))),
    ));
    DepTree(tree).lines()
}

/// The download's size for each flag, on the platform where it is largest.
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

/// S below WORKDIR, unless it is the default.
pub fn source_dir(ebuild: &Ebuild<'_>) -> Option<String> {
    let folder = match (&ebuild.spec.source_dir, &ebuild.spec.upstream) {
        _ if ebuild.is_live() && !matches!(ebuild.spec.upstream, Upstream::Git(_)) => return None,
        (Some(folder), _) => folder.to_string(),
        (None, _) if let Some(folder) = unpacked_folder(ebuild) => with_variables(folder, ebuild),
        (None, Upstream::Github(feed))
            if feed.assets.is_empty() && !ebuild.spec.build.is_binary() =>
        {
            // The archive was never read. GitHub drops the v of a tag that is a version, and turns slashes into hyphens.
            let tag = &ebuild.release.label;
            let version = tag
                .strip_prefix('v')
                .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
            let repo = feed.repo.split('/').next_back()?;
            with_variables(
                &format!("{repo}-{}", version.unwrap_or(tag).replace(['/', '+'], "-")),
                ebuild,
            )
        }
        // Portage would stop at a folder that nothing made.
        (None, Upstream::Absent)
            if !ebuild.spec.has_sources() && !ebuild.spec.phases.is_empty() =>
        {
            ".".to_owned()
        }
        _ => return None,
    };
    (folder != "${P}").then_some(folder)
}

/// The one that every archive unpacks into. The eclasses of a binary package find their own.
fn unpacked_folder<'a>(ebuild: &Ebuild<'a>) -> Option<&'a str> {
    let mut folders = ebuild
        .archives
        .iter()
        .map(|archive| archive.file.folder.as_deref());
    let first = folders.next()??;
    (!ebuild.spec.build.is_binary() && folders.all(|other| other == Some(first))).then_some(first)
}
