//! Python's simple index, in its JSON form (PEP 691, with PEP 700 for sizes and PEP 714 for metadata).

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use reqwest::header::ACCEPT;
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::Value;

use super::FeedError;
use crate::fetch::Client;
use crate::gentoo::{Digest, HashKind};
use crate::python::normal_name;
use crate::sys::child;

const JSON: &str = "application/vnd.pypi.simple.v1+json";
/// A script that asks pip's own option parser for the index. No pip command prints the index with its password.
const ASK_PIP: &str = "from pip._internal.commands import create_command
print(create_command('download').parse_args([])[0].index_url)";

static INDEX: LazyLock<Option<String>> = LazyLock::new(|| {
    let given = std::env::var("PIP_INDEX_URL").ok();
    let index = given.filter(|it| !it.trim().is_empty()).or_else(|| {
        let mut python = Command::new("python3");
        // The working directory is changed, because Python would import any folder named pip from there.
        python.args(["-c", ASK_PIP]).current_dir("/");
        child::output(python.env_remove("PIP_INDEX_URL")).ok()
    })?;
    Some(index.trim().trim_end_matches('/').to_owned())
});

/// A file of a Python project, as the index lists it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Link {
    pub filename: String,
    /// The file's URL. The URL may contain the user's password, so it never goes into a lock.
    pub url: String,
    hashes: BTreeMap<String, String>,
    pub size: Option<u64>,
    pub requires_python: Option<String>,
    /// Either a boolean, or the reason why the file was yanked.
    #[serde(default)]
    yanked: Value,
    /// Either a boolean, or the digests of the file's metadata.
    #[serde(default)]
    core_metadata: Value,
}

#[derive(Deserialize)]
struct Page {
    meta: Meta,
    files: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Meta {
    api_version: String,
}

/// Returns the address of a project's page, and all the files on it.
pub fn links(client: &Client, project: &str) -> Result<(String, Vec<Link>), FeedError> {
    let index = INDEX.as_ref().ok_or(FeedError::NoIndex)?;
    let asked = Url::parse(&format!("{index}/{}/", normal_name(project))).ok();
    // The password can be found and hidden only in a well-formed URL, so any other text is never printed.
    let asked = asked.filter(|it| matches!(it.scheme(), "http" | "https"));
    let url = String::from(asked.ok_or_else(no_url)?);
    let asked = Url::parse(&client.locate(&url)).map_err(|_| no_url())?;
    let document = match client.exchange(Method::GET, &url, |it| it.header(ACCEPT, JSON)) {
        Err(error) if error.is_not_found() => {
            return Err(FeedError::misfit(&url, "the index has no such project"));
        }
        document => document?,
    };
    if document.text.trim_start().starts_with('<') {
        let why = "it answers in HTML; set PIP_INDEX_URL to an index that also answers in JSON";
        return Err(FeedError::unusable(&url, why));
    }
    let unusable = |why: String| FeedError::unusable(&url, why);
    let mut page: Page =
        serde_json::from_str(&document.text).map_err(|it| unusable(it.to_string()))?;
    if !page.meta.api_version.starts_with("1.") {
        let version = page.meta.api_version;
        return Err(unusable(format!(
            "it uses version {version} of the index format, and only version 1 is supported"
        )));
    }
    for link in &mut page.files {
        let absolute = absolute(&link.url, &document.url, &asked);
        link.url = absolute
            .ok_or_else(|| unusable(format!("the link to {} is not a URL", link.filename)))?;
    }
    Ok((url, page.files))
}

fn no_url() -> FeedError {
    let why = "set PIP_INDEX_URL to a URL that starts with https:// or http://, with any / ? # in its password escaped";
    FeedError::unusable("the index of Python packages", why)
}

/// Makes a link absolute. `page` is the URL at which the redirects from `asked` ended. As in pip, the index's password
/// is also used for files on the index's host.
fn absolute(link: &str, page: &Url, asked: &Url) -> Option<String> {
    let mut url = page.join(link).ok()?;
    url.set_fragment(None);
    if url.origin() == asked.origin() && url.username().is_empty() {
        url.set_username(asked.username()).ok()?;
        url.set_password(asked.password()).ok()?;
    }
    Some(url.into())
}

impl Link {
    pub fn is_yanked(&self) -> bool {
        self.yanked == true || self.yanked.is_string()
    }

    pub fn why_yanked(&self) -> Option<&str> {
        self.yanked.as_str().filter(|it| !it.trim().is_empty())
    }

    pub fn sha256(&self) -> Option<Digest> {
        HashKind::Sha256.digest(self.hashes.get("sha256")?).ok()
    }

    /// Returns the URL of the file's metadata, if the index serves it. Also returns the metadata's digest, if the index
    /// gives one.
    pub fn metadata(&self) -> Option<(String, Option<&str>)> {
        let is_served = self.core_metadata == true || self.core_metadata.is_object();
        let mut url = Url::parse(&self.url).ok().filter(|_| is_served)?;
        url.set_path(&format!("{}.metadata", url.path()));
        Some((url.into(), self.core_metadata["sha256"].as_str()))
    }
}
