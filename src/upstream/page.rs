//! Web pages that link to archives.

use std::collections::BTreeMap;

use regex::Regex;

use super::{Digests, FeedError, Listed, Offer, OfferedFile};
use crate::fetch::Client;
use crate::gentoo::Version;
use crate::lock::Role;
use crate::spec::PageFeed;

/// A redistrib file given with `--digests` has the archives' paths, so it stands in for the pages.
pub fn list(
    client: &Client,
    feed: &PageFeed,
    digests: Option<&Digests>,
) -> Result<Vec<Listed>, FeedError> {
    let text = match digests.filter(|digests| !digests.paths.is_empty()) {
        Some(digests) => digests.paths.join("\n"),
        None => feed
            .url
            .iter()
            .map(|url| Ok(client.document(url, None)?.text + "\n"))
            .collect::<Result<_, FeedError>>()?,
    };
    let mut releases = BTreeMap::<Version, BTreeMap<_, _>>::new();
    for (platform, pattern) in &feed.files {
        let pattern = Regex::new(&pattern.to_string())
            .map_err(|error| FeedError::unusable(&feed.base, error))?;
        for found in pattern.captures_iter(&text) {
            let version = found
                .name("version")
                .and_then(|version| version.as_str().parse::<Version>().ok());
            let Some(version) = version.filter(|version| !version.has_revision()) else {
                continue;
            };
            let cuda = found
                .name("cuda")
                .and_then(|major| major.as_str().parse().ok());
            let role = Role {
                platform: Some(*platform),
                component: None,
                cuda,
                extra: None,
            };
            let file = OfferedFile::below(&feed.base, &found[0], role.clone(), None);
            releases
                .entry(version)
                .or_default()
                .entry(role)
                .or_insert(file.map_err(|error| FeedError::unusable(&feed.base, error))?);
        }
    }
    let listed = |(version, files): (Version, BTreeMap<_, _>)| {
        let label = version.to_string().parse().ok()?;
        Some(Offer::new(version, label, files.into_values().collect()).into())
    };
    Ok(releases.into_iter().filter_map(listed).collect())
}
