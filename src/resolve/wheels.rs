//! Chooses the wheel for each version of Python on each platform.

use std::collections::BTreeMap;

use crate::cuda::Platform;
use crate::lock::Role;
use crate::python::PythonVersion;

/// Finds the best wheel among `roles` for each platform and version of Python. A pair that no wheel suits is left out.
pub fn best_wheels<'a, 'p>(
    roles: &[&'a Role],
    pythons: &[&'p PythonVersion],
) -> BTreeMap<(Option<Platform>, &'p PythonVersion), &'a Role> {
    // If there are compiled wheels, a pure wheel is only a slow substitute for other platforms, so it is not used.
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
