//! Merges one spec into another, for `extends` and `overrides`.

use super::{Node, Value, same_key};

/// The keys of maps in which the spec's author chooses the names, and may leave out a name's value.
const DECLARING: [&str; 4] = ["use", "catch2", "gtest", "pytest"];
/// The keys of maps in which the spec's author chooses the names, and must give each name a value.
const SETTING: [&str; 5] = ["options", "variables", "env", "optional", "commands"];

/// The kind of keys that a map has: words of the spec language, or names that the spec's author chose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    Language,
    Declaring,
    Setting,
}

impl Keys {
    fn are_same(self, a: &str, b: &str) -> bool {
        match self {
            Self::Language => same_key(a, b),
            Self::Declaring | Self::Setting => a == b,
        }
    }

    fn below(self, key: &str) -> Self {
        let is_among = |names: &[&str]| names.iter().any(|name| same_key(name, key));
        match self {
            Self::Language if is_among(&DECLARING) => Self::Declaring,
            Self::Language if is_among(&SETTING) => Self::Setting,
            Self::Setting if key.ends_with('?') => Self::Setting,
            _ => Self::Language,
        }
    }
}

impl Node {
    /// Merges `patch` into this node. Maps are merged key by key, `null` removes a key, and any other value replaces
    /// the old value.
    pub fn merge(&mut self, patch: &Self) {
        self.merge_keys(patch, Keys::Language);
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Value::Map(entries) = &mut self.value else {
            return None;
        };
        let index = entries
            .iter()
            .position(|(name, _)| same_key(name.text(), key))?;
        Some(entries.remove(index).1)
    }

    fn merge_keys(&mut self, patch: &Self, keys: Keys) {
        let (Value::Map(entries), Value::Map(changes)) = (&mut self.value, &patch.value) else {
            *self = patch.clone();
            return;
        };
        for (key, change) in changes {
            let is_same = |(name, _): &(Self, Self)| keys.are_same(name.text(), key.text());
            let Some(index) = entries.iter().position(is_same) else {
                entries.push((key.clone(), change.clone()));
                continue;
            };
            if !matches!(change.value, Value::Null) {
                entries[index].1.merge_keys(change, keys.below(key.text()));
            } else if keys != Keys::Declaring || change.is_spelt_null() {
                entries.remove(index);
            }
        }
    }

    /// Checks whether the file really says `null` or `~`. YAML also reads a value that is left out as null.
    fn is_spelt_null(&self) -> bool {
        let written = self.source.text.get(self.span.clone()).unwrap_or_default();
        written == "~" || written.eq_ignore_ascii_case("null")
    }
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;
    use crate::spec::{Source, yaml};

    fn parse(text: &str) -> Node {
        yaml::parse(Source {
            path: "spec".to_owned(),
            text: text.to_owned(),
        })
        .unwrap()
    }

    fn in_one_line(node: &Node) -> String {
        match &node.value {
            Value::Null => "~".to_owned(),
            Value::Text(text) => text.clone(),
            Value::List(items) => format!("[{}]", join(items.iter().map(in_one_line), ", ")),
            Value::Map(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", key.text(), in_one_line(value)));
                format!("{{{}}}", join(entries, ", "))
            }
        }
    }

    #[test]
    fn maps_merge_null_removes_and_all_else_replaces() {
        for (base, patch, merged) in [
            (
                "{a: {b: 1, c: 2}}",
                "{a: {c: 3, d: 4}}",
                "{a: {b: 1, c: 3, d: 4}}",
            ),
            ("{a: [1, 2]}", "{a: [3]}", "{a: [3]}"),
            ("{a: {b: 1}}", "{a: text}", "{a: text}"),
            ("{a: 1, b: 2}", "{a: null}", "{b: 2}"),
            ("{slot: 1}", "{SLOT: 2}", "{slot: 2}"),
            (
                "{env: {Path: 1}}",
                "{env: {PATH: 2}}",
                "{env: {Path: 1, PATH: 2}}",
            ),
            (
                "{use: {doc: Manuals}}",
                "use:\n  doc:\n",
                "{use: {doc: Manuals}}",
            ),
            ("{use: {doc: Manuals}}", "{use: {doc: ~}}", "{use: {}}"),
        ] {
            let mut node = parse(base);
            node.merge(&parse(patch));
            assert_eq!(in_one_line(&node), merged, "{patch} over {base}");
        }
    }
}
