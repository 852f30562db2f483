//! Which wheel each Python gets on each platform.

use std::collections::BTreeMap;

use crate::cuda::Platform;
use crate::lock::Role;
use crate::python::PythonVersion;

/// Finds the best of the wheels that have these roles, for each platform and Python that has any.
pub fn best_wheels<'a, 'p>(
    roles: &[&'a Role],
    pythons: &[&'p PythonVersion],
) -> BTreeMap<(Option<Platform>, &'p PythonVersion), &'a Role> {
    // A pure wheel beside compiled ones is a slow substitute, for platforms that have no other.
    let is_compiled = roles.iter().any(|role| role.platform.is_some());
    let mut best = BTreeMap::new();
    for &python in pythons {
        let fit = |role: &Role| role.python.as_ref()?.fit(python);
        for &role in roles {
            if fit(role).is_some() && role.platform.is_some() == is_compiled {
                let chosen = best.entry((role.platform, python)).or_insert(role);
                *chosen = std::cmp::max_by_key(role, *chosen, |it| fit(it));
            }
        }
    }
    best
}
