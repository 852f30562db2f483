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
