//! The results of test runs, what changed between nights, and the formats that show them.

mod cause;
mod changes;
mod fact;
mod failure;
mod grouping;
mod headline;
mod history;
mod junit;
mod machine_faults;
mod markdown;
mod model;
mod night;
mod page;
mod seen;
mod store;
mod suggestions;
mod suite;
mod words;

pub use cause::Cause;
pub use changes::{Changes, Section};
pub use fact::ReleaseId;
pub use failure::{Blame, Failure, Phase};
pub use markdown::markdown;
pub use model::{CellResult, Provenance, Run, Verdict};
pub use night::{Held, List, Night, NotTaken, Trouble, TroubleKind, Waiting};
pub use page::{Neighbours, NightSummary, write_index};
pub use store::{LoadError, RESULTS};
pub use suite::{Attempt, Outcome, Round, Suite, Test};
pub use words::day;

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
