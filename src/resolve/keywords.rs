//! An ebuild's KEYWORDS.

use std::collections::BTreeSet;

use super::Archive;
use crate::cuda::Platform;
use crate::gentoo::{Version, is_stable_keyword};
use crate::spec::{PackageFile, Spec, Upstream};

/// Works out an ebuild's KEYWORDS. `revision` is the ebuild's version, including its revision.
pub(super) fn keywords(
    file: &PackageFile,
    spec: &Spec,
    revision: &Version,
    archives: &[Archive<'_>],
    platforms: &BTreeSet<Platform>,
    is_binary: bool,
) -> Vec<String> {
    let mut keywords = declared(spec, archives, platforms, is_binary);
    for (arch, versions) in &spec.stable {
        if versions.contains(&revision.with_revision(0)) {
            let testing = keywords
                .iter_mut()
                .filter(|keyword| **keyword == format!("~{arch}"));
            testing.for_each(|keyword| *keyword = arch.to_string());
        }
    }
    // Only the older revision in `stable/` was found to be stable, so the new revision starts in testing.
    if file.kept_below(revision).next().is_some() {
        for keyword in keywords
            .iter_mut()
            .filter(|keyword| is_stable_keyword(keyword))
        {
            keyword.insert(0, '~');
        }
    }
    keywords
}

fn declared(
    spec: &Spec,
    archives: &[Archive<'_>],
    platforms: &BTreeSet<Platform>,
    is_binary: bool,
) -> Vec<String> {
    if let Some(keywords) = &spec.keywords {
        // Upstream may leave a CPU architecture out of one release, and the ebuild would then have no source there.
        let serves_all = archives.iter().all(|it| it.file.role.platform.is_none());
        let has_source = |arch| serves_all || platforms.iter().any(|it| it.arch() == arch);
        let served = keywords
            .iter()
            .filter(|it| it.arch().is_none_or(has_source));
        return served.map(ToString::to_string).collect();
    }
    // Gentoo gives no keywords to an ebuild that fetches its source with a version control system.
    if matches!(spec.upstream, Upstream::Git(_)) {
        return Vec::new();
    }
    let arches: BTreeSet<_> = platforms.iter().map(|platform| platform.arch()).collect();
    let no_others = is_binary.then(|| "-*".to_owned());
    no_others
        .into_iter()
        .chain(arches.iter().map(|arch| format!("~{arch}")))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::sample::{BINARY, SOURCE, Sample};

    #[test]
    fn keywords_follow_the_archives_unless_the_spec_has_its_own() {
        for (start, rest, release, keywords) in [
            (SOURCE, "", "1", "~amd64 ~arm64"),
            (BINARY, "", "1 amd64/12", "-* ~amd64"),
            (BINARY, "cuda: {jetson: true}", "1 jetson/12", "-* ~arm64"),
            (SOURCE, "stable: {amd64: [1]}", "1", "amd64 ~arm64"),
            (SOURCE, "keywords: [~arm64]", "1", "~arm64"),
        ] {
            let sample = Sample::of(&format!("{start}{rest}"), release);
            assert_eq!(sample.ebuilds()[0].keywords.join(" "), keywords, "{rest}");
        }
    }

    #[test]
    fn what_is_cloned_has_none() {
        let mut sample = Sample::of("upstream: {git: 'https://example.org/demo.git'}", "1");
        for lock in sample.locks.values_mut() {
            lock.releases[0].commit = Some("0".repeat(40).parse().unwrap());
        }
        assert_eq!(sample.ebuilds()[0].keywords, [""; 0]);
    }
}
