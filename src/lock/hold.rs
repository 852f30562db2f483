//! A release that a night has found wanting. It gets no ebuild.

use serde::{Deserialize, Serialize};

use super::Release;
use crate::gentoo::Digest;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    pub reason: HoldReason,
    /// One line.
    pub why: String,
    /// A night's name.
    pub since: String,
    /// Of all that it was judged on. When that changes, it is tried again.
    pub inputs: Digest,
    pub release: Release,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HoldReason {
    /// Its own build or tests.
    Failed,
    BreaksConsumer,
    /// No GPU at hand can run it, or any of its tests.
    Untestable,
}
