//! A third party's sizes and digests, given with `--digests`: a Manifest or a redistrib file.

use std::path::Path;

use super::redistrib::{Redistrib, entries};
use crate::gentoo::{DistEntry, DistName, Manifest};
use crate::spec::Problem;
use crate::sys::{At, fs};

/// In MiB.
const MAX_SIZE: u64 = 16;

pub struct Digests {
    manifest: Manifest,
    /// The archives' paths, which only a redistrib file has.
    pub(super) paths: Vec<String>,
}

impl Digests {
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let text = fs::read_text(&path.canonicalize().at(path)?, MAX_SIZE)?;
        match Self::parse(&text) {
            Ok(digests) if !digests.manifest.0.is_empty() => Ok(digests),
            result => Err(Problem::in_file(
                path.display(),
                result
                    .err()
                    .unwrap_or("there are no digests in it".to_owned()),
            )
            .help("give a Manifest with DIST lines, or a redistrib JSON file")),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if !text.trim_start().starts_with('{') {
            return Ok(Self {
                manifest: text
                    .parse::<Manifest>()
                    .map_err(|error| error.to_string())?,
                paths: Vec::new(),
            });
        }
        let file = Redistrib::parse(text)?;
        let mut digests = Self {
            manifest: Manifest::default(),
            paths: Vec::new(),
        };
        for entry in file
            .components()
            .flat_map(|(_, component)| entries(component))
        {
            let name = entry
                .path()
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .parse::<DistName>();
            let (name, claim) = name
                .and_then(|name| Ok((name, entry.claim()?)))
                .map_err(|error| error.to_string())?;
            digests.manifest.0.insert(name, claim);
            digests.paths.push(entry.path().to_owned());
        }
        Ok(digests)
    }

    pub fn of(&self, name: &DistName) -> Option<&DistEntry> {
        self.manifest.0.get(name)
    }
}
