//! What a maintainer must hear of a release: whatever appears, vanishes, or is left out.

use std::collections::BTreeSet;

use crate::lock::{Lock, Release, Role};
use crate::resolve::is_wanted;
use crate::spec::{Settings, Spec};
use crate::upstream::Offer;

/// `lock` does not have `release` yet, or has it as it was.
pub fn notes(
    offer: &Offer,
    release: &Release,
    lock: &Lock,
    spec: &Spec,
    settings: &Settings,
) -> Vec<String> {
    let offered: Vec<_> = offer.files.iter().map(|file| &file.role).collect();
    let unlisted = release
        .files
        .iter()
        .filter(|file| file.role.extra.is_none() && !offered.contains(&&file.role));
    let mut notes: Vec<_> = unlisted
        .map(|file| format!("the feed no longer lists {}; it stays locked", file.name))
        .collect();
    if lock.release(&release.version) == Some(release) {
        return notes;
    }

    notes.extend(offer.left_out.iter().map(|what| format!("left out {what}")));
    let but_for_cuda = offered.iter().filter(|role| {
        is_wanted(
            &Role {
                cuda: None,
                ..(**role).clone()
            },
            spec,
            settings,
        )
    });
    let majors: BTreeSet<_> = but_for_cuda
        .filter(|role| !is_wanted(role, spec, settings))
        .filter_map(|role| role.cuda)
        .collect();
    notes.extend(majors.iter().map(|major| {
        format!("left out the build for CUDA {major}, which is not among `cuda: majors:`")
    }));

    if let Some(before) = lock
        .releases
        .iter()
        .rfind(|other| other.version <= release.version)
    {
        let since = if before.version == release.version {
            "it was locked".to_owned()
        } else {
            before.version.to_string()
        };
        notes.extend(
            only_in(release, before)
                .into_iter()
                .map(|what| format!("{what} is new since {since}")),
        );
        notes.extend(
            only_in(before, release)
                .into_iter()
                .map(|what| format!("{what} has gone since {since}")),
        );
    }
    notes
}

/// The roles that `other` lacks, each by the broadest description that fits.
fn only_in(release: &Release, other: &Release) -> BTreeSet<String> {
    let others = Vec::from_iter(other.files.iter().map(|file| &file.role));
    let describe = |role: &Role| {
        if let Some(name) = role.platform
            && others.iter().all(|it| it.platform != role.platform)
        {
            return format!("the platform {name}");
        }
        if let Some(name) = &role.component
            && others.iter().all(|it| it.component != role.component)
        {
            return format!("the component {name}");
        }
        match role.cuda {
            Some(major) if others.iter().all(|it| it.cuda != role.cuda) => format!("CUDA {major}"),
            _ => role.to_string(),
        }
    };
    let roles = release.files.iter().map(|file| &file.role);
    roles
        .filter(|role| !others.iter().any(|it| stands_for(it, role)))
        .map(describe)
        .collect()
}

/// An archive that names no CUDA major may be for any.
fn stands_for(one: &Role, other: &Role) -> bool {
    let for_any = |role: &Role| Role {
        cuda: None,
        ..role.clone()
    };
    one == other || for_any(one) == *other || *one == for_any(other)
}
