//! The text of a licence file, and the kinds of licence in it.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use spdx::detection::scan::Scanner;
use spdx::detection::{Store, TextData};

/// A text counts as a known licence if its similarity to that licence is at least this high.
const LIKENESS: f32 = 0.8;
/// Up to this many words around a known licence count as its copyright lines. More words count as additional terms.
const MAX_OTHER_WORDS: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Licence {
    pub text: String,
    /// Finding the kinds is slow, and is needed only when a text has changed.
    #[serde(skip)]
    kinds: OnceLock<BTreeSet<String>>,
}

impl Licence {
    /// The kind given to a text that is not a known licence, such as a vendor's own terms.
    pub const OTHER: &str = "a licence that SPDX does not list";

    /// Returns SPDX's names for the licences in the text.
    pub fn kinds(&self) -> &BTreeSet<String> {
        static KNOWN: LazyLock<Store> =
            LazyLock::new(|| Store::load_inline().expect("the crate's own data is valid"));
        self.kinds.get_or_init(|| {
            let scanner = Scanner::new(&KNOWN)
                .confidence_threshold(LIKENESS)
                .optimize(true);
            let found = scanner.scan(&TextData::new(&self.text));
            if found.containing.is_empty() {
                return [found.license.map_or(Self::OTHER, |it| it.name).to_owned()].into();
            }
            let is_known = |number: usize| {
                found
                    .containing
                    .iter()
                    .any(|it| (it.line_range.0..it.line_range.1).contains(&number))
            };
            let rest = self
                .text
                .split('\n')
                .enumerate()
                .filter(|it| !is_known(it.0));
            // A vendor's terms often quote the licences of the parts that it has taken from others.
            if rest.flat_map(|it| it.1.split_whitespace()).count() > MAX_OTHER_WORDS {
                return [Self::OTHER.to_owned()].into();
            }
            found
                .containing
                .iter()
                .map(|it| it.license.name.to_owned())
                .collect()
        })
    }
}

impl From<String> for Licence {
    fn from(text: String) -> Self {
        let kinds = OnceLock::new();
        Self { text, kinds }
    }
}
