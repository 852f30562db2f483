//! The variables of an ebuild whose values are known without running bash.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::text::expand;
use crate::gentoo::{PackageName, Version};

pub struct Variables(pub HashMap<String, String>);

impl Variables {
    /// Starts with the variables that Portage sets.
    pub fn new(package: &PackageName, version: &Version) -> Self {
        let name = package.name();
        let upstream = version.with_revision(0);
        let given = [
            ("CATEGORY", package.category().to_owned()),
            ("PN", name.to_owned()),
            ("PV", upstream.to_string()),
            ("PVR", version.to_string()),
            ("P", format!("{name}-{upstream}")),
            ("PF", format!("{name}-{version}")),
        ];
        Self(given.map(|(name, value)| (name.to_owned(), value)).into())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Replaces the variables in `text` with their values. An unknown variable stays in the text, and so does a
    /// variable with an edit that `edited` cannot apply.
    pub fn expand(&self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\$(?:\{(\w+)([%#/][\w%#/.+-]*)?\}|(\w+))").expect("a valid pattern")
        });
        if !text.contains('$') {
            return text.to_owned();
        }
        let known = VARIABLE.replace_all(text, |found: &Captures<'_>| {
            let name = found.get(1).or(found.get(3)).map_or("", |it| it.as_str());
            let edit = found.get(2).map_or("", |it| it.as_str());
            let value = self
                .0
                .get(name)
                .filter(|it| edit.is_empty() || !it.contains('$'));
            value.map_or_else(|| format!("${{{name}{edit}}}"), |it| edited(it, edit))
        });
        expand(&known, self.get("PN"), self.get("PV"))
    }
}

/// Applies an edit such as the `%-tools` of `${PN%-tools}`. The edit must have plain text, and no pattern.
fn edited(value: &str, edit: &str) -> String {
    let text = edit.trim_start_matches(['%', '#', '/']);
    let (old, new) = text.split_once('/').unwrap_or((text, ""));
    match &edit[..edit.len() - text.len()] {
        "%" | "%%" => value.strip_suffix(text).unwrap_or(value).to_owned(),
        "#" | "##" => value.strip_prefix(text).unwrap_or(value).to_owned(),
        "/" => value.replacen(old, new, 1),
        "//" => value.replace(old, new),
        "/%" => value
            .strip_suffix(old)
            .map_or(value.to_owned(), |it| format!("{it}{new}")),
        "/#" => value
            .strip_prefix(old)
            .map_or(value.to_owned(), |it| format!("{new}{it}")),
        _ => value.to_owned(),
    }
}
