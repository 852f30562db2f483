//! Gentoo's kind of commit summary (GLEP 66).

use std::collections::BTreeSet;

use itertools::join;

use crate::gentoo::{PackageName, Version};
use crate::lock::Lock;

const MAX_SUMMARY: usize = 69;

/// The versions, with revisions, of the package's ebuilds among `paths`.
pub fn versions<'a>(
    name: &PackageName,
    paths: impl Iterator<Item = &'a String>,
) -> BTreeSet<Version> {
    let prefix = format!("{name}/{}-", name.name());
    paths
        .filter_map(|path| {
            path.strip_prefix(&prefix)?
                .strip_suffix(".ebuild")?
                .parse()
                .ok()
        })
        .collect()
}

/// The paragraphs about holds that are new, or have a new reason.
pub fn holding(name: &PackageName, old: &Lock, new: &Lock) -> Vec<String> {
    let changed = new.held.iter().filter(|hold| !old.held.contains(hold));
    let paragraphs = changed.map(|hold| {
        let version = &hold.release.version;
        format!("{name}: hold {version}\n\n{}", hold.why)
    });
    paragraphs.collect()
}

pub fn message(
    name: &PackageName,
    before: &BTreeSet<Version>,
    after: &BTreeSet<Version>,
) -> String {
    // The revision is worth saying only where it is what changed.
    let only_in = |these: &BTreeSet<Version>, others: &BTreeSet<Version>| -> BTreeSet<Version> {
        let is_revision = |version: &Version| {
            others
                .iter()
                .any(|other| other.with_revision(0) == version.with_revision(0))
        };
        these
            .difference(others)
            .map(|version| {
                if is_revision(version) {
                    version.clone()
                } else {
                    version.with_revision(0)
                }
            })
            .collect()
    };
    let changes = [
        ("add", only_in(after, before)),
        ("drop", only_in(before, after)),
    ];
    let changes: Vec<_> = changes
        .iter()
        .filter(|(_, versions)| !versions.is_empty())
        .collect();
    let details = join(
        changes
            .iter()
            .map(|(verb, versions)| format!("{verb} {}", join(versions, ", "))),
        ", ",
    );
    let summary = match (before.is_empty(), changes.is_empty()) {
        (_, true) => format!("{name}: update the lock"),
        (true, _) => format!("{name}: new package, {details}"),
        _ => format!("{name}: {details}"),
    };
    if summary.len() <= MAX_SUMMARY || changes.iter().all(|(_, versions)| versions.len() == 1) {
        return summary;
    }
    let lines = changes.iter().flat_map(|(verb, versions)| {
        versions
            .iter()
            .map(move |version| format!("- {verb} {version}"))
    });
    format!(
        "{name}: {} versions\n\n{}",
        join(changes.iter().map(|(verb, _)| verb), " and "),
        join(lines, "\n")
    )
}
