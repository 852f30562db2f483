//! Derives the feed of a hand-written package. The remote-ids say where the feed is, and `SRC_URI` shows how the tags
//! are spelt.

use std::sync::LazyLock;

use itertools::join;
use regex::Regex;
use serde::Deserialize;

use super::sources::{Distfile, base_name};
use crate::gentoo::{PackageName, Version, VersionRange};
use crate::python::normal_name;
use crate::spec::{GitFeed, GithubFeed, PypiFeed, TagPattern, Upstream};
use crate::sys::Files;
use crate::upstream::pattern_like;

const GITHUB: &str = "github.com";
/// The types of remote-id that name a git repository, each with its host (GLEP 68, and Gentoo's `metadata.dtd`).
const FORGES: [(&str, &str); 9] = [
    ("github", GITHUB),
    ("bitbucket", "bitbucket.org"),
    ("codeberg", "codeberg.org"),
    ("freedesktop-gitlab", "gitlab.freedesktop.org"),
    ("gitlab", "gitlab.com"),
    ("gnome-gitlab", "gitlab.gnome.org"),
    ("kde-invent", "invent.kde.org"),
    ("salsa", "salsa.debian.org"),
    ("sourcehut", "git.sr.ht"),
];

#[derive(Deserialize)]
pub struct RemoteId {
    #[serde(rename = "@type")]
    kind: String,
    #[serde(rename = "$text", default)]
    id: String,
}

#[derive(Deserialize)]
struct PkgMetadata {
    #[serde(default)]
    upstream: Vec<UpstreamElement>,
}

#[derive(Deserialize)]
struct UpstreamElement {
    #[serde(rename = "remote-id", default)]
    remote_ids: Vec<RemoteId>,
}

/// Returns at least one remote-id that names a feed, or else says why there is none.
pub fn usable_remote_ids(name: &PackageName, overlay: &Files) -> Result<Vec<RemoteId>, String> {
    let bytes = overlay.get(&format!("{name}/metadata.xml"));
    let text = String::from_utf8_lossy(bytes.ok_or("it has no metadata.xml")?);
    let metadata: PkgMetadata = quick_xml::de::from_str(&text)
        .map_err(|error| format!("its metadata.xml cannot be read: {error}"))?;
    let all = metadata.upstream.into_iter().flat_map(|it| it.remote_ids);
    let (usable, others): (Vec<_>, Vec<_>) = all.partition(|it| it.feed(Vec::new()).is_some());
    match (&usable[..], &others[..]) {
        ([], []) => Err("its metadata.xml has no remote-id".to_owned()),
        ([], _) => {
            let others = others.iter().map(|it| format!("{} {}", it.kind, it.id));
            Err(format!("no feed is known for {}", join(others, ", ")))
        }
        _ => Ok(usable),
    }
}

impl RemoteId {
    /// Returns the repository's address, with no scheme.
    fn repository(&self) -> Option<String> {
        let (_, host) = FORGES.iter().find(|(kind, _)| *kind == self.kind)?;
        Some(format!("{host}/{}", self.id.trim().trim_end_matches('/')))
    }

    pub fn python_project(&self) -> Option<PypiFeed> {
        let name = self
            .id
            .trim()
            .parse()
            .ok()
            .filter(|_| self.kind == "pypi")?;
        Some(PypiFeed {
            name,
            wheels: false,
        })
    }

    fn feed(&self, tags: Vec<TagPattern>) -> Option<Upstream> {
        match self.repository() {
            Some(repository) => feed_of_tags(&repository, tags),
            None => self.python_project().map(Upstream::Pypi),
        }
    }

    /// Returns Python's index as the feed, if `file` comes from there. The index is recognised by the layout of its
    /// links and not by its host, because each machine may use a different index.
    fn index_with(&self, file: &Distfile) -> Option<Upstream> {
        let project = self.python_project()?;
        let start = format!("{}-", normal_name(&project.name));
        let (url, name) = (file.url(), base_name(file.url()));
        let wheels = name.ends_with(".whl");
        (url.contains("/packages/") && normal_name(name).starts_with(&start))
            .then_some(Upstream::Pypi(PypiFeed { wheels, ..project }))
    }
}

fn feed_of_tags(repository: &str, tag: Vec<TagPattern>) -> Option<Upstream> {
    Some(match repository.split_once('/')? {
        (GITHUB, repo) => Upstream::Github(GithubFeed {
            repo: repo.parse().ok()?,
            tag,
            ignore: Vec::new(),
            assets: Default::default(),
        }),
        _ => Upstream::Git(GitFeed {
            url: format!("https://{repository}.git").parse().ok()?,
            tag,
            ignore: Vec::new(),
            submodules: None,
        }),
    })
}

/// Chooses the feed that one of `files` comes from. `files` are the distfiles of `version`. If no file shows the feed,
/// the first remote-id is used, and git repositories come before Python's index.
pub fn upstream(
    name: &PackageName,
    version: &Version,
    ids: &[RemoteId],
    files: &[Distfile],
) -> Upstream {
    let usual = ["v", "", &format!("{}-", name.name())].map(|before| TagPattern::Around {
        before: before.to_owned(),
        after: String::new(),
    });
    let with_tag = |file: &Distfile, is_wanted: &dyn Fn(&str) -> bool| {
        let (repository, tag) = repository_and_tag(file.url()).filter(|it| is_wanted(it.0))?;
        let pattern = pattern_like(tag, version)?;
        // Many projects add or drop the `v` in their tags over time, so all usual patterns are accepted together. If
        // the tag has any other prefix, tags with the usual patterns belong to another package.
        let is_usual = usual.contains(&pattern);
        let patterns = if is_usual { &usual[..] } else { &[pattern] };
        feed_of_tags(repository, patterns.to_vec())
    };
    let repositories = Vec::from_iter(ids.iter().filter_map(RemoteId::repository));
    let is_named = |it: &str| repositories.iter().any(|own| own.eq_ignore_ascii_case(it));
    let named = files.iter().find_map(|file| {
        let index = ids.iter().find_map(|it| it.index_with(file));
        index.or_else(|| with_tag(file, &is_named))
    });
    // A project that has moved into a larger repository often keeps its old remote-id.
    let moved = || with_tag(files.first()?, &|it| it.starts_with(GITHUB));
    let forges_first = ids.iter().filter(|it| it.repository().is_some()).chain(ids);
    let first = || forges_first.clone().find_map(|it| it.feed(usual.to_vec()));
    named.or_else(moved).or_else(first).unwrap_or_default()
}

/// Returns the repository and the tag from the URL of a tag's archive or of a release's asset.
fn repository_and_tag(url: &str) -> Option<(&str, &str)> {
    static LAYOUTS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"/-/(?:archive|releases)/(.+?)/(?:downloads/)?[^/]+",
            r"/releases/download/(.+)/[^/]+",
            r"/(?:archive|get)/(?:refs/tags/)?(?:(.+)/[^/]*-[^/]+|(.+?))\.(?:tar(?:\.\w+)?|tgz|zip)",
        ]
        .map(|rest| Regex::new(&format!("^https?://(.+?){rest}$")).expect("a valid pattern"))
    });
    let found = LAYOUTS.iter().find_map(|it| it.captures(url))?;
    let tag = found.get(2).or(found.get(3))?;
    Some((found.get(1)?.as_str(), tag.as_str()))
}

/// Returns a range of plausible versions. Without the range, an old tag that is a date or a build number would look
/// like the newest release.
pub fn likely_range(newest: &Version) -> Option<VersionRange> {
    let limit = newest.major()?.checked_mul(10)?.max(100);
    format!("<{limit}").parse().ok()
}
