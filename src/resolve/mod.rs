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
mod keywords;
mod lost_entries;
mod needs;
mod python;
mod python_build;
mod requirements;
mod targets;
mod unpacking;
mod unspecified;
mod wheels;

use std::collections::BTreeSet;

use rayon::prelude::*;

pub use archives::{Archive, by_platform, is_wanted};
pub use ebuild::Ebuild;
pub use functions::Function;
pub use python::PythonPackage;
pub use python_build::other_pythons;
pub use targets::targets;
pub use unspecified::Unspecified;
pub use wheels::best_wheels;

use crate::lock::{Locks, Release};
use crate::spec::{PackageFile, Problems, Project, Spec};

/// Each locked version of one package, oldest first, and then the live one.
pub fn package<'a>(
    project: &'a Project,
    file: &'a PackageFile,
    locks: &'a Locks,
) -> Result<Vec<Ebuild<'a>>, Problems> {
    let releases = locks
        .get(file.lock_owner())
        .map_or(&[][..], |lock| &lock.releases);
    let checked = |release, files_from| {
        let ebuild = Ebuild::new(project, file, release, files_from)?;
        // A lost entry is the cause of other faults, so it is named alone.
        Problems(lost_entries::find(&ebuild, project)).or(())?;
        Problems(faults::find(&ebuild, &project.settings)).or(ebuild)
    };
    let locked = releases.iter().map(|release| checked(release, release));
    // A package with distfiles has them locked only once it has a release.
    let bare = file.base.distfiles.is_empty().then(Release::live);
    let newest = releases.last().or(bare).filter(|_| file.base.live);
    let live = newest.map(|newest| checked(Release::live(), newest));
    Problems::all(locked.chain(live))
}

/// Lists what only a person can settle about a release's Python requirements.
pub fn questions(project: &Project, spec: &Spec, release: &Release) -> BTreeSet<String> {
    let archives = archives::archives(release, spec, &project.settings);
    let python = PythonPackage::new(project, spec, release, &archives);
    python.map(|it| it.questions).unwrap_or_default()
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
