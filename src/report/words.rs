//! Outcomes and verdicts as people read them.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::text_type::join;

/// Its name in JSON, with spaces for dashes.
pub fn in_words(value: &impl Serialize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let json = serde_json::to_string(value).map_err(|_| fmt::Error)?;
    f.pad(&json.trim_matches('"').replace('-', " "))
}

/// Such as `15 passed, 3 skipped by rule`.
pub fn tally<T: Ord + fmt::Display>(items: impl Iterator<Item = T>, none: &str) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    if counts.is_empty() {
        return none.to_owned();
    }
    let parts = counts.iter().map(|(item, count)| format!("{count} {item}"));
    join(parts, ", ")
}
