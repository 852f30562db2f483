//! A release that a night has found wanting. It gets no ebuild.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Release;
use crate::gentoo::Digest;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    pub reason: HoldReason,
    /// The explanation is one line.
    pub why: String,
    /// The name of the night that first held the release.
    pub since: String,
    /// The digest of the inputs of every ebuild that the release touches. When it changes, the release is tried again.
    pub inputs: Digest,
    /// A hold that names no cell is tried again every night.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<FailedCell>,
    /// The texts of the findings that hold the release. `accept` copies them to the release.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub findings: BTreeSet<String>,
    pub release: Release,
}

/// The cell that a hold rests on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FailedCell {
    /// The digest identifies the cell, whatever the driver.
    pub cell: Digest,
    /// The fingerprint of the cell's result. When it changes, the release is tried again.
    pub fingerprint: Digest,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_update: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HoldReason {
    /// The release's own build or tests fail.
    Failed,
    BreaksConsumer,
    /// What the release installs has changed in a way that a person must see.
    Findings,
    /// Nothing that can run here shows that the release and its consumers work.
    Untestable,
}
