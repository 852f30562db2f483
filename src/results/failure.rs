//! The reason why a cell did not pass: where the cell stopped, and who is to blame.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub phase: Phase,
    /// The package that failed, which may be a dependency.
    pub package: Option<String>,
    /// An interrupted cell blames nobody. Older results do not record the blame.
    #[serde(default)]
    pub blame: Option<Blame>,
    /// The first real error.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    /// The package under test.
    Package,
    /// Another package of the overlay.
    Dependency,
    /// The machine, the network, the image, or a package of ::gentoo.
    Environment,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Queue,
    /// The start of the container.
    Start,
    Preflight,
    Resolve,
    Fetch,
    Pretend,
    Setup,
    Unpack,
    Prepare,
    Configure,
    Compile,
    Test,
    Install,
    Merge,
    Preinst,
    Postinst,
    /// The check of the consumers, after an update.
    Update,
    /// The step that writes the cell's result.
    Report,
    /// Older results may name any of Portage's phases.
    #[serde(untagged)]
    Other(String),
}

impl Failure {
    /// Returns the phase, the package and the first line of the error.
    pub fn in_one_line(&self) -> String {
        let text = self.to_string();
        text.lines().next().unwrap_or_default().to_owned()
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} phase", self.phase)?;
        if let Some(package) = &self.package {
            let role = match self.blame {
                Some(Blame::Dependency) => "the dependency ",
                _ => "",
            };
            write!(f, " of {role}{package}")?;
        }
        write!(f, ": {}", self.message)
    }
}
