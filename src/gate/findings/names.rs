//! Lists of names in the text of a finding.

use itertools::join;

use crate::gentoo::Digest;
use crate::results::listing;

/// A person accepts a finding by its text, so a list that is cut short gets a digest of all its names.
pub fn exact_listing(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names = Vec::from_iter(names);
    let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
    let text = listing(&names);
    match names.last().is_some_and(|last| !text.ends_with(last)) {
        true => format!("{text} (list {:.6})", Digest::sha256(join(names, " "))),
        false => text,
    }
}
