//! Reads NVIDIA's redistrib feeds. A feed has an index of release names, and a redistrib file (a JSON list of archives)
//! for each release.
//!
//! In this module, a `label` is NVIDIA's name for a release.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::join;
use regex::Regex;
use serde_json::Value;

use super::redistrib::{ListedArchive, Redistrib, entries};
use super::{Announced, Feed, FeedError, Listing, Offer, OfferedFile};
use crate::fetch::Client;
use crate::gentoo::{Name, Version};
use crate::lock::Role;
use crate::spec::{RedistFeed, Url};
use crate::text_type::Invalid;

/// Takes the file names from any kind of listing: HTML, XML, JSON or plain text.
pub fn list(client: &Client, base: &Url) -> Result<Listing, FeedError> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"redistrib_([0-9][0-9.]*)\.json").expect("a valid pattern"));
    let index = client
        .document(&format!("{}/", base.trim_end_matches('/')), None)?
        .text;
    let labels: BTreeSet<_> = NAME
        .captures_iter(&index)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let listed = |label: &str| {
        Some(Announced {
            rank: label.parse().ok()?,
            label: label.parse().ok()?,
            prerelease: false,
            spelling: None,
            offer: None,
        })
    };
    Ok(Listing {
        releases: labels.into_iter().filter_map(listed).collect(),
        ..Listing::default()
    })
}

fn read(client: &Client, base: &Url, label: &Version) -> Result<(String, Redistrib), FeedError> {
    let url = format!("{}/redistrib_{label}.json", base.trim_end_matches('/'));
    let file = Redistrib::parse(&client.document(&url, None)?.text)
        .map_err(|why| FeedError::unusable(&url, why))?;
    Ok((url, file))
}

/// Finds one release. `version` may be NVIDIA's name for the release, or a library's version. The first three numbers
/// of a library's version are usually the release's name.
pub fn find(
    feed: &Feed<'_>,
    spec: &RedistFeed,
    version: &Version,
) -> Result<Option<Offer>, FeedError> {
    let locked = feed.lock.release(version).map(|release| feed.rank(release));
    let mut likely = Vec::from_iter(locked.into_iter().chain([version.cut(3), version.clone()]));
    likely.dedup();
    for label in likely {
        match offer(feed.client, spec, &label) {
            Ok(offer) if offer.version == *version || label == *version => return Ok(Some(offer)),
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    // A release's name can also be the date of a bundle, in which each library has a version of its own.
    let bundles = if spec.component.is_some() {
        feed.list()?.releases
    } else {
        Vec::new()
    };
    for listed in bundles.iter().rev() {
        let offer = feed.offer(listed)?;
        if offer.version <= *version {
            return Ok((offer.version == *version).then_some(offer));
        }
    }
    Ok(None)
}

pub fn offer(client: &Client, spec: &RedistFeed, label: &Version) -> Result<Offer, FeedError> {
    let (url, file) = read(client, &spec.base(), label)?;
    if !spec.wanted().any(|name| file.component(name).is_some()) {
        let present = join(file.components().map(|(name, _)| name), ", ");
        if present.is_empty() {
            return Err(FeedError::unusable(&url, "it has no component"));
        }
        let wanted = join(spec.wanted(), " or ");
        return Err(FeedError::misfit(
            &url,
            format!("it has no component {wanted}; it has: {present}"),
        ));
    }
    describe(spec, &file, label).map_err(|why| FeedError::unusable(&url, why))
}

fn describe(spec: &RedistFeed, file: &Redistrib, label: &Version) -> Result<Offer, String> {
    let explain = |error: Invalid| error.to_string();
    let version: Version = match spec.component.as_ref().map(|name| file.component(name)) {
        Some(component) => component
            .and_then(|it| it["version"].as_str())
            .unwrap_or_default()
            .parse()
            .map_err(explain)?,
        None => label.clone(),
    };
    if version.has_revision() {
        return Err(format!("`{version}` would be read as an ebuild revision"));
    }

    let mut taking = Taking {
        base: spec.base(),
        files: BTreeMap::new(),
        left_out: BTreeSet::new(),
    };
    let is_ignored = |name: &str| spec.ignore.iter().any(|ignored| ignored.as_str() == name);
    for (name, component) in file.components().filter(|(name, _)| !is_ignored(name)) {
        let archives = archives(component);
        match spec.wanted().find(|wanted| wanted.as_str() == name) {
            Some(name) => {
                for entry in archives {
                    taking
                        .add(name, &entry)
                        .map_err(|error| format!("{name}: {error}"))?;
                }
            }
            None if archives.is_empty() => {}
            None => taking.leave_out(format!(
                "the component {name:?}, which the spec neither lists nor ignores"
            )),
        }
    }
    Ok(Offer {
        left_out: taking.left_out.into_iter().collect(),
        ..Offer::new(
            version,
            label.to_string().parse().map_err(explain)?,
            taking.files.into_values().collect(),
        )
    })
}

/// Lists the archives of a component that could be useful, sorted by CUDA release. So cuda11.8 comes after cuda11.7.
fn archives(component: &Value) -> Vec<ListedArchive<'_>> {
    let mut archives = Vec::from_iter(entries(component).filter(|entry| !entry.is_irrelevant()));
    if archives
        .iter()
        .any(|entry| entry.known_platform().is_some())
    {
        archives.retain(|entry| !entry.is_for_any_platform());
    }
    archives.sort_by_key(ListedArchive::cuda);
    archives
}

struct Taking {
    base: Url,
    files: BTreeMap<Role, OfferedFile>,
    left_out: BTreeSet<String>,
}

impl Taking {
    fn leave_out(&mut self, what: String) {
        self.left_out.insert(what);
    }

    fn add(&mut self, component: &Name, entry: &ListedArchive<'_>) -> Result<(), Invalid> {
        let role = Role {
            platform: entry.known_platform(),
            component: Some(component.clone()),
            cuda: entry.cuda().and_then(|version| version.major()),
            ..Role::default()
        };
        if role.platform.is_none() && !entry.is_for_any_platform() {
            self.leave_out(format!("the unknown platform {:?}", entry.platform));
        } else if let Some(variant) = entry.variant.filter(|_| role.cuda.is_none()) {
            self.leave_out(format!("the unknown variant {variant:?}"));
        } else {
            let file =
                OfferedFile::below(&self.base, entry.path(), role.clone(), Some(entry.claim()?))?;
            if let Some(earlier) = self.files.insert(role, file) {
                self.leave_out(format!(
                    "{}, for an older release of the same CUDA major version",
                    earlier.name
                ));
            }
        }
        Ok(())
    }
}

/// The facts about one component that `nvoverlay new` needs.
pub struct Component {
    pub name: Name,
    pub title: Option<String>,
    pub license: Option<Url>,
    pub has_cuda_variants: bool,
}

/// Lists the Linux components of a product's newest release.
pub fn newest_release(client: &Client, base: &Url) -> Result<Vec<Component>, FeedError> {
    let newest = list(client, base)?
        .releases
        .into_iter()
        .map(|listed| listed.rank)
        .max();
    let (_, file) = read(
        client,
        base,
        &newest.ok_or_else(|| FeedError::unusable(base, "it lists no release"))?,
    )?;
    let component = |(name, fields): (&str, &Value)| {
        let first = entries(fields)
            .find(|entry| entry.known_platform().is_some() || entry.is_for_any_platform())?;
        Some(Component {
            name: name.parse().ok()?,
            title: fields["name"].as_str().map(str::to_owned),
            license: fields["license_path"]
                .as_str()
                .and_then(|path| base.join(path).ok()),
            has_cuda_variants: first.cuda().is_some(),
        })
    };
    Ok(file.components().filter_map(component).collect())
}
