//! Applies a spec's `releases` policy, which says which releases are added and which are dropped.

use std::collections::BTreeSet;

use itertools::join;

use crate::gentoo::Version;
use crate::lock::{Lock, Release};
use crate::resolve;
use crate::spec::{PackageFile, Policy, Problems, Project};

pub fn series(policy: &Policy, version: &Version) -> Option<Version> {
    policy
        .series
        .map(|numbers| version.cut(numbers.get() as usize))
}

/// Checks whether `version` is newer than every locked version of its series. In a new series, `version` must be newer
/// than all locked versions.
pub fn is_upgrade(policy: &Policy, version: &Version, locked: &[Version]) -> bool {
    let own_series = locked
        .iter()
        .filter(|locked| series(policy, locked) == series(policy, version))
        .max();
    own_series
        .or(locked.iter().max())
        .is_none_or(|newest| version > newest)
}

/// Adds a release to the lock. The lock forgets the held releases that the new release supersedes.
pub fn add(policy: &Policy, lock: &mut Lock, release: Release) {
    let version = release.version.clone();
    let is_new = lock.release(&version).is_none();
    lock.insert(release);
    if is_new {
        let locked = Vec::from_iter(lock.versions().cloned());
        let matters = |other: &Version| *other > version || is_upgrade(policy, other, &locked);
        lock.held.retain(|hold| matters(&hold.release.version));
    }
}

#[derive(Default)]
pub struct Surplus {
    pub versions: BTreeSet<Version>,
    /// A note for each version that stays, although `keep` has no room for it.
    pub notes: Vec<String>,
}

/// Finds the versions to drop. These are the versions beyond `keep`, except the last version for a platform or for a
/// CUDA major version.
pub fn surplus(project: &Project, package: &PackageFile, lock: &Lock) -> Result<Surplus, Problems> {
    let beyond = beyond_keep(project, package, lock);
    let mut surplus = Surplus::default();
    if beyond.is_empty() {
        return Ok(surplus);
    }
    let releases = lock.releases.iter();
    let (older, kept): (Vec<_>, Vec<_>) = releases.partition(|it| beyond.contains(&it.version));
    let mut served = BTreeSet::new();
    for release in kept {
        served.extend(targets(project, package, release)?);
    }
    for release in older.into_iter().rev() {
        let version = &release.version;
        let only_here = &targets(project, package, release)? - &served;
        if only_here.is_empty() {
            surplus.versions.insert(version.clone());
        } else {
            let targets = join(&only_here, ", ");
            surplus.notes.push(format!(
                "{version} stays, as the last version for {targets}"
            ));
            served.extend(only_here);
        }
    }
    Ok(surplus)
}

/// Returns the names of the platforms and CUDA major versions that a release supports.
fn targets(
    project: &Project,
    package: &PackageFile,
    release: &Release,
) -> Result<BTreeSet<String>, Problems> {
    let spec = package.spec(&release.version)?;
    let mut targets = resolve::targets(release, &spec, &project.settings);
    targets.retain(|target| !package.base.releases.gone.contains(&target.platform));
    Ok(targets.iter().map(ToString::to_string).collect())
}

/// Finds the versions beyond `keep` that are neither pinned nor stable.
pub fn beyond_keep(project: &Project, package: &PackageFile, lock: &Lock) -> BTreeSet<Version> {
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
}
