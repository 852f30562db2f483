//! Removes a package whole, with its spec.

use itertools::join;

use super::error::ProjectError;
use super::workspace::Workspace;
use super::writing::WriteRules;
use crate::gentoo::PackageName;
use crate::lock::Locks;
use crate::overlay::{State, Update};
use crate::spec::Problem;
use crate::sys::fs;

impl Workspace {
    /// Removes a package from the overlay, and then its spec's folder.
    pub fn remove(
        &mut self,
        state: &State,
        name: &PackageName,
        rules: WriteRules,
    ) -> Result<Update, ProjectError> {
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
