//! Formats a list of names for the text of a finding.

use itertools::join;

use crate::gentoo::Digest;
use crate::results::listing;

/// Lists the names, and adds a digest of all of them if the list is cut short. A person accepts a finding by its text,
/// so two different lists must not have the same text.
pub fn exact_listing(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names = Vec::from_iter(names);
    let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
    let text = listing(&names);
    match names.last().is_some_and(|last| !text.ends_with(last)) {
        true => format!("{text} (list {:.6})", Digest::sha256(join(names, " "))),
        false => text,
    }
}
