//! Runs pkgcheck on the generated packages.

use std::path::Path;
use std::process::Command;

use serde::Serialize;

use super::{Location, Update};

#[derive(Serialize)]
pub struct Scan {
    /// True if pkgcheck found no error and no warning.
    pub clean: bool,
    pub output: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error("cannot run pkgcheck: {0}\nEmerge dev-util/pkgcheck.")]
    NotStarted(#[from] std::io::Error),
    #[error("pkgcheck could not scan: {0}")]
    GaveUp(String),
}

pub fn scan(root: &Path, update: &Update) -> Result<Scan, ScanError> {
    let mut command = Command::new("pkgcheck");
    command
        .args(["scan", "--exit", "error,warning"])
        .current_dir(update.location.below(root));
    if update.location == Location::Adopted {
        // Only generated packages are scanned, because the hand-written packages are the author's responsibility.
        let paths = update.new.keys();
        let generated = Vec::from_iter(paths.filter_map(|path| path.strip_suffix("/metadata.xml")));
        if generated.is_empty() {
            return Ok(Scan {
                clean: true,
                output: String::new(),
            });
        }
        command.args(generated);
    }

    let output = command.output()?;
    // pkgcheck also exits with 1 when it crashes, but then it prints nothing to stdout.
    let has_findings = output.status.code() == Some(1) && !output.stdout.is_empty();
    if !output.status.success() && !has_findings {
        let why = String::from_utf8_lossy(&output.stderr);
        return Err(ScanError::GaveUp(why.trim().to_owned()));
    }
    Ok(Scan {
        clean: !has_findings,
        output: String::from_utf8_lossy(&output.stdout).into_owned(),
    })
}
