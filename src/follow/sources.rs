//! The distfiles in an ebuild's `SRC_URI`, once Portage has expanded it (PMS 8.2.10).

use crate::fetch::is_archive;
use crate::gentoo::DistName;
use crate::lock::Role;
use crate::upstream::{Offer, OfferedFile};

#[derive(Debug, PartialEq, Eq)]
pub struct Distfile {
    pub name: String,
    /// The URLs of the file. A file that people fetch by hand may have no URL.
    pub urls: Vec<String>,
    /// True if only `USE=test` needs the file.
    pub is_for_tests: bool,
}

impl Distfile {
    pub fn is_archive(&self) -> bool {
        is_archive(&self.name)
    }

    pub fn is_crate(&self) -> bool {
        self.name.ends_with(".crate")
    }

    pub fn url(&self) -> &str {
        self.urls.first().unwrap_or(&self.name)
    }
}

/// Lists the files for any USE flags, in the order written.
pub fn distfiles(src_uri: &str) -> Vec<Distfile> {
    let mut files: Vec<Distfile> = Vec::new();
    let mut conditions = Vec::new();
    let mut condition = "";
    let mut words = src_uri.split_whitespace().peekable();
    while let Some(word) = words.next() {
        match word {
            "(" => conditions.push(std::mem::take(&mut condition)),
            ")" => drop(conditions.pop()),
            _ if word.ends_with('?') && !word.contains('/') => condition = word,
            _ => {
                let renamed = words.next_if_eq(&"->").and_then(|_| words.next());
                let name = renamed.unwrap_or(base_name(word));
                let is_for_tests = conditions.contains(&"test?");
                let url = word.trim_start_matches("fetch+");
                let url = url.trim_start_matches("mirror+");
                let urls = Vec::from_iter(url.contains("://").then(|| url.to_owned()));
                match files.iter_mut().find(|it| it.name == name) {
                    Some(known) => {
                        known.urls.extend(urls);
                        known.is_for_tests &= is_for_tests;
                    }
                    None => files.push(Distfile {
                        name: name.to_owned(),
                        urls,
                        is_for_tests,
                    }),
                }
            }
        }
    }
    files
}

/// Lists the places to download the file from. The link from Python's index comes first, because it has a digest and
/// may point to a local mirror.
pub fn places(file: &Distfile, offer: Option<&Offer>) -> Vec<OfferedFile> {
    let Ok(name) = file.name.parse::<DistName>() else {
        return Vec::new();
    };
    let is_it = |it: &&OfferedFile| it.link.is_some() && *it.name == *base_name(file.url());
    let mut offered = offer.iter().flat_map(|it| &it.files);
    let indexed = offered.find(is_it).map(|it| OfferedFile {
        name: name.clone(),
        role: Role::default(),
        ..it.clone()
    });
    let urls = file.urls.iter().filter_map(|it| it.parse().ok());
    let written = urls.map(|url| OfferedFile::at(name.clone(), url, Role::default(), None));
    indexed.into_iter().chain(written).collect()
}

pub fn base_name(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrows_conditions_and_second_urls_are_read() {
        let files = distfiles(
            "https://a.test/v1.tar.gz -> a-1.tar.gz test? ( doc? ( fetch+https://b.test/data.zip ) ) \
             https://c.test/a-1.tar.gz by-hand.run",
        );
        let told = files.iter().map(|it| {
            let urls = it.urls.join(" ");
            format!("{} [{urls}] {}", it.name, it.is_for_tests)
        });
        assert_eq!(
            Vec::from_iter(told),
            [
                "a-1.tar.gz [https://a.test/v1.tar.gz https://c.test/a-1.tar.gz] false",
                "data.zip [https://b.test/data.zip] true",
                "by-hand.run [] false",
            ]
        );
    }
}
