//! Which releases a spec's policy adds, and which it drops.

use std::collections::BTreeMap;

use crate::gentoo::Version;
use crate::lock::Lock;
use crate::spec::Policy;
use crate::upstream::Listed;

fn series(policy: &Policy, version: &Version) -> Option<Version> {
    policy
        .series
        .map(|numbers| version.cut(numbers.get() as usize))
}

/// Whether `version` is above every locked one of its series or, in a new series, above all.
pub fn is_upgrade(policy: &Policy, version: &Version, lock: &Lock) -> bool {
    let own_series = lock
        .versions()
        .filter(|locked| series(policy, locked) == series(policy, version))
        .max();
    own_series
        .or(lock.versions().max())
        .is_none_or(|newest| version > newest)
}

/// The newest release of each locked series, and of each series above them. `listed` is oldest first.
pub fn newer<'a>(policy: &Policy, listed: &'a [Listed], lock: &Lock) -> Vec<&'a Listed> {
    let mut allowed = listed.iter().filter(|listed| {
        (policy.prereleases || !listed.prerelease)
            && policy
                .within
                .as_ref()
                .is_none_or(|range| range.contains(&listed.version))
    });
    if lock.0.is_empty() {
        return Vec::from_iter(allowed.next_back());
    }
    let newest: BTreeMap<_, _> = allowed
        .map(|listed| (series(policy, &listed.version), listed))
        .collect();
    newest
        .into_values()
        .filter(|listed| is_upgrade(policy, &listed.version, lock))
        .collect()
}

pub fn prune(policy: &Policy, stable: &[&Version], lock: &mut Lock) {
    let Some(keep) = policy.keep else { return };
    let versions: Vec<_> = lock.versions().cloned().collect();
    lock.0.retain(|release| {
        let own_series = series(policy, &release.version);
        let above = versions
            .iter()
            .filter(|other| **other > release.version && series(policy, other) == own_series);
        above.count() < keep.get() as usize
            || stable.contains(&&release.version)
            || policy
                .pin
                .iter()
                .any(|pin| release.version.starts_with(pin))
    });
}
