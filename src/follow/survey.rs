//! Finds the feed of each hand-written package, from its `metadata.xml` and from what Portage says of its ebuilds.

use std::collections::BTreeMap;

use super::feed::{self, RemoteId};
use super::portage::Portage;
use super::sources::distfiles;
use crate::execute::HostError;
use crate::gentoo::{PackageName, Version};
use crate::spec::{Description, Followed, Project};

/// The purpose of a survey, which decides how many of a package's ebuilds Portage must read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Only the feed is needed, and the newest ebuild shows the feed.
    Feed,
    /// A bump may drop ebuilds if the spec has `keep`. Portage must then read all ebuilds, to show which distfiles are
    /// no longer used.
    Bump,
    Drop,
}

/// Gives each named hand-written package its feed, or the reason why it has none. Names of other packages are ignored.
pub fn survey(
    project: &mut Project,
    names: &[PackageName],
    portage: &Portage<'_>,
    depth: Depth,
) -> Result<(), HostError> {
    let mut remote_ids = BTreeMap::new();
    let mut asked = Vec::new();
    for package in names.iter().filter_map(|it| project.followed.get(it)) {
        let ids = remote_ids_of(package, portage);
        let may_drop = package.file.base.releases.keep.is_some() && depth == Depth::Bump;
        if may_drop || depth == Depth::Drop {
            asked.extend(package.ebuilds.iter().map(|it| (package, it)));
        } else if ids.is_ok() && package.has_derived_feed {
            asked.extend(package.released().next_back().map(|it| (package, it)));
        }
        remote_ids.insert(package.file.name.clone(), ids);
    }
    let descriptions = portage.describe(&portage.overlay, &asked)?;
    let mut described = BTreeMap::<PackageName, BTreeMap<Version, Description>>::new();
    for ((package, version), description) in asked.into_iter().zip(descriptions) {
        let own = described.entry(package.file.name.clone()).or_default();
        own.insert(version.clone(), description);
    }

    for (name, ids) in remote_ids {
        let package = project.followed.get_mut(&name).expect("it was just found");
        let described = described.remove(&name).unwrap_or_default();
        for (version, description) in &described {
            if let Description::Read(metadata) = description {
                let names = distfiles(&metadata.src_uri).into_iter().map(|it| it.name);
                package.distfiles.insert(version.clone(), names.collect());
            }
        }
        if let Err(obstacle) = ids.and_then(|ids| settle_feed(package, &ids, &described)) {
            package.obstacle = Some(obstacle);
            package.file.base.upstream = Default::default();
        }
    }
    Ok(())
}

/// Returns the package's usable remote-ids. Fails with the reason if the package cannot be followed, as far as that
/// shows without asking Portage.
fn remote_ids_of(package: &Followed, portage: &Portage<'_>) -> Result<Vec<RemoteId>, String> {
    if package.file.base.releases.by_hand {
        return Err("its spec says `by-hand`".to_owned());
    }
    if package.ebuilds.is_empty() {
        return Err(
            "the overlay has no ebuild of it, and its spec needs a `description` to generate one"
                .to_owned(),
        );
    }
    if package.released().next().is_none() {
        return Err("it has only live ebuilds".to_owned());
    }
    if !package.has_derived_feed {
        return Ok(Vec::new());
    }
    feed::usable_remote_ids(&package.file.name, &portage.overlay)
}

fn settle_feed(
    package: &mut Followed,
    ids: &[RemoteId],
    described: &BTreeMap<Version, Description>,
) -> Result<(), String> {
    let newest = package.released().next_back().expect("it has a release");
    let release = newest.with_revision(0);
    if package.has_derived_feed {
        let files = match &described[newest] {
            Description::Read(metadata) => distfiles(&metadata.src_uri),
            Description::Unreadable(why) => {
                return Err(format!("Portage cannot read {newest}: {why}"));
            }
        };
        let spec = &mut package.file.base;
        spec.upstream = feed::upstream(&package.file.name, &release, ids, &files);
        if spec.releases.within.is_none() {
            spec.releases.within = feed::likely_range(&release);
        }
    }
    // A maintainer who has packaged one pre-release wants the next one too.
    package.file.base.releases.prereleases |= release.is_prerelease();
    Ok(())
}
