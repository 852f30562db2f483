//! Finds the dependencies that break when a package is removed or renamed.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::gentoo::PackageName;
use crate::lock::Locks;
use crate::overlay::{Action, Update};
use crate::resolve;
use crate::spec::{Problems, Project};

/// A dependency on a package name that the overlay no longer has.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Dangling {
    pub package: PackageName,
    pub needs: PackageName,
    pub moved_to: Option<PackageName>,
}

impl fmt::Display for Dangling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} depends on {}, ", self.package, self.needs)?;
        match &self.moved_to {
            Some(name) => write!(f, "which has moved to {name}"),
            None => f.write_str(
                "which would be left with no spec. Remove that dependency, or keep the spec",
            ),
        }
    }
}

/// Lists the dependencies on packages that have moved, or that `update` removes completely.
pub fn dangling(
    project: &Project,
    locks: &Locks,
    update: &Update,
) -> Result<Vec<Dangling>, Problems> {
    let packages = &project.packages;
    let removed = update
        .changes
        .iter()
        .filter(|change| change.action == Action::Remove);
    let removed = removed.filter_map(|change| {
        change
            .path
            .strip_suffix("/metadata.xml")?
            .parse::<PackageName>()
            .ok()
    });
    let mut gone = BTreeMap::from_iter(
        removed
            .filter(|name| !packages.contains_key(name))
            .map(|name| (name, None)),
    );
    for (name, file) in packages {
        gone.extend(
            file.base
                .moved_from
                .iter()
                .map(|old| (old.clone(), Some(name.clone()))),
        );
    }
    if gone.is_empty() {
        return Ok(Vec::new());
    }

    let mut found = Vec::new();
    for ebuild in &resolve::all(project, locks)? {
        let needed = ebuild.atoms().filter(|atom| !atom.is_blocker());
        for (needs, moved_to) in needed.filter_map(|atom| gone.get_key_value(atom.package())) {
            found.push(Dangling {
                package: ebuild.name().clone(),
                needs: needs.clone(),
                moved_to: moved_to.clone(),
            });
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}
