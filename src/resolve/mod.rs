//! A spec and a locked release become one concrete package version. Pure.

mod archives;
mod build_depends;
mod cuda_majors;
mod ebuild;
mod eclasses;
mod faults;
mod flags;
mod functions;
mod installation;
mod needs;

use rayon::prelude::*;

pub use archives::{Archive, by_platform, is_wanted};
pub use ebuild::Ebuild;
pub use functions::Function;

use crate::lock::Locks;
use crate::spec::{PackageFile, Problems, Project};

/// Each locked version of one package, oldest first.
pub fn package<'a>(
    project: &'a Project,
    file: &'a PackageFile,
    locks: &'a Locks,
) -> Result<Vec<Ebuild<'a>>, Problems> {
    let releases = locks
        .get(file.lock_owner())
        .into_iter()
        .flat_map(|lock| &lock.0);
    Problems::all(releases.map(|release| Ebuild::new(project, file, release)))
}

/// Each locked version of each package.
pub fn all<'a>(project: &'a Project, locks: &'a Locks) -> Result<Vec<Ebuild<'a>>, Problems> {
    let packages: Vec<_> = project
        .packages
        .par_iter()
        .map(|(_, file)| package(project, file, locks))
        .collect();
    Ok(Problems::all(packages)?.into_iter().flatten().collect())
}
