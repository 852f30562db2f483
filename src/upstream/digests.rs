//! Reads a third party's sizes and digests, given with `--digests`. The file is a Manifest, or NVIDIA's redistrib file
//! (a JSON list of archives).

use std::path::Path;
use std::str::FromStr;

use super::redistrib::{Redistrib, entries};
use crate::gentoo::{DistEntry, DistName, Manifest};
use crate::spec::Problem;
use crate::sys::{At, fs};
use crate::text_type::Invalid;

/// The size limit for the file, in MiB.
const MAX_SIZE: u64 = 16;

pub struct Digests {
    manifest: Manifest,
    /// The paths of the archives. The list is empty for a Manifest, because only NVIDIA's redistrib file has paths.
    pub(super) paths: Vec<String>,
}

impl Digests {
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let text = fs::read_text(&path.canonicalize().at(path)?, MAX_SIZE)?;
        Self::parse(&text).map_err(|message| {
            Problem::in_file(path.display(), message)
                .help("give a Manifest with DIST lines, or a redistrib JSON file")
        })
    }

    fn parse(text: &str) -> Result<Self, String> {
        let digests = if text.trim_start().starts_with('{') {
            Self::of_redistrib(&Redistrib::parse(text)?).map_err(|error| error.to_string())?
        } else {
            Self {
                manifest: Manifest::from_str(text).map_err(|error| error.to_string())?,
                paths: Vec::new(),
            }
        };
        if digests.manifest.0.is_empty() {
            return Err("the file has no digests".to_owned());
        }
        Ok(digests)
    }

    fn of_redistrib(file: &Redistrib) -> Result<Self, Invalid> {
        let mut manifest = Manifest::default();
        let mut paths = Vec::new();
        for (_, component) in file.components() {
            for entry in entries(component) {
                let name = entry.path().rsplit('/').next().unwrap_or_default();
                manifest.0.insert(name.parse()?, entry.claim()?);
                paths.push(entry.path().to_owned());
            }
        }
        Ok(Self { manifest, paths })
    }

    pub fn of(&self, name: &DistName) -> Option<&DistEntry> {
        self.manifest.0.get(name)
    }
}
