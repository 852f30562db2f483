//! The rules that turn two inventories into findings, and say which of those hold a release.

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

/// With no earlier inventory, only the findings that need none are made.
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
