//! The results of test runs, what changed between nights, and the formats that show them.

mod changes;
mod failure;
mod headline;
mod html;
mod junit;
mod markdown;
mod model;
mod store;
mod suggestions;
mod suite;
mod words;

pub use changes::Changes;
pub use failure::{Blame, Failure, Phase};
pub use markdown::markdown;
pub use model::{CellResult, Provenance, Run, Verdict};
pub use store::{LoadError, RESULTS};
pub use suite::{Attempt, Outcome, Round, Suite, Test};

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
