//! Which releases a spec's policy would add, and which it drops.

use std::collections::BTreeSet;

use itertools::join;

use super::Demands;
use crate::gentoo::Version;
use crate::lock::{Hold, Lock, Release};
use crate::resolve;
use crate::spec::{PackageFile, Policy, Problems, Project};

pub fn series(policy: &Policy, version: &Version) -> Option<Version> {
    policy
        .series
        .map(|numbers| version.cut(numbers.get() as usize))
}

/// Whether `version` is above every locked one of its series or, in a new series, above all.
pub fn is_upgrade(policy: &Policy, version: &Version, locked: &[Version]) -> bool {
    let own_series = locked
        .iter()
        .filter(|locked| series(policy, locked) == series(policy, version))
        .max();
    own_series
        .or(locked.iter().max())
        .is_none_or(|newest| version > newest)
}

/// A new release also ends the holds of those that it supersedes.
pub fn add(policy: &Policy, lock: &mut Lock, release: Release) {
    let version = release.version.clone();
    let is_new = lock.release(&version).is_none();
    lock.insert(release);
    if is_new {
        let locked = Vec::from_iter(lock.versions().cloned());
        lock.held.retain(|Hold { release: held, .. }| {
            held.version > version || is_upgrade(policy, &held.version, &locked)
        });
    }
}

/// Drops the versions beyond `keep`, except the last for a platform, a CUDA major or another package's dependency.
/// Gives a note for each of those.
pub fn prune(
    project: &Project,
    package: &PackageFile,
    demands: &Demands,
    lock: &mut Lock,
) -> Result<Vec<String>, Problems> {
    let uses = |release: &Release| uses(project, package, demands, release);
    let surplus = surplus(project, package, lock);
    if surplus.is_empty() {
        return Ok(Vec::new());
    }
    let mut served = BTreeSet::new();
    for release in lock
        .releases
        .iter()
        .filter(|release| !surplus.contains(&release.version))
    {
        served.extend(uses(release)?);
    }

    let mut dropped = BTreeSet::new();
    let mut notes = Vec::new();
    for release in lock
        .releases
        .iter()
        .rev()
        .filter(|release| surplus.contains(&release.version))
    {
        let only_here = Vec::from_iter(uses(release)?.difference(&served).cloned());
        if only_here.is_empty() {
            dropped.insert(release.version.clone());
        } else {
            notes.push(format!(
                "{} stays, as the last version for {}",
                release.version,
                join(&only_here, ", ")
            ));
            served.extend(only_here);
        }
    }
    lock.releases
        .retain(|release| !dropped.contains(&release.version));
    Ok(notes)
}

/// What a release is good for, in words.
fn uses(
    project: &Project,
    package: &PackageFile,
    demands: &Demands,
    release: &Release,
) -> Result<BTreeSet<String>, Problems> {
    let mut targets = resolve::targets(
        release,
        &*package.spec(&release.version)?,
        &project.settings,
    );
    targets.retain(|target| !package.base.releases.gone.contains(&target.platform));
    let mut uses = BTreeSet::from_iter(targets.iter().map(ToString::to_string));
    for file in project.sharing(&package.name) {
        let atoms = demands.met_by(file, &*file.spec(&release.version)?, release);
        uses.extend(atoms.iter().map(|atom| format!("the dependency {atom}")));
    }
    Ok(uses)
}

/// The versions beyond `keep` that are neither pinned nor stable.
fn surplus(project: &Project, package: &PackageFile, lock: &Lock) -> BTreeSet<Version> {
    let policy = &package.base.releases;
    let sharing = project.sharing(&package.name);
    let stable = Vec::from_iter(sharing.flat_map(|file| file.base.stable.values().flatten()));
    let is_surplus = |version: &&Version| {
        let is_above =
            |other: &&Version| other > version && series(policy, other) == series(policy, version);
        policy
            .keep
            .is_some_and(|keep| lock.versions().filter(is_above).count() >= keep.get() as usize)
            && !stable.contains(version)
            && !policy.pin.iter().any(|pin| version.starts_with(pin))
    };
    lock.versions().filter(is_surplus).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{self, BINARY, Draft, SOURCE};

    #[test]
    fn an_upgrade_is_above_its_own_series_or_above_all() {
        let locked = ["12.8.1", "13.0.2"].map(|version| version.parse().unwrap());
        for (series, version, expected) in [
            (0, "13.0.3", true),
            (0, "12.8.2", false),
            (2, "12.8.2", true),
            (2, "12.8.1", false),
            (2, "12.9.0", false),
            (2, "13.1.0", true),
            (1, "12.9.0", true),
        ] {
            let policy = Policy {
                series: std::num::NonZeroU32::new(series),
                ..Policy::default()
            };
            let answer = is_upgrade(&policy, &version.parse().unwrap(), &locked);
            assert_eq!(answer, expected, "{version} in series of {series}");
        }
    }

    /// The versions of `a/demo` that are left, and the notes.
    fn pruned(draft: Draft) -> String {
        let sample = draft.load();
        let mut lock = sample.locks[&sample::package("demo")].clone();
        let demands = Demands::new(&sample.project, &sample.locks);
        let notes = prune(&sample.project, sample.file("demo"), &demands, &mut lock).unwrap();
        join([join(lock.versions(), " ")].into_iter().chain(notes), "; ")
    }

    #[test]
    fn keep_drops_the_oldest_that_are_neither_pinned_nor_stable() {
        for (rest, left) in [
            ("", "1.1 1.2 2.1 2.2"),
            ("releases: {keep: 1}", "2.2"),
            ("releases: {keep: 3}", "1.2 2.1 2.2"),
            ("releases: {keep: 1, series: 1}", "1.2 2.2"),
            ("releases: {keep: 1, pin: [1]}", "1.1 1.2 2.2"),
            ("releases: {keep: 1}\nstable: {amd64: [1.2]}", "1.2 2.2"),
        ] {
            let draft =
                Draft::default().with("demo", &format!("{SOURCE}{rest}"), "1.1, 1.2, 2.1, 2.2");
            assert_eq!(pruned(draft), left, "{rest}");
        }
    }

    #[test]
    fn the_last_version_for_a_target_or_a_dependency_stays() {
        let library = |policy: &str, releases| {
            Draft::default().with(
                "demo",
                &format!("{BINARY}releases: {{keep: 1, {policy}}}"),
                releases,
            )
        };
        let loses_arm64 = "1 amd64 arm64, 2 amd64 arm64, 3 amd64";
        let user = format!("{SOURCE}rdepend: <a/demo-2");
        for (draft, left) in [
            (
                library("", loses_arm64),
                "2 3; 2 stays, as the last version for arm64",
            ),
            (library("gone: [arm64]", loses_arm64), "3"),
            (
                library("", "1 amd64/12, 2 amd64/13"),
                "1 2; 1 stays, as the last version for amd64 with CUDA 12",
            ),
            (
                library("", "1 amd64, 2 amd64, 3 amd64").with("user", &user, "1"),
                "1 3; 1 stays, as the last version for the dependency <a/demo-2",
            ),
        ] {
            assert_eq!(pruned(draft), left);
        }
    }
}
