//! The releases of a Python project, from the files that its index lists.

use std::collections::BTreeMap;

use super::index::{self, Link};
use super::{FeedError, Listing, Offer, OfferedFile, Stray, StrayKind};
use crate::fetch::Client;
use crate::gentoo::{DistEntry, HashKind};
use crate::lock::{Lock, Release, Role};
use crate::python::{Pep440Version, Wheel, gentoo_version, normal_name};
use crate::spec::PypiFeed;

/// Of several sdists of a release, the kind that comes first here is taken.
const SDIST_SUFFIXES: [&str; 4] = [".tar.gz", ".tar.xz", ".tar.bz2", ".zip"];

/// All the files of one version.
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
    let mut had_both_kinds = false;
    for (version, Uploads { label, links }) in by_version(links, spec) {
        let mut stray = |kind| listing.strays.extend(Stray::new(&label, kind));
        let Some(ours) = gentoo_version(&version) else {
            stray(StrayKind::Unspellable);
            continue;
        };
        let locked = locked.iter().find(|it| it.version == ours);
        let (yanked, links): (Vec<_>, Vec<_>) = links.into_iter().partition(Link::is_yanked);
        let mut files = usable(&links, spec, locked);
        if links.is_empty() || files.is_empty() && !usable(&yanked, spec, locked).is_empty() {
            stray(StrayKind::Yanked);
            continue;
        }
        let is_pure = |file: &OfferedFile| file.role.platform.is_none();
        let (has_pure, has_compiled) = (files.iter().any(is_pure), !files.iter().all(is_pure));
        // Where a project has both kinds, its pure wheel is often the first to be uploaded.
        files.retain(|file| !is_pure(file) || !has_compiled && !had_both_kinds);
        had_both_kinds = has_pure && has_compiled;

        let spelt = files.first().and_then(|it| version_in(&it.name, spec));
        let label = spelt.unwrap_or(&label).parse();
        let label = label.map_err(|error| FeedError::unusable(&url, error))?;
        listing.releases.push(Offer::new(ours, label, files).into());
    }
    if listing.releases.is_empty() {
        return Err(FeedError::misfit(
            &url,
            "the project has no release that can be taken",
        ));
    }
    // Gentoo puts a development release after a beta, and Python before an alpha.
    listing.releases.sort_by(|a, b| a.rank.cmp(&b.rank));
    Ok(listing)
}

fn by_version(links: Vec<Link>, spec: &PypiFeed) -> BTreeMap<Pep440Version, Uploads> {
    let mut releases = BTreeMap::<_, Uploads>::new();
    for link in links {
        let label = version_in(&link.filename, spec).unwrap_or_default();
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

/// Returns the version as the name of a wheel or an sdist of this project spells it.
fn version_in<'a>(file: &'a str, spec: &PypiFeed) -> Option<&'a str> {
    let (project, version) = if file.ends_with(".whl") {
        let (project, rest) = file.split_once('-')?;
        (project, rest.split('-').next()?)
    } else {
        let mut stems = SDIST_SUFFIXES.iter().map(|it| file.strip_suffix(it));
        let (project, rest) = stems.find_map(|it| it)?.split_at_checked(spec.name.len())?;
        (project, rest.strip_prefix('-')?)
    };
    (normal_name(project) == normal_name(&spec.name)).then_some(version)
}

/// Keeps one file for each role. A later upload never takes the place of a file that is locked.
fn usable(links: &[Link], spec: &PypiFeed, locked: Option<&Release>) -> Vec<OfferedFile> {
    let locked = Vec::from_iter(locked.iter().flat_map(|it| &it.files));
    let mut files = Vec::from_iter(links.iter().filter_map(|link| {
        let role = role_of(&link.filename, spec)?;
        let mut rivals = locked.iter().filter(|it| it.role == role);
        rivals.all(|it| *it.name == link.filename).then_some(())?;
        Some(OfferedFile::indexed(
            link.filename.parse().ok()?,
            role,
            link.clone(),
        ))
    }));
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

fn role_of(file: &str, spec: &PypiFeed) -> Option<Role> {
    if !spec.wheels {
        return (!file.ends_with(".whl")).then(Role::default);
    }
    // pypi.eclass can only spell a wheel's name in its normal form, which the index now insists on.
    let start = format!("{}-", normal_name(&spec.name).replace('-', "_"));
    let wheel = Wheel::parse(file).filter(|_| file.starts_with(&start))?;
    Some(Role {
        platform: wheel.platform,
        python: Some(wheel.tag),
        ..Role::default()
    })
}

/// Adds the index's word on each file. An older index gives no sizes, so the server is asked for those.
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
