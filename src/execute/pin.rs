//! The file in which the first machine of a run leaves its choice for all the others.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::choice::Choice;
use crate::sys::{At, FsError, fs};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pin {
    pub file: PathBuf,
    /// What the last run on the cluster used. Without it, the image would depend on which node comes first.
    pub earlier: Choice,
}

impl Pin {
    /// Tells the next run that the image is too old, whichever node chooses for it.
    pub fn mark_outdated(&self) {
        let _ = std::fs::write(self.outdated(), "");
    }

    fn outdated(&self) -> PathBuf {
        self.file.with_extension("outdated")
    }

    /// Returns what the run has used or, if it never chose, what the run before it used.
    pub fn outcome(self) -> Choice {
        let is_outdated = self.outdated().exists();
        let with_mark = |choice| Choice {
            is_outdated,
            ..choice
        };
        fs::read_json(&self.file).map_or(self.earlier, with_mark)
    }

    /// Returns this choice, or that of a machine that was quicker.
    pub fn offer(&self, choice: Choice) -> Result<Choice, FsError> {
        let folder = self.file.with_file_name("");
        fs::create_dir(&folder)?;
        let mut draft = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(&folder)
            .at(&folder)?;
        let text = json!(choice).to_string();
        draft.write_all(text.as_bytes()).at(&self.file)?;
        draft.as_file().sync_all().at(&self.file)?;
        // An NFS client may remember that there is no such file, but it is the server that refuses a second link.
        match draft.persist_noclobber(&self.file) {
            Ok(_) => Ok(choice),
            Err(it) if it.error.kind() == ErrorKind::AlreadyExists => fs::read_json(&self.file),
            Err(it) => Err(it.error).at(&self.file),
        }
    }
}
