//! Packages that go or move, and the dependencies that they leave behind.

use std::collections::BTreeMap;
use std::fmt;

use itertools::join;
use serde::Serialize;

use super::{BumpError, Workspace, WriteRules};
use crate::gentoo::PackageName;
use crate::lock::Locks;
use crate::overlay::{Action, State, Update};
use crate::resolve;
use crate::spec::Problem;
use crate::sys::fs;

/// A dependency on a name that the overlay no longer has.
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
            None => f.write_str("whose spec is gone"),
        }
    }
}

impl Workspace {
    /// Those on a package that has moved, or that `update` removes whole.
    pub fn dangling(&self, locks: &Locks, update: &Update) -> Result<Vec<Dangling>, BumpError> {
        let packages = &self.project.packages;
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
        for ebuild in &resolve::all(&self.project, locks)? {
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

    /// Removes a package from the overlay, and then its spec's folder.
    pub fn remove(
        &mut self,
        state: &State,
        name: &PackageName,
        rules: WriteRules,
    ) -> Result<Update, BumpError> {
        let folder = format!("specs/{name}");
        let heirs = self.project.sharing(name).map(|file| &file.name);
        let heirs = join(heirs.filter(|heir| *heir != name), ", ");
        if !heirs.is_empty() {
            let problem = Problem::in_file(folder, format!("it is extended by {heirs}"));
            return Err(problem.help("drop that first").into());
        }
        let file = self.project.packages.remove(name);
        let lock = self.locks.remove(name);
        let written = self.write(state, Locks::new(), rules);
        if written.is_err() {
            self.project
                .packages
                .extend(file.map(|file| (name.clone(), file)));
            self.locks.extend(lock.map(|lock| (name.clone(), lock)));
        }
        let update = written?;
        fs::remove_dir(&self.project.root.join(&folder))?;
        Ok(update)
    }
}
