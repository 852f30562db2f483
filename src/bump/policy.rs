//! Which releases a spec's policy would add, and which it drops.

use std::collections::BTreeSet;

use crate::gentoo::Version;
use crate::lock::{Lock, Release};
use crate::resolve;
use crate::spec::{PackageFile, Policy, Problems, Project};
use crate::text_type::join;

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

/// Drops the versions beyond `keep`, except the last for a platform or a CUDA major. Gives a note for each of those.
pub fn prune(
    project: &Project,
    package: &PackageFile,
    lock: &mut Lock,
) -> Result<Vec<String>, Problems> {
    let policy = &package.base.releases;
    let targets = |release: &Release| {
        let mut targets = resolve::targets(
            release,
            &*package.spec(&release.version)?,
            &project.settings,
        );
        targets.retain(|target| !policy.gone.contains(&target.platform));
        Ok::<_, Problems>(targets)
    };
    let surplus = surplus(project, package, lock);
    if surplus.is_empty() {
        return Ok(Vec::new());
    }
    let mut served = BTreeSet::new();
    for release in lock
        .0
        .iter()
        .filter(|release| !surplus.contains(&release.version))
    {
        served.extend(targets(release)?);
    }

    let (mut dropped, mut notes) = (BTreeSet::new(), Vec::new());
    for release in lock
        .0
        .iter()
        .rev()
        .filter(|release| surplus.contains(&release.version))
    {
        let only_here = Vec::from_iter(targets(release)?.difference(&served).copied());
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
    lock.0.retain(|release| !dropped.contains(&release.version));
    Ok(notes)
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
