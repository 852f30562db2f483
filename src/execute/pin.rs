//! The file in which the first machine of a run records its choice of container images, for all other machines.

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
    /// The choice of the last run on the cluster. Without this, the image would depend on which node starts first.
    pub earlier: Choice,
}

impl Pin {
    /// Records that the image is too old, so that the next run knows, whichever node makes the choice then.
    pub fn mark_outdated(&self) {
        let _ = std::fs::write(self.outdated(), "");
    }

    fn outdated(&self) -> PathBuf {
        self.file.with_extension("outdated")
    }

    /// Returns the choice that the run has used. If the run never chose, returns the choice of the run before it.
    pub fn outcome(self) -> Choice {
        let is_outdated = self.outdated().exists();
        let with_mark = |choice| Choice {
            is_outdated,
            ..choice
        };
        fs::read_json(&self.file).map_or(self.earlier, with_mark)
    }

    /// Records and returns this choice. If another machine was faster, returns that machine's choice instead.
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
        // An NFS client may wrongly remember that the file does not exist. That is safe here, because the server itself
        // refuses a second link.
        match draft.persist_noclobber(&self.file) {
            Ok(_) => Ok(choice),
            Err(it) if it.error.kind() == ErrorKind::AlreadyExists => fs::read_json(&self.file),
            Err(it) => Err(it.error).at(&self.file),
        }
    }
}
