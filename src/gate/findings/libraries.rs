//! Findings about shared libraries: their sonames, their symbols, and the libraries that they need.

use std::collections::BTreeMap;

use super::names::exact_listing;
use crate::inventory::{Binary, Inventory};
use crate::results::{Finding, FindingKind};
use crate::text_type::count;

/// Symbols that come from the linker. Some linkers add them and some do not, so losing one means nothing.
const OF_THE_LINKER: [&str; 9] = [
    "__bss_end__",
    "__bss_start",
    "__bss_start__",
    "__end__",
    "_bss_end__",
    "_edata",
    "_end",
    "_fini",
    "_init",
];

fn by_soname(inventory: &Inventory) -> BTreeMap<&str, &Binary> {
    // The linker's `-l` finds only a name that starts with `lib`, so any other file is a plugin of the package itself.
    let can_be_linked = |it: &&Binary| it.soname.iter().any(|name| name.starts_with("lib"));
    let binaries = inventory.binaries.values().filter(can_be_linked);
    binaries
        .filter_map(|it| Some((it.soname.as_deref()?, it)))
        .collect()
}

/// Returns a library's name without its version, such as `libfoo` for `libfoo.so.1` and for `libfoo-1.2.so`.
pub fn stem(file: &str) -> &str {
    let name = file.split_once(".so").map_or(file, |(name, _)| name);
    let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    name.rsplit_once('-')
        .filter(|it| is_version(it.1))
        .map_or(name, |it| it.0)
}

/// Makes the finding for a change that can break consumers. A new subslot makes Portage rebuild the consumers, so the
/// finding holds the release only if the subslot stays the same.
fn breaks(kind: FindingKind, old: &Inventory, new: &Inventory, text: String) -> Finding {
    match old.records.slot == new.records.slot {
        true => Finding::new(
            kind,
            true,
            format!("{text}, and the subslot stays the same"),
        ),
        false => Finding::new(kind, false, text),
    }
}

pub fn sonames(old: &Inventory, new: &Inventory) -> Vec<Finding> {
    let (before, after) = (by_soname(old), by_soname(new));
    let finding = |soname: &&str| {
        let text = match after
            .keys()
            .find(|it| stem(it) == stem(soname) && !before.contains_key(*it))
        {
            Some(successor) => format!("{soname} becomes {successor}"),
            None => format!("{soname} is gone"),
        };
        breaks(FindingKind::Soname, old, new, text)
    };
    let gone = before.keys().filter(|it| !after.contains_key(*it));
    gone.map(finding).collect()
}

/// Finds the symbols that a library no longer exports. C++ libraries export many symbols by accident, so a lost C++
/// symbol does not hold a release. The update test shows whether a consumer used that symbol.
pub fn symbols(old: &Inventory, new: &Inventory) -> Vec<Finding> {
    let libraries = by_soname(new);
    let mut findings = Vec::new();
    for (soname, before) in by_soname(old) {
        let Some(after) = libraries.get(soname) else {
            continue;
        };
        // The loader also finds a symbol that has moved to a library which this one needs.
        let needed = after
            .needed
            .iter()
            .filter_map(|it| libraries.get(it.as_str()));
        let searched = Vec::from_iter([after].into_iter().chain(needed));
        let gone = before.symbols.difference(&after.symbols);
        let gone = gone.filter(|symbol| !searched.iter().any(|it| it.exports(symbol)));
        let names = gone.filter_map(|symbol| symbol.split('@').next());
        let names = names.filter(|name| !OF_THE_LINKER.contains(name));
        let (mangled, plain): (Vec<_>, Vec<_>) = names.partition(|name| name.starts_with("_Z"));
        if !plain.is_empty() {
            let text = format!("{soname} no longer exports {}", exact_listing(plain));
            findings.push(breaks(FindingKind::Symbol, old, new, text));
        }
        if !mangled.is_empty() {
            let text = format!(
                "{soname} no longer exports {}",
                count(mangled.len(), "C++ symbol")
            );
            findings.push(Finding::new(FindingKind::Symbol, false, text));
        }
    }
    findings
}

pub fn unprovided(old: Option<&Inventory>, new: &Inventory) -> Vec<Finding> {
    let is_new = |soname: &&String| old.is_none_or(|it| !it.records.unprovided.contains(*soname));
    let finding = |soname| {
        let text = format!("it needs {soname}, which no run-time dependency provides");
        Finding::new(FindingKind::Library, true, text)
    };
    new.records
        .unprovided
        .iter()
        .filter(is_new)
        .map(finding)
        .collect()
}
