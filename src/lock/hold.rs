//! The record of a release that a night has kept back. A held release gets no ebuild.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Release;
use crate::gentoo::Digest;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    pub reason: HoldReason,
    /// The explanation of the hold, in one line.
    pub why: String,
    /// The name of the night that first held the release.
    pub since: String,
    /// The digest of the files and settings that the builds depend on, for every ebuild that the release affects. When
    /// the digest changes, the release is tested again.
    pub inputs: Digest,
    /// The cell that failed. If a hold names no cell, the release is tried again every night.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<FailedCell>,
    /// The texts of the findings that hold the release. `accept` copies them to the release.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub findings: BTreeSet<String>,
    pub release: Release,
}

/// The failed cell that is the reason for a hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FailedCell {
    /// The digest that identifies the cell. The driver's version is not part of this digest.
    pub cell: Digest,
    /// The fingerprint of the cell's result. When the fingerprint changes, the release is tested again.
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
    /// The files that the release installs have changed in a way that a person must review.
    Findings,
    /// No test that can run on the available machines shows that the release and its consumers work.
    Untestable,
}
