//! Lists the releases of a Python project, from the files in its index.

use std::collections::BTreeMap;

use super::index::{self, Link};
use super::{FeedError, Listing, Offer, OfferedFile, Stray, StrayKind, printable};
use crate::fetch::Client;
use crate::gentoo::{DistEntry, DistName, HashKind};
use crate::lock::{Lock, LockedFile, Release, Role};
use crate::python::{
    Pep440Version, SDIST_SUFFIXES, Wheel, gentoo_version, normal_name, version_in,
};
use crate::spec::PypiFeed;

/// The uploaded files of one version.
#[derive(Default)]
struct Uploads {
    /// The version, as the first file spells it.
    label: String,
    links: Vec<Link>,
}

pub fn releases(
    client: &Client,
    spec: &PypiFeed,
    locked: &[Release],
) -> Result<Listing, FeedError> {
    let (url, links) = index::links(client, &spec.name)?;
    let mut listing = Listing::default();
    for (version, Uploads { label, links }) in by_version(links, spec) {
        let mut stray = |kind| listing.strays.extend(Stray::new(&label, kind));
        let Some(ours) = gentoo_version(&version) else {
            stray(StrayKind::Unspellable);
            continue;
        };
        let locked = locked.iter().find(|it| it.version == ours);
        let (yanked, links): (Vec<_>, Vec<_>) = links.into_iter().partition(Link::is_yanked);
        let files = usable(&links, spec, locked);
        if links.is_empty() || files.is_empty() && !usable(&yanked, spec, locked).is_empty() {
            stray(StrayKind::Yanked);
            listing
                .notes
                .extend(locked.map(|it| yank_note(it, &yanked)));
            continue;
        }
        let spelt = files
            .first()
            .and_then(|it| version_in(&it.name, &spec.name));
        let label = spelt.unwrap_or(&label).parse();
        let label = label.map_err(|error| FeedError::unusable(&url, error))?;
        listing.releases.push(Offer::new(ours, label, files).into());
    }
    // A locked release stays when it is yanked, even if upstream has no other release.
    if listing.releases.is_empty() && listing.notes.is_empty() {
        let why = "the project has no release that can be taken; yanked ones do not count";
        return Err(FeedError::misfit(&url, why));
    }
    // The releases are sorted again, because Gentoo puts a development release after a beta, while Python puts it
    // before an alpha.
    listing.releases.sort_by(|a, b| a.rank.cmp(&b.rank));
    Ok(listing)
}

fn yank_note(release: &Release, links: &[Link]) -> String {
    let reason = links.iter().find_map(Link::why_yanked);
    let reason = reason.map_or(String::new(), |it| format!(" ({})", printable(it)));
    let version = &release.version;
    format!("{version}: upstream has yanked it{reason}; that alone does not drop it")
}

fn by_version(links: Vec<Link>, spec: &PypiFeed) -> BTreeMap<Pep440Version, Uploads> {
    let mut releases = BTreeMap::<_, Uploads>::new();
    for link in links {
        let label = version_in(&link.filename, &spec.name).unwrap_or_default();
        if let Ok(version) = label.parse() {
            let uploads = releases.entry(version).or_insert_with(|| Uploads {
                label: label.to_owned(),
                links: Vec::new(),
            });
            uploads.links.push(link);
        }
    }
    releases
}

/// Keeps one file for each role.
fn usable(links: &[Link], spec: &PypiFeed, locked: Option<&Release>) -> Vec<OfferedFile> {
    let mut files = Vec::new();
    for link in links {
        let Ok(name) = link.filename.parse::<DistName>() else {
            continue;
        };
        let roles = roles_of(&name, spec).into_iter();
        files.extend(roles.map(|role| OfferedFile::indexed(name.clone(), role, link.clone())));
    }
    files.retain(|file| locked.is_none_or(|it| !would_replace(file, &it.files)));
    files.sort_by_cached_key(|file| {
        let build = Wheel::parse(&file.name).map(|wheel| wheel.build);
        let suffix = SDIST_SUFFIXES.iter().position(|it| file.name.ends_with(it));
        (
            file.role.clone(),
            std::cmp::Reverse(build),
            suffix,
            file.name.clone(),
        )
    });
    files.dedup_by(|a, b| a.role == b.role);
    files
}

/// Checks whether some system would get this later upload in place of a locked file. People have already installed the
/// locked file.
fn would_replace(file: &OfferedFile, locked: &[LockedFile]) -> bool {
    if locked.iter().any(|it| it.name == file.name) {
        return false;
    }
    let mut roles = locked.iter().map(|it| &it.role);
    let Some(tag) = &file.role.python else {
        return roles.any(|role| *role == file.role);
    };
    let wheels = Vec::from_iter(roles.filter_map(|it| Some((it.platform, it.python.as_ref()?))));
    // An ebuild that has a compiled wheel uses no pure wheel, not even for the other Python versions.
    let is_pure = !wheels.is_empty() && wheels.iter().all(|(platform, _)| platform.is_none());
    let mut rivals = wheels.iter().filter(|(it, _)| *it == file.role.platform);
    is_pure && file.role.platform.is_some() || rivals.any(|(_, other)| tag.could_replace(other))
}

/// Returns the roles of a file. A wheel that is tagged for two platforms has a role for each platform.
fn roles_of(file: &str, spec: &PypiFeed) -> Vec<Role> {
    if !spec.wheels {
        return Vec::from_iter((!file.ends_with(".whl")).then(Role::default));
    }
    // pypi.eclass can spell a wheel's name only in its normal form. The index now requires that form too.
    let start = format!("{}-", normal_name(&spec.name).replace('-', "_"));
    let Some(wheel) = Wheel::parse(file).filter(|_| file.starts_with(&start)) else {
        return Vec::new();
    };
    let role = |&platform| Role {
        platform,
        python: Some(wheel.tag.clone()),
        ..Role::default()
    };
    wheel.platforms.iter().map(role).collect()
}

/// Adds the size and digest that the index gives for each file. An older index gives no sizes, so the server is then
/// asked for them.
pub fn with_claims(offer: &Offer, client: &Client, lock: &Lock) -> Result<Offer, FeedError> {
    let mut offer = offer.clone();
    for file in &mut offer.files {
        let link = file.link.as_ref().expect("`releases` gives the links");
        let locked = lock.files().find(|it| it.name == file.name);
        let size = match link.size.or(locked.map(|it| it.size)) {
            Some(size) => Some(size),
            None => client.head(&link.url)?,
        };
        file.claim = Some(DistEntry {
            size: size.ok_or_else(|| FeedError::unusable(&link.url, "it gives no size"))?,
            digests: link
                .sha256()
                .map(|it| (HashKind::Sha256, it))
                .into_iter()
                .collect(),
        });
    }
    Ok(offer)
}
