//! Groups the cells that could not be tested because of a machine fault.

use std::collections::BTreeMap;

use super::seen::{CellGroup, host, working_hosts};
use crate::results::{CellResult, Facts, Phase, Verdict};

/// A host on which nothing passed is one cause, whatever went wrong there. One fault on several hosts is also one
/// cause.
pub fn of_machines(cells: &[CellResult]) -> Vec<CellGroup> {
    let mut by_fault = BTreeMap::<_, CellGroup>::new();
    for (index, result) in cells.iter().enumerate() {
        if result.verdict == Verdict::Environment {
            let group = by_fault
                .entry(MachineFault::of(result))
                .or_insert(CellGroup {
                    shared: Facts::new(),
                    also_shared: Facts::new(),
                    cells: Vec::new(),
                });
            group.shared.insert(host(result));
            group.cells.push(index);
        }
    }

    let working_hosts = working_hosts(cells);
    let is_on_a_working_host =
        |index: &usize| working_hosts.contains(&cells[*index].provenance.host);
    let mut groups: Vec<CellGroup> = Vec::new();
    for new in by_fault.into_values() {
        let same_hosts = groups.iter_mut().find(|old| old.shared == new.shared);
        match same_hosts.filter(|_| !new.cells.iter().any(is_on_a_working_host)) {
            Some(old) => old.cells.extend(new.cells),
            None => groups.push(new),
        }
    }
    groups
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MachineFault<'a> {
    phase: Option<&'a Phase>,
    /// The package that failed, if it is not the package under test. It may be a package of ::gentoo.
    other_package: Option<&'a str>,
}

impl<'a> MachineFault<'a> {
    fn of(result: &'a CellResult) -> Self {
        let failure = result.failure.as_ref();
        let package = failure.and_then(|failure| failure.package.as_deref());
        Self {
            phase: failure.map(|failure| &failure.phase),
            other_package: package.filter(|name| !name.starts_with(&*result.cell.package)),
        }
    }
}
