//! Hides secrets in the files that a container writes, before they are read or reach the results folder.

use std::ffi::OsStr;
use std::fs::File;
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde_json::Value;

use super::cell_folder::JOURNAL;
use crate::judge::Journal;
use crate::sys::secrets::Secrets;
use crate::sys::{FsError, child, fs};

/// The fields of events and of the journal that are never changed, because verdicts depend on them. These fields never
/// contain the output of a build or a test.
const FIXED_FIELDS: [&str; 11] = [
    "answer",
    "atom",
    "event",
    "folder",
    "framework",
    "merge_type",
    "outcome",
    "package",
    "phase",
    "repository",
    "round",
];

/// Hides secrets in a line of JSON. Only the free text changes, so that no value of `--env` can make the line
/// unreadable.
pub fn hide_in_record(secrets: &Secrets, line: &[u8]) -> Vec<u8> {
    let Ok(record @ Value::Object(_)) = serde_json::from_str(&String::from_utf8_lossy(line)) else {
        return secrets.hide(line);
    };
    let mut hidden = record.clone();
    hide_in_value(secrets, &mut hidden);
    if hidden == record {
        return line.to_vec();
    }
    format!("{hidden}\n").into_bytes()
}

fn hide_in_value(secrets: &Secrets, value: &mut Value) {
    match value {
        Value::String(text) => {
            *text = String::from_utf8_lossy(&secrets.hide(text.as_bytes())).into_owned();
        }
        Value::Array(items) => items.iter_mut().for_each(|it| hide_in_value(secrets, it)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| !FIXED_FIELDS.contains(&name.as_str()))
            .for_each(|(_, field)| hide_in_value(secrets, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Copies the test runner's journal, and any regular files that the tests left beside it.
pub fn copy_test_files(secrets: &Secrets, from: &Path, to: &Path) -> Result<(), FsError> {
    let entries = walkdir::WalkDir::new(from).into_iter().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        // A container that was killed can leave files that this user may not read.
        let Ok(file) = File::open(entry.path()) else {
            continue;
        };
        let name = entry.path().strip_prefix(from).unwrap_or(entry.path());
        let path = to.join(OsStr::from_bytes(
            &secrets.hide(name.as_os_str().as_bytes()),
        ));
        fs::replace_with(&path, to, |copy| {
            for line in child::lines(BufReader::new(file), Journal::MAX_MIB << 20) {
                let line = line?;
                copy.write_all(&if name == JOURNAL {
                    hide_in_record(secrets, &line)
                } else {
                    secrets.hide(&line)
                })?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_that_is_also_a_word_of_the_record_is_hidden_only_in_free_text() {
        let variables = [("A", "configure"), ("B", "12345678"), ("C", "pässwörd")];
        let secrets = Secrets::new(&variables.map(|(name, it)| (name.into(), it.into())).into());
        let line = br#"{"phase": "configure", "test": 12345678, "attempt": {"message": "configure p\u00e4ssw\u00f6rd"}}"#;
        assert_eq!(
            serde_json::from_slice::<Value>(&hide_in_record(&secrets, line)).unwrap(),
            json!({"phase": "configure", "test": 12345678, "attempt": {"message": "${A} ${C}"}})
        );
    }
}
