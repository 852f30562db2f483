//! Reads a git repository's tags from its HTTP server (gitprotocol-http and gitprotocol-v2).

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};

use super::tags::TagReader;
use super::{Feed, FeedError, Listing, Offer};
use crate::fetch::{Client, FetchError};
use crate::spec::GitFeed;

const PROTOCOL: &str = "Git-Protocol";
const VERSION_2: &str = "version=2";

pub struct Tags {
    /// The commit of each tag, by the tag's name.
    pub commits: BTreeMap<String, String>,
    /// True if the reply was cut short.
    pub is_partial: bool,
}

impl Tags {
    /// Fetches the tags. Version 2 of the protocol is preferred because it can leave out all other refs, and GitHub has
    /// up to two refs for each pull request.
    pub fn of(client: &Client, repository: &str) -> Result<Self, FetchError> {
        let repository = repository.trim_end_matches('/');
        let url = format!("{repository}/info/refs?service=git-upload-pack");
        let first = client.exchange(Method::GET, &url, |it| it.header(PROTOCOL, VERSION_2))?;
        if !first.text.contains("000eversion 2\n") {
            return Ok(Self::parse(&first.text));
        }
        let refs = match list_refs(client, repository, &first.text) {
            // A mirror may refuse POST, and the redirect of a renamed repository turns a POST into a GET. So the older
            // protocol is used.
            Err(FetchError::Status { .. }) => client.document(&url, None)?.text,
            refs => refs?,
        };
        Ok(Self::parse(&refs))
    }

    pub fn names(&self) -> Vec<&str> {
        self.commits.keys().map(String::as_str).collect()
    }

    fn parse(refs: &str) -> Self {
        // The smart protocol has a space after the id, and the dumb protocol has a tab. A line that is cut short does
        // not match.
        static TAG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"([0-9a-f]{40,})[ \t]refs/tags/([^\s\x00^]+)(?:\^\{\}| peeled:([0-9a-f]+))?\r?[\n\x00]")
                .expect("a valid pattern")
        });
        let mut commits = BTreeMap::new();
        for found in TAG.captures_iter(refs) {
            // In the smart protocol the line's length stands before the id, with nothing between them.
            let digits = found.get(3).map_or(&found[1], |peeled| peeled.as_str());
            let length = if digits.len() < 64 { 40 } else { 64 };
            let id = &digits[digits.len().saturating_sub(length)..];
            // Before version 2, an annotated tag is followed by a line for `name^{}` with its commit. That commit
            // replaces the tag's own id.
            commits.insert(found[2].to_owned(), id.to_owned());
        }
        // The smart protocol marks the end of its reply. In the dumb protocol, only an incomplete last line shows that
        // the reply was cut.
        let last_line = refs.rsplit('\n').next().unwrap_or_default();
        let is_whole = match last_line {
            "" => refs.contains("\trefs/"),
            // If there are no tags, the mark that ends the header may come right before the mark that ends the reply.
            "0000" | "00000000" => true,
            _ => false,
        };
        Self {
            commits,
            is_partial: !is_whole,
        }
    }
}

fn list_refs(client: &Client, repository: &str, capabilities: &str) -> Result<String, FetchError> {
    let line = |text: &str| format!("{:04x}{text}\n", text.len() + 5);
    let mut command = line("command=ls-refs");
    if capabilities.contains("object-format=sha256") {
        command += &line("object-format=sha256");
    }
    command += &format!("0001{}{}0000", line("peel"), line("ref-prefix refs/tags/"));
    let url = format!("{repository}/git-upload-pack");
    let reply = client.exchange(Method::POST, &url, |request| {
        request
            .header(PROTOCOL, VERSION_2)
            .header(CONTENT_TYPE, "application/x-git-upload-pack-request")
            .header(ACCEPT, "application/x-git-upload-pack-result")
            .body(command.clone())
    })?;
    Ok(reply.text)
}

pub fn list(feed: &Feed<'_>, spec: &GitFeed) -> Result<Listing, FeedError> {
    let tags = Tags::of(feed.client, &spec.url)?;
    let reader = TagReader::new(&spec.tag, &spec.ignore)
        .map_err(|error| FeedError::misfit(&spec.url, error))?;
    let mut listing = Listing {
        is_partial: tags.is_partial,
        ..Listing::default()
    };
    for tagged in reader.sort(&tags.names(), feed.lock, &mut listing) {
        let offer = Offer {
            commit: tags.commits[&*tagged.tag].parse().ok(),
            ..Offer::new(tagged.version, tagged.tag, Vec::new())
        };
        listing.releases.push(offer.into());
    }
    Ok(listing)
}
