//! The notes that a maintainer gets about a release: what is new, what is gone, and what is left out.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::lock::{Lock, Release, Role};
use crate::python::Requirement;
use crate::resolve::is_wanted;
use crate::spec::{Settings, Spec};
use crate::upstream::Offer;

/// Returns the notes about `release`. `lock` is the lock before this release was added or updated.
pub fn notes(
    offer: &Offer,
    release: &Release,
    lock: &Lock,
    spec: &Spec,
    settings: &Settings,
) -> Vec<String> {
    let mut notes = Vec::new();
    for file in &release.files {
        let is_listed = offer.files.iter().any(|offered| offered.role == file.role);
        if !is_listed && file.role.extra.is_none() {
            notes.push(format!(
                "the feed no longer lists {}; it stays locked",
                file.name
            ));
        }
    }
    if lock.release(&release.version) == Some(release) {
        return notes;
    }
    notes.extend(offer.left_out.iter().map(|what| format!("left out {what}")));
    for major in unwanted_majors(offer, spec, settings) {
        notes.push(format!(
            "left out the build for CUDA {major}, which is not among `cuda: majors:`"
        ));
    }
    let mut locked = lock.releases.iter();
    if let Some(before) = locked.rfind(|other| other.version <= release.version) {
        notes.extend(changes_since(before, release));
    }
    notes
}

/// Returns the CUDA major versions whose files are left out only because that major version is not wanted.
fn unwanted_majors(offer: &Offer, spec: &Spec, settings: &Settings) -> BTreeSet<u32> {
    let roles = offer.files.iter().map(|file| &file.role);
    let unwanted = roles.filter(|role| {
        !is_wanted(role, spec, settings) && is_wanted(&for_any_cuda(role), spec, settings)
    });
    unwanted.filter_map(|role| role.cuda).collect()
}

fn changes_since(before: &Release, release: &Release) -> Vec<String> {
    let since = if before.version == release.version {
        "it was locked".to_owned()
    } else {
        before.version.to_string()
    };
    let mut notes = Vec::new();
    for what in only_in(release, before) {
        notes.push(format!("{what} is new since {since}"));
    }
    for what in only_in(before, release) {
        notes.push(format!("{what} has gone since {since}"));
    }
    notes.extend(changed_requirements(before, release));
    notes
}

fn changed_requirements(before: &Release, release: &Release) -> Vec<String> {
    let (old, new) = (requirements(before), requirements(release));
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    let change = |name| match (old.get(name), new.get(name)) {
        (was, is) if was == is => None,
        (Some(was), Some(is)) => Some(format!("it requires {is} in place of {was}")),
        (was, None) => Some(format!("it no longer requires {}", was?)),
        (None, is) => Some(format!("it now requires {}", is?)),
    };
    names.into_iter().filter_map(change).collect()
}

/// Returns the Python requirements by name, without their conditions. The requirements of extras are left out.
fn requirements(release: &Release) -> BTreeMap<String, String> {
    let all = release
        .requires
        .iter()
        .flat_map(|it| it.dist.iter().chain(&it.build));
    let parsed = all.filter_map(|text| text.parse::<Requirement>().ok());
    let plain = parsed.filter(|it| it.marker.evaluate_extras(&[]));
    let by_name = plain.into_group_map_by(|it| it.name.to_string());
    let text = |it: Requirement| {
        Requirement {
            marker: Default::default(),
            ..it
        }
        .to_string()
    };
    let texts = |all: Vec<Requirement>| all.into_iter().map(text).unique().join(" and ");
    by_name
        .into_iter()
        .map(|(name, all)| (name, texts(all)))
        .collect()
}

/// Describes each kind of file that `release` has and `other` lacks.
fn only_in(release: &Release, other: &Release) -> BTreeSet<String> {
    let others = Vec::from_iter(other.files.iter().map(|file| &file.role));
    let roles = release.files.iter().map(|file| &file.role);
    let lacking = roles.filter(|role| !others.iter().any(|it| stands_for(it, role)));
    lacking
        .map(|role| broadest_description(role, &others))
        .collect()
}

fn broadest_description(role: &Role, others: &[&Role]) -> String {
    if let Some(name) = role.platform
        && others.iter().all(|it| it.platform != role.platform)
    {
        return format!("the platform {name}");
    }
    if let Some(name) = &role.component
        && others.iter().all(|it| it.component != role.component)
    {
        return format!("the component {name}");
    }
    match role.cuda {
        Some(major) if others.iter().all(|it| it.cuda != role.cuda) => format!("CUDA {major}"),
        _ => role.to_string(),
    }
}

/// Checks whether two roles mean the same file. An archive that names no CUDA major version may be for any of them.
fn stands_for(one: &Role, other: &Role) -> bool {
    one == other || for_any_cuda(one) == *other || *one == for_any_cuda(other)
}

fn for_any_cuda(role: &Role) -> Role {
    Role {
        cuda: None,
        ..role.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::release;

    #[test]
    fn what_comes_and_goes_is_named_as_broadly_as_is_true() {
        for (before, now, note) in [
            ("1 amd64/12", "2 amd64/12", ""),
            ("1 amd64", "2 amd64/12 amd64/13", ""),
            (
                "1 amd64/12",
                "2 amd64/12 arm64/12 arm64/13",
                "the platform arm64 is new since 1",
            ),
            (
                "1 amd64/12 amd64/13",
                "2 amd64/13",
                "CUDA 12 has gone since 1",
            ),
            (
                "1 amd64/12",
                "1 amd64/12 amd64/13",
                "CUDA 13 is new since it was locked",
            ),
        ] {
            let notes = changes_since(&release("demo", before), &release("demo", now));
            assert_eq!(notes.join("; "), note);
        }
    }
}
