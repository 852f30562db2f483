//! The lock on disk. The format is JSON with one line for each file, so that the diff of a bump is easy to read.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::{Hold, Lock, Release};
use crate::gentoo::Version;
use crate::spec::{Problem, Source};

const FORMAT: u32 = 1;
const RESTORE: &str =
    "nvoverlay writes this file: restore it from git, or remove it and run `nvoverlay bump` again";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u32,
    releases: Vec<Release>,
    #[serde(default)]
    held: Vec<Hold>,
    #[serde(default)]
    dropped: BTreeSet<Version>,
}

/// The part of a lock that is the same in every format.
#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Lock {
    pub fn parse(source: Source) -> Result<Self, Problem> {
        let stored: Stored = match serde_json::from_str(&source.text) {
            Ok(stored) => stored,
            Err(error) => return Err(unreadable(source, &error)),
        };
        if stored.format != FORMAT {
            return Err(of_another_format(&source));
        }
        let lock = Self {
            releases: stored.releases,
            held: stored.held,
            dropped: stored.dropped,
        };
        match fault(&lock) {
            Some(fault) => Err(Problem::in_file(&source.path, fault).help(RESTORE)),
            None => Ok(lock),
        }
    }

    pub fn to_json(&self) -> String {
        let releases = list(self.releases.iter().map(release_json));
        let held = match self.held.as_slice() {
            [] => String::new(),
            held => format!(",\n  \"held\": {}", list(held.iter().map(hold_json))),
        };
        let dropped = match self.dropped.len() {
            0 => String::new(),
            _ => format!(",\n  \"dropped\": {}", json(&self.dropped)),
        };
        format!("{{\n  \"format\": {FORMAT},\n  \"releases\": {releases}{held}{dropped}\n}}\n")
    }
}

fn unreadable(source: Source, error: &serde_json::Error) -> Problem {
    if serde_json::from_str(&source.text).is_ok_and(|Header { format }| format != FORMAT) {
        return of_another_format(&source);
    }
    let offset = source.line_start(error.line()) + error.column().saturating_sub(1);
    Problem::at(&Arc::new(source), offset..offset + 1, error).help(RESTORE)
}

fn of_another_format(source: &Source) -> Problem {
    let message = format!("this lock is not in format {FORMAT}");
    Problem::in_file(&source.path, message).help("upgrade nvoverlay")
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a lock has only strings for keys")
}

fn list(items: impl Iterator<Item = String>) -> String {
    let lines = items.map(|item| format!("\n    {item}"));
    format!("[{}\n  ]", join(lines, ","))
}

fn release_json(release: &Release) -> String {
    let head = json(&Release {
        requires: Vec::new(),
        files: Vec::new(),
        ..release.clone()
    });
    // Each requirement gets a line, so that a diff shows which one has changed.
    let requires = match serde_json::to_string_pretty(&release.requires) {
        Ok(text) if !release.requires.is_empty() => {
            format!(",\"requires\":{}", text.replace('\n', "\n    "))
        }
        _ => String::new(),
    };
    let files = release
        .files
        .iter()
        .map(|file| format!("\n      {}", json(file)));
    format!(
        "{}{requires},\"files\":[{}\n    ]}}",
        &head[..head.len() - 1],
        join(files, ",")
    )
}

fn hold_json(hold: &Hold) -> String {
    let on_its_own_lines = format!("\n    {}", release_json(&hold.release));
    json(hold).replace(&json(&hold.release), &on_its_own_lines)
}

/// Looks for the mistakes that a bad merge can leave in valid JSON.
fn fault(lock: &Lock) -> Option<String> {
    let mut pairs = lock.releases.windows(2);
    if let Some(pair) = pairs.find(|pair| pair[0].version >= pair[1].version) {
        let version = &pair[1].version;
        return Some(format!(
            "version {version} is in the lock twice, or out of order"
        ));
    }
    if let Some(version) = lock.versions().find(|version| lock.hold(version).is_some()) {
        return Some(format!("version {version} is both locked and held"));
    }
    let held = lock.held.iter().flat_map(|hold| &hold.release.files);
    let mut digests = lock.files().chain(held).flat_map(|file| &file.digests);
    let error = digests.find_map(|(kind, digest)| kind.digest(&digest.hex.to_string()).err())?;
    Some(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;

    fn parse(text: String) -> Result<Lock, Problem> {
        Lock::parse(Source {
            path: "lock.json".to_owned(),
            text,
        })
    }

    #[test]
    fn a_lock_comes_back_as_it_was_written() {
        for releases in ["", "1", "1 amd64/12 arm64, 2"] {
            let lock = sample::lock("demo", releases);
            assert_eq!(parse(lock.to_json()), Ok(lock));
        }
    }

    #[test]
    fn a_stored_lock_keeps_its_failed_cell_and_its_drops() {
        let stored = include_str!("../../tests/fixtures/lock-with-a-failed-cell.json");
        assert_eq!(parse(stored.to_owned()).unwrap().to_json(), stored);
    }

    #[test]
    fn a_later_format_is_told_from_damage() {
        let valid = sample::lock("demo", "1, 2").to_json();
        for (from, to, reason) in [
            (r#""format": 1"#, r#""format": 2"#, "upgrade nvoverlay"),
            (
                r#""format": 1"#,
                r#""format": 2, "news": 1"#,
                "upgrade nvoverlay",
            ),
            (
                r#""format": 1"#,
                r#""format": 1, "news": 1"#,
                "restore it from git",
            ),
            (r#""format": 1"#, "<<<<<<< HEAD", "restore it from git"),
            (
                r#""version":"2""#,
                r#""version":"1""#,
                "in the lock twice, or out of order",
            ),
        ] {
            let problem = parse(valid.replace(from, to)).unwrap_err().to_string();
            assert!(problem.contains(reason), "{problem}");
        }
    }
}
