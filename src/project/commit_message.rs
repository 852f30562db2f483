//! Commit messages in Gentoo's style (GLEP 66).

use std::collections::BTreeSet;

use itertools::join;

use crate::gentoo::{PackageName, Version, ebuild_at};
use crate::lock::{Hold, Lock, Release};

const MAX_SUMMARY: usize = 69;

/// Returns the versions, with revisions, of the package's ebuilds among `paths`.
pub fn versions<'a>(
    name: &PackageName,
    paths: impl Iterator<Item = &'a String>,
) -> BTreeSet<Version> {
    let ebuilds = paths.filter_map(|path| ebuild_at(path));
    ebuilds.filter(|it| it.0 == *name).map(|it| it.1).collect()
}

/// Describes how a lock has changed. `messages` describe the changed ebuilds of each package that shares the lock.
pub fn paragraphs(
    owner: &PackageName,
    old: &Lock,
    new: &Lock,
    messages: Vec<String>,
    is_overlay_same: bool,
) -> Vec<String> {
    let of_lock = [holding(owner, old, new), accepting(owner, old, new)].concat();
    if is_overlay_same && !of_lock.is_empty() {
        return of_lock;
    }
    let refused = join(new.dropped.difference(&old.dropped), ", ");
    if is_overlay_same && !refused.is_empty() {
        return vec![format!("{owner}: refuse {refused}")];
    }
    // The first paragraph becomes the summary, and a new release is more important than a hold.
    if new.beyond(old).is_empty() {
        [of_lock, messages].concat()
    } else {
        [messages, of_lock].concat()
    }
}

/// Returns a paragraph for each hold that is new or has a new reason.
fn holding(name: &PackageName, old: &Lock, new: &Lock) -> Vec<String> {
    let grounds = |it: &Hold| {
        (
            it.why.clone(),
            it.inputs.clone(),
            it.failed.clone(),
            it.findings.clone(),
        )
    };
    let changed = new
        .held
        .iter()
        .filter(|it| old.hold(&it.release.version).map(grounds) != Some(grounds(it)));
    let paragraphs = changed.map(|hold| {
        let version = &hold.release.version;
        format!("{name}: hold {version}\n\n{}", hold.why)
    });
    paragraphs.collect()
}

/// Returns a paragraph for each release whose findings a person has just accepted.
fn accepting(name: &PackageName, old: &Lock, new: &Lock) -> Vec<String> {
    let paragraph = |release: &Release| {
        let earlier = old
            .locked_and_held()
            .find(|it| it.version == release.version)?;
        let lines = join(release.accepted.difference(&earlier.accepted), "\n- ");
        let version = &release.version;
        (!lines.is_empty())
            .then(|| format!("{name}: accept the findings of {version}\n\n- {lines}"))
    };
    new.locked_and_held().filter_map(paragraph).collect()
}

/// Returns the message for the removal of a spec. Hand-written ebuilds may stay.
pub fn removing(
    name: &PackageName,
    before: &BTreeSet<Version>,
    after: &BTreeSet<Version>,
) -> String {
    if after.is_empty() {
        format!("{name}: treeclean")
    } else if before == after {
        format!("{name}: remove the spec")
    } else {
        message(name, before, after)
    }
}

pub fn message(
    name: &PackageName,
    before: &BTreeSet<Version>,
    after: &BTreeSet<Version>,
) -> String {
    let mut actions = vec![
        Action {
            verb: "add",
            versions: only_in(after, before),
        },
        Action {
            verb: "drop",
            versions: only_in(before, after),
        },
    ];
    actions.retain(|action| !action.versions.is_empty());
    if actions.is_empty() {
        return format!("{name}: update the lock");
    }
    let details = join(actions.iter().map(Action::in_one_line), ", ");
    let summary = if before.is_empty() {
        format!("{name}: new package, {details}")
    } else {
        format!("{name}: {details}")
    };
    if summary.len() <= MAX_SUMMARY || actions.iter().all(|action| action.versions.len() == 1) {
        return summary;
    }
    let verbs = join(actions.iter().map(|action| action.verb), " and ");
    let list = join(actions.iter().map(Action::as_list), "\n");
    format!("{name}: {verbs} versions\n\n{list}")
}

struct Action {
    verb: &'static str,
    versions: BTreeSet<Version>,
}

impl Action {
    fn in_one_line(&self) -> String {
        format!("{} {}", self.verb, join(&self.versions, ", "))
    }

    fn as_list(&self) -> String {
        let items = self
            .versions
            .iter()
            .map(|version| format!("- {} {version}", self.verb));
        join(items, "\n")
    }
}

/// Returns the versions that `others` lacks. A version keeps its revision only if the revision is what changed.
fn only_in(these: &BTreeSet<Version>, others: &BTreeSet<Version>) -> BTreeSet<Version> {
    let other_releases = BTreeSet::from_iter(others.iter().map(|other| other.with_revision(0)));
    let mut versions = BTreeSet::new();
    for version in these.difference(others) {
        let release = version.with_revision(0);
        if other_releases.contains(&release) {
            versions.insert(version.clone());
        } else {
            versions.insert(release);
        }
    }
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message_for(before: &str, after: &str) -> String {
        let set = |text: &str| {
            text.split_whitespace()
                .map(|it| it.parse().unwrap())
                .collect()
        };
        message(&"a/b".parse().unwrap(), &set(before), &set(after))
    }

    #[test]
    fn a_summary_says_what_came_and_went() {
        for (before, after, summary) in [
            ("", "1", "a/b: new package, add 1"),
            ("1", "1 9 10", "a/b: add 9, 10"),
            ("1 2", "2", "a/b: drop 1"),
            ("1-r100", "2-r100", "a/b: add 2, drop 1"),
            ("1", "1-r1", "a/b: add 1-r1, drop 1"),
            ("1", "1", "a/b: update the lock"),
        ] {
            assert_eq!(message_for(before, after), summary);
        }
    }

    #[test]
    fn versions_that_overflow_the_summary_go_into_a_list() {
        let long = |last| format!("1.20260101.20260101.2026010{last}");
        assert_eq!(
            message_for("1", &format!("{} {}", long(1), long(2))),
            format!(
                "a/b: add and drop versions\n\n- add {}\n- add {}\n- drop 1",
                long(1),
                long(2)
            )
        );
    }
}
