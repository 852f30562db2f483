//! The lock on disk: JSON, with a line for each file so that a bump's diff can be read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Lock, Release};
use crate::spec::{Problem, Source};

const FORMAT: u32 = 1;

impl Lock {
    pub fn parse(source: Source) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }

        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Stored {
            format: u32,
            releases: Vec<Release>,
        }

        let source = Arc::new(source);
        let restore =
            "nvoverlay writes this file: restore it from git, or remove it and bump again";
        let error = match serde_json::from_str::<Stored>(&source.text) {
            Ok(Stored {
                format: FORMAT,
                releases,
            }) => {
                return match fault(&releases) {
                    Some(fault) => Err(Problem::in_file(&source.path, fault).help(restore)),
                    None => Ok(Self(releases)),
                };
            }
            result => result.err(),
        };
        match (serde_json::from_str::<Header>(&source.text), error) {
            (Ok(Header { format: FORMAT }) | Err(_), Some(error)) => {
                let at = source.line_start(error.line()) + error.column().saturating_sub(1);
                Err(Problem::at(&source, at..at + 1, error).help(restore))
            }
            _ => Err(Problem::in_file(
                &source.path,
                format!("this lock is not in format {FORMAT}"),
            )
            .help("upgrade nvoverlay")),
        }
    }

    pub fn to_json(&self) -> String {
        fn json(value: &impl Serialize) -> String {
            serde_json::to_string(value).expect("a lock has only strings for keys")
        }

        let releases = self.0.iter().map(|release| {
            let head = json(&Release {
                files: Vec::new(),
                ..release.clone()
            });
            let files: Vec<_> = release
                .files
                .iter()
                .map(|file| format!("\n      {}", json(file)))
                .collect();
            format!(
                "\n    {},\"files\":[{}\n    ]}}",
                &head[..head.len() - 1],
                files.join(",")
            )
        });
        format!(
            "{{\n  \"format\": {FORMAT},\n  \"releases\": [{}\n  ]\n}}\n",
            releases.collect::<Vec<_>>().join(",")
        )
    }
}

/// What a bad merge can leave in well-formed JSON.
fn fault(releases: &[Release]) -> Option<String> {
    if let Some(pair) = releases
        .windows(2)
        .find(|pair| pair[0].version >= pair[1].version)
    {
        return Some(format!(
            "version {} is there twice, or out of order",
            pair[1].version
        ));
    }
    releases
        .iter()
        .flat_map(|release| &release.files)
        .find_map(|file| {
            file.digests.iter().find_map(|(kind, digest)| {
                kind.digest(&digest.hex.to_string())
                    .err()
                    .map(|e| e.to_string())
            })
        })
}
