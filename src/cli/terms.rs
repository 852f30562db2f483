//! Short definitions of the glossary's words. Each command's `--help` shows the definitions that it needs.

pub const PROJECT: &str =
    "A project is a folder with specs/, from which nvoverlay generates an overlay.";
pub const SPEC: &str = "A spec is a package's package.yaml, which a person writes.";
pub const LOCK: &str =
    "A lock is a package's lock.json, where nvoverlay records versions, distfiles and digests.";
pub const FEED: &str = "A feed is the place where upstream lists its releases.";
pub const PASSED_OVER: &str =
    "A release is passed over if it is newer, but `bump` does not take it.";
pub const CELL: &str =
    "A cell is one package version with one GPU architecture, CUDA release and set of USE flags.";
pub const LAYER: &str = "A layer is a set of emerged dependencies that is kept for later builds.";
pub const GATE: &str = "The gate is the check that nothing which worked before stops working.";
pub const FINDING: &str =
    "A finding is a difference between what a new version installs and what the one before it did.";
pub const HOLD: &str = "A hold is a record in a lock that a release is kept back, and why.";
pub const NIGHT: &str = "A night is one run of `nightly`.";

/// Returns the end of a command's help: the definitions, and then the examples.
pub fn after_help(terms: &[&str], examples: &str) -> String {
    format!("Terms:\n  {}\n\n{examples}", terms.join("\n  "))
}
