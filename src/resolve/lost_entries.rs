//! Finds the entries of a lock that were meant for an ebuild, but that the ebuild would not use because a name differs.
//!
//! An unused entry is not always a mistake, because a spec may stop asking for a component or a CUDA major version.

use super::{Ebuild, is_wanted};
use crate::lock::{Lock, LockedFile, Role};
use crate::spec::{Problem, Project, Upstream};

pub(super) fn find(ebuild: &Ebuild<'_>, project: &Project) -> Vec<Problem> {
    let owner = ebuild.file.lock_owner();
    let files = ebuild.release.files.iter();
    let faults = files.filter_map(|file| lost_archive(ebuild, file, project));
    let problem = |fault| {
        let message = format!("in version {}, {fault}", ebuild.release.version);
        Problem::in_file(Lock::path(owner), message)
            .help("correct the spelling, or restore the lock from git")
    };
    faults
        .chain(lost_revision(ebuild, project))
        .map(problem)
        .collect()
}

/// Looks for an archive that is locked with the wrong role. The mistake can be noticed because NVIDIA puts the
/// component and the CUDA major version in the name of each archive.
fn lost_archive(ebuild: &Ebuild<'_>, file: &LockedFile, project: &Project) -> Option<String> {
    let (Upstream::NvidiaRedist(feed), Some(component)) =
        (&ebuild.spec.upstream, &file.role.component)
    else {
        return None;
    };
    let is_wanted = |role: &Role| is_wanted(role, &ebuild.spec, &project.settings);
    let files = &ebuild.release.files;
    if is_wanted(&file.role) {
        let mut earlier = files.iter().take_while(|it| !std::ptr::eq(*it, file));
        let twin = earlier.find(|it| it.role == file.role)?;
        return Some(format!(
            "{} and {} are both locked as {}",
            twin.name, file.name, file.role
        ));
    }

    let is_named_for = |name: &str| file.name.starts_with(&format!("{name}-linux-"));
    let components = feed
        .wanted()
        .filter(|it| are_alike(it, component) || is_named_for(it));
    let with_component = components.map(|it| Role {
        component: Some(it.clone()),
        ..file.role.clone()
    });
    let majors = project.settings.cuda.majors.iter();
    let majors = majors.filter(|major| file.name.contains(&format!("_cuda{major}")));
    let with_major = majors.map(|major| Role {
        cuda: Some(*major),
        ..file.role.clone()
    });
    let is_missing = |role: &Role| is_wanted(role) && files.iter().all(|it| it.role != *role);
    let meant = with_component.chain(with_major).find(is_missing)?;
    Some(format!(
        "{} is locked as {}, but the spec asks for {meant}, so the ebuild would lose this archive",
        file.name, file.role
    ))
}

fn lost_revision(ebuild: &Ebuild<'_>, project: &Project) -> Option<String> {
    let own = Vec::from_iter(ebuild.file.base.moved_from.iter().chain([ebuild.name()]));
    let mut unknown = ebuild
        .release
        .revbumps
        .keys()
        .filter(|key| !own.contains(key) && !project.packages.contains_key(*key));
    unknown.find_map(|key| {
        let meant = own.iter().find(|name| are_alike(name, key))?;
        Some(format!(
            "`revbumps` names {key}, but the package is {meant}, so the ebuild would lose its revision"
        ))
    })
}

fn are_alike(one: &str, other: &str) -> bool {
    one.replace('-', "_")
        .eq_ignore_ascii_case(&other.replace('-', "_"))
}
