//! A git repository's tags, from the list of refs that its HTTP server advertises (gitprotocol-http).

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::tags::version_of;
use super::{FeedError, Listed, Offer};
use crate::fetch::Client;
use crate::spec::GitFeed;

pub fn list(client: &Client, feed: &GitFeed) -> Result<Vec<Listed>, FeedError> {
    // The smart protocol has a space here, and the dumb one a tab.
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9a-f]{40})[ \t]refs/tags/([^\s\x00^]+)").expect("a valid pattern")
    });
    let url = format!(
        "{}/info/refs?service=git-upload-pack",
        feed.url.trim_end_matches('/')
    );
    let refs = client.document(&url, None)?.text;
    // An annotated tag is followed by `name^{}` with its commit, which then takes its place here.
    let commits: BTreeMap<_, _> = TAG
        .captures_iter(&refs)
        .map(|found| found.extract().1)
        .map(|[id, tag]| (tag, id))
        .collect();
    let listed = |(tag, id): (&str, &str)| {
        let offer = Offer::new(version_of(tag, &feed.tag)?, tag.parse().ok()?, Vec::new());
        Some(
            Offer {
                commit: Some(id.parse().ok()?),
                ..offer
            }
            .into(),
        )
    };
    Ok(commits.into_iter().filter_map(listed).collect())
}
