//! Small test feeds, whose digests match the files that the server really has.

use serde_json::{Value, json};
use sha2::Digest;

use super::Server;

pub const SOURCE_SPEC: &str = "\
description: A demonstration
homepage: https://example.org/demo
license: MIT
upstream:
  github: example/demo
build:
  cmake:
";

impl Server {
    /// Serves these as all the tags of a GitHub repository, in the first version of git's smart protocol.
    pub fn put_tags(&self, repository: &str, tags: &[&str]) {
        let mut refs = "001e# service=git-upload-pack\n0000".to_owned();
        for tag in tags {
            let line = format!("{} refs/tags/{tag}\n", &sha256(tag)[..40]);
            refs += &format!("{:04x}{line}", line.len() + 4);
        }
        self.put(&format!("/{repository}.git/info/refs"), refs + "0000");
        let releases = format!("/repos/{repository}/releases");
        if !self.has(&releases) {
            self.put(&releases, "[]");
        }
    }

    /// Serves a GitHub repository's releases, which are a JSON array, and their tags. A draft has no tag yet.
    pub fn put_releases(&self, repository: &str, releases: impl ToString) {
        let releases: Vec<Value> = serde_json::from_str(&releases.to_string()).unwrap();
        let published = releases.iter().filter(|it| it["draft"] != true);
        let tags = published.map(|it| it["tag_name"].as_str().unwrap());
        self.put_tags(repository, &Vec::from_iter(tags));
        self.put(
            &format!("/repos/{repository}/releases"),
            json!(releases).to_string(),
        );
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

/// Serves a release of `product`. Each entry is `component version platform [variant]`.
/// The content of each archive is its own path.
pub fn redistrib(server: &Server, product: &str, label: &str, entries: &[&str]) -> Value {
    let mut feed = json!({ "release_date": "2026-01-01" });
    for entry in entries {
        let words: Vec<_> = entry.split(' ').collect();
        let (component, version, platform) = (words[0], words[1], words[2]);
        let suffix = words
            .get(3)
            .map(|variant| format!("_{variant}"))
            .unwrap_or_default();
        let path = format!(
            "{component}/{platform}/{component}-{platform}-{version}{suffix}-archive.tar.xz"
        );
        server.put(&format!("/compute/{product}/redist/{path}"), path.clone());
        feed[component]["version"] = json!(version);
        let place = words[2..]
            .iter()
            .fold(&mut feed[component], |place, key| &mut place[key]);
        *place = json!({ "relative_path": path, "sha256": sha256(&path), "size": path.len().to_string() });
    }
    server.put(
        &format!("/compute/{product}/redist/redistrib_{label}.json"),
        feed.to_string(),
    );
    feed
}

/// Works like `redistrib`, for both amd64 and arm64. Each entry is `component version [variant]`.
pub fn redistrib_for_both(server: &Server, product: &str, label: &str, entries: &[&str]) -> Value {
    let mut whole = Vec::new();
    for entry in entries {
        for platform in ["linux-x86_64", "linux-sbsa"] {
            let mut words = Vec::from_iter(entry.split(' '));
            words.insert(2, platform);
            whole.push(words.join(" "));
        }
    }
    redistrib(
        server,
        product,
        label,
        &Vec::from_iter(whole.iter().map(String::as_str)),
    )
}
