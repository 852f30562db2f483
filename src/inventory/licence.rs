//! The text of a licence file, and the kinds of licence in it.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use spdx::detection::scan::Scanner;
use spdx::detection::{Store, TextData};

/// A text that is at least this much like a known licence is taken to be that licence.
const LIKENESS: f32 = 0.8;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Licence {
    pub text: String,
    /// Finding the kinds is slow, and is needed only when a text has changed.
    #[serde(skip)]
    kinds: OnceLock<BTreeSet<String>>,
}

impl Licence {
    /// The kind of a text that is no known licence, such as a vendor's own.
    pub const OTHER: &str = "a licence that SPDX does not list";

    /// Returns SPDX's names for the licences in the text.
    pub fn kinds(&self) -> &BTreeSet<String> {
        static KNOWN: LazyLock<Store> =
            LazyLock::new(|| Store::load_inline().expect("the crate's own data is whole"));
        self.kinds.get_or_init(|| {
            let scanner = Scanner::new(&KNOWN).confidence_threshold(LIKENESS);
            let found = scanner.scan(&TextData::new(&self.text));
            let name = found.license.map_or(Self::OTHER, |it| it.name);
            BTreeSet::from([name.to_owned()])
        })
    }
}

impl From<String> for Licence {
    fn from(text: String) -> Self {
        let kinds = OnceLock::new();
        Self { text, kinds }
    }
}
