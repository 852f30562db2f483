//! The paths and devices that a phase may use outside Portage's build folder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text_type::{checked_string, is_word};

checked_string!(
    SandboxPath,
    "a sandbox path",
    "give one absolute path for each list item: the sandbox splits paths at colons, so Portage dies on a colon",
    |text| text.starts_with('/') && is_word(text, "+_.-/@")
);

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sandbox {
    /// The kind of access to the GPU's device nodes, and to the files that the driver writes below /proc.
    pub gpu: Option<GpuAccess>,
    /// The paths that the phase may write to. Each path is passed to `addwrite`.
    pub write: Vec<SandboxPath>,
    /// The paths that the phase may read. Each path is passed to `addread`.
    pub read: Vec<SandboxPath>,
    /// The paths where a write fails but is not a sandbox violation. Each path is passed to `addpredict`.
    pub predict: Vec<SandboxPath>,
    /// The paths that the phase may neither read nor write. Each path is passed to `adddeny`.
    pub deny: Vec<SandboxPath>,
}

impl Sandbox {
    pub fn is_empty(&self) -> bool {
        let lists = [&self.write, &self.read, &self.predict, &self.deny];
        self.gpu.is_none() && lists.iter().all(|paths| paths.is_empty())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GpuAccess {
    Write,
    Predict,
}
