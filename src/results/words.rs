//! Turns outcomes, verdicts and lists into text for people.

use std::collections::BTreeMap;
use std::fmt;

use itertools::join;
use serde::Serialize;

const MAX_NAMED: usize = 4;

/// Writes the name that the value has in JSON, with spaces in place of dashes.
pub fn in_words(value: &impl Serialize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let json = serde_json::to_string(value).map_err(|_| fmt::Error)?;
    f.pad(&json.trim_matches('"').replace('-', " "))
}

/// Counts the items of each kind, and returns a text such as `15 passed, 3 skipped by rule`.
pub fn tally<T: Ord, W: fmt::Display>(
    items: impl Iterator<Item = T>,
    words: impl Fn(T) -> W,
    none: &str,
) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    if counts.is_empty() {
        return none.to_owned();
    }
    let parts = counts
        .into_iter()
        .map(|(item, count)| format!("{count} {}", words(item)));
    join(parts, ", ")
}

/// Returns a text such as `a, b and c`. A long list is cut short.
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

/// Replaces control characters with symbols, so that a test's output stays plain text in XML and in terminals.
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
            assert_eq!(tally(items.chars(), |it| it, "none"), words);
        }
    }
}
