//! What a phase may touch outside Portage's build folder.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text_type::{checked_string, is_word};

checked_string!(
    SandboxPath,
    "a sandbox path",
    "give one absolute path for each list item: the sandbox splits at colons, so Portage dies on one",
    |text| text.starts_with('/') && is_word(text, "+_.-/@")
);

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sandbox {
    /// Access to the GPU's device nodes, and to what the driver writes under /proc.
    pub gpu: Option<GpuAccess>,
    /// Paths for `addwrite`.
    pub write: Vec<SandboxPath>,
    /// Paths for `addread`.
    pub read: Vec<SandboxPath>,
    /// Paths for `addpredict`: writes fail, and are not violations.
    pub predict: Vec<SandboxPath>,
    /// Paths for `adddeny`.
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
