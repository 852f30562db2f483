//! A git repository's tags, from the list of refs that its HTTP server advertises (gitprotocol-http).

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::tags::TagReader;
use super::{Feed, FeedError, Listing, Offer};
use crate::spec::GitFeed;

pub fn list(feed: &Feed<'_>, spec: &GitFeed) -> Result<Listing, FeedError> {
    // The smart protocol has a space here, and the dumb one a tab.
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9a-f]{40})[ \t]refs/tags/([^\s\x00^]+)").expect("a valid pattern")
    });
    let url = format!(
        "{}/info/refs?service=git-upload-pack",
        spec.url.trim_end_matches('/')
    );
    let refs = feed.client.document(&url, None)?.text;
    // An annotated tag is followed by `name^{}` with its commit, which then takes its place here.
    let commits: BTreeMap<_, _> = TAG
        .captures_iter(&refs)
        .map(|found| found.extract().1)
        .map(|[id, tag]| (tag, id))
        .collect();
    let reader = TagReader::new(&spec.tag, &spec.ignore)
        .map_err(|error| FeedError::misfit(&spec.url, error))?;
    // The smart protocol marks its end. In the dumb one, only a last line that is not whole shows a cut.
    let end = if refs.contains("# service=") {
        "\n0000"
    } else {
        "\n"
    };
    let mut listing = Listing {
        is_partial: !refs.ends_with(end),
        ..Listing::default()
    };
    for tagged in reader.sort(
        &Vec::from_iter(commits.keys().copied()),
        feed.lock,
        &mut listing,
    ) {
        let offer = Offer {
            commit: commits[&*tagged.tag].parse().ok(),
            ..Offer::new(tagged.version, tagged.tag, Vec::new())
        };
        listing.releases.push(offer.into());
    }
    Ok(listing)
}
