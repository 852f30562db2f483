//! The eclasses that a script needs. A project's own templates, eclasses and ebuilds can inherit any, so no spec says.

use std::collections::BTreeMap;

/// The eclasses that `scripts` inherit, directly or not, among those that `eclass` knows.
pub fn inherited<'a, 'b>(
    scripts: impl IntoIterator<Item = &'a [u8]>,
    eclass: impl Fn(&str) -> Option<&'b [u8]>,
) -> BTreeMap<String, &'b [u8]> {
    fn names(script: &[u8]) -> impl Iterator<Item = &str> {
        let lines = str::from_utf8(script).unwrap_or_default().lines();
        lines
            .filter_map(|line| line.strip_prefix("inherit "))
            .flat_map(str::split_whitespace)
    }

    let mut pending: Vec<_> = scripts
        .into_iter()
        .flat_map(names)
        .map(str::to_owned)
        .collect();
    let mut found = BTreeMap::new();
    while let Some(name) = pending.pop() {
        if let Some(text) = eclass(&name).filter(|_| !found.contains_key(&name)) {
            pending.extend(names(text).map(str::to_owned));
            found.insert(name, text);
        }
    }
    found
}
