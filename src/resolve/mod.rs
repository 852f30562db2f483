//! Combines a spec and a locked release into one concrete package version. This module does no I/O.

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

/// Resolves each locked version of one package, from the oldest to the newest, and then the live version.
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
        // A lost entry causes other problems, so only the lost entry is reported.
        Problems(lost_entries::find(&ebuild, project)).or(())?;
        Problems(faults::find(&ebuild, &project.settings)).or(ebuild)
    };
    let locked = releases.iter().map(|release| checked(release, release));
    // A live ebuild takes its distfiles from the newest release, so a package with distfiles needs a release first.
    let bare = file.base.distfiles.is_empty().then(Release::live);
    let newest = releases.last().or(bare).filter(|_| file.base.live);
    let live = newest.map(|newest| checked(Release::live(), newest));
    Problems::all(locked.chain(live))
}

/// Lists the questions about a release's Python requirements that only a person can answer.
pub fn questions(project: &Project, spec: &Spec, release: &Release) -> BTreeSet<String> {
    let archives = archives::archives(release, spec, &project.settings);
    let python = PythonPackage::new(project, spec, release, &archives);
    python.map(|it| it.questions).unwrap_or_default()
}

/// Resolves every version of every package.
pub fn all<'a>(project: &'a Project, locks: &'a Locks) -> Result<Vec<Ebuild<'a>>, Problems> {
    let packages: Vec<_> = project
        .packages
        .par_iter()
        .map(|(_, file)| package(project, file, locks))
        .collect();
    Ok(Problems::all(packages)?.into_iter().flatten().collect())
}
