//! Outcomes and verdicts as people read them.

use std::collections::BTreeMap;
use std::fmt;

use itertools::join;
use serde::Serialize;

const MAX_NAMED: usize = 4;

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

/// Such as `a, b and c`. A long list is cut.
pub fn listing(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if names.len() > MAX_NAMED {
        let rest = names.split_off(MAX_NAMED - 1);
        names.push(format!("{} more", rest.len()));
    }
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// Text from a test with its control characters shown as symbols, so that it stays text in XML and terminals.
pub fn visible(text: &str) -> std::borrow::Cow<'_, str> {
    let hidden = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(hidden) {
        return text.into();
    }
    let symbol = |c: char| {
        char::from_u32(0x2400 + c as u32)
            .filter(|_| c < ' ')
            .unwrap_or(char::REPLACEMENT_CHARACTER)
    };
    text.chars()
        .map(|c| if hidden(c) { symbol(c) } else { c })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_as_a_sentence_and_is_cut_only_to_save_two_or_more() {
        for (items, words) in [
            ("", ""),
            ("a", "a"),
            ("ab", "a and b"),
            ("abcd", "a, b, c and d"),
            ("abcde", "a, b, c and 2 more"),
        ] {
            assert_eq!(listing(items.chars()), words);
        }
    }

    #[test]
    fn a_tally_counts_each_kind_in_order() {
        for (items, words) in [("", "none"), ("bab", "1 a, 2 b")] {
            assert_eq!(tally(items.chars(), "none"), words);
        }
    }
}
