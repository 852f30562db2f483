//! The rules that compare what two builds installed. The rules make findings, and say which findings hold a release.
//!
//! `inspection.rs` chooses the two builds, and calls [`compare`] and [`lost_tests`]. A lock stores the text of each
//! finding that a person has accepted. So if the wording of a finding changes, the finding is no longer accepted.

mod contents;
mod gpus;
#[cfg(test)]
mod histories;
mod libraries;
mod names;
mod suites;
#[cfg(test)]
mod tests;

pub use gpus::Promise;
pub use names::exact_listing;
pub use suites::lost_tests;

use crate::inventory::Inventory;
use crate::results::Finding;

/// Compares a new build with an earlier build. If `old` is `None`, only the rules that need no earlier build are used.
pub fn compare(old: Option<&Inventory>, new: &Inventory, promise: &Promise<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(libraries::unprovided(old, new));
    findings.extend(contents::requirements(old, new, promise));
    if let Some(old) = old {
        findings.extend(libraries::sonames(old, new));
        findings.extend(libraries::symbols(old, new));
        findings.extend(gpus::lost_code(old, new, promise));
        findings.extend(contents::licence(old, new));
        findings.extend(contents::harmless_changes(old, new));
    }
    findings
}
