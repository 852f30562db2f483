//! Finds the eclasses that a script inherits. The spec cannot tell, because a project's own templates, eclasses and
//! ebuilds can inherit any eclass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

/// Returns the eclasses that `scripts` inherit, directly or indirectly. Only eclasses that `eclass` can find count.
///
/// No bash runs, so the result has every eclass that any branch may inherit. An extra eclass only costs an unneeded
/// test, but a missing eclass would let a change be published without a passing result.
pub fn inherited<'a, 'b>(
    scripts: impl IntoIterator<Item = &'a [u8]>,
    eclass: impl Fn(&str) -> Option<&'b [u8]>,
) -> BTreeMap<String, &'b [u8]> {
    let mut scripts = Vec::from_iter(scripts.into_iter().map(code));
    let mut found = BTreeMap::new();
    let mut next = 0;
    while let Some(script) = scripts.get(next) {
        for name in names(script, &scripts) {
            if let Some(text) = eclass(&name).filter(|_| !found.contains_key(&name)) {
                scripts.push(code(text));
                found.insert(name, text);
            }
        }
        next += 1;
    }
    found
}

/// Returns the script without its comment lines, and with continued lines joined.
fn code(script: &[u8]) -> String {
    let text = String::from_utf8_lossy(script);
    let lines = text.lines().filter(|it| !it.trim_start().starts_with('#'));
    itertools::join(lines, "\n").replace("\\\n", "")
}

/// Lists the names that `script` may pass to `inherit`. If bash works a name out, any word in `scripts` may be part of
/// that name.
fn names(script: &str, scripts: &[String]) -> BTreeSet<String> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^|[^a-zA-Z0-9_-])inherit[ \t]([^;&|\n]*)").expect("a valid pattern")
    });
    let mut names = BTreeSet::new();
    for call in CALL.captures_iter(script) {
        let arguments = call[1].split_whitespace();
        for argument in arguments.take_while(|word| !word.starts_with('#')) {
            let Some((before, rest)) = argument.split_once(['$', '{', '`']) else {
                names.extend(words(argument).map(str::to_owned));
                continue;
            };
            let after = rest.rsplit_once('}').map_or("", |(_, after)| after);
            let [before, after] = [before, after].map(|part| String::from_iter(words(part)));
            let all = scripts.iter().flat_map(|script| words(script));
            // In `${NAME:-word}`, the dash is not part of the word.
            let all = all.map(|word| word.trim_start_matches('-'));
            names.extend(all.chain([""]).map(|word| format!("{before}{word}{after}")));
        }
    }
    names
}

/// Splits the text at every character that the name of an eclass cannot have.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_.-".contains(it));
    parts.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eclass_is_found_wherever_bash_would_inherit_it() {
        let eclass = |name: &str| match name {
            "a" | "b" | "x-one" | "x-two" => Some(b"".as_slice()),
            "outer" => Some(b"if true; then\n\tinherit a\nfi".as_slice()),
            "chooser" => Some(b"inherit ${CHOICE}".as_slice()),
            _ => None,
        };
        let cases: [(&[u8], &str); 15] = [
            (b"inherit a unknown b", "a b"),
            (b"if [[ ${PV} == 9999 ]]; then\n\tinherit a\nfi", "a"),
            (b"if true; then inherit a; else inherit b; fi", "a b"),
            (b"[[ ${PV#1} ]] && inherit a || echo b", "a"),
            (b"case ${PV} in 1) inherit a;; esac", "a"),
            (b"inherit a \\\n\tb", "a b"),
            (b"inherit\t\"a\" 'b'", "a b"),
            (b"# Andr\xe9\ninherit a", "a"),
            (b"# This ends in \\\ninherit a", "a"),
            (b"inherit outer", "a outer"),
            (b"MORE=b\ninherit a ${MORE}", "a b"),
            (b"CHOICE=b\ninherit chooser", "b chooser"),
            (b"inherit x-{one,two}", "x-one x-two"),
            (b"# inherit a\ninherit b # not a", "b"),
            (b"disinherit a\ninherit_all b", ""),
        ];
        for (script, expected) in cases {
            let found = itertools::join(inherited([script], eclass).keys(), " ");
            assert_eq!(found, expected, "{}", script.escape_ascii());
        }
    }
}
