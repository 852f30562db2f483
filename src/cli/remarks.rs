//! The remarks that `bump` and `outdated` print about a package.

use itertools::join;

use crate::bump::PassedOver;
use crate::results::visible;

/// The text names at most this many releases that were passed over for the same reason. The JSON lists all of them.
const MAX_NAMED: usize = 8;

pub fn nothing_new(passed_over: &[PassedOver]) -> &'static str {
    if passed_over.iter().any(|it| it.is_unsettled) {
        "nothing to take"
    } else {
        "up to date"
    }
}

pub fn not_followed(obstacle: &str) -> String {
    format!("not followed: {}", visible(obstacle))
}

/// Formats the releases that were passed over, and the notes. Each line begins with a line break.
pub fn lines(passed_over: &[PassedOver], notes: &[String]) -> String {
    let mut by_reason = indexmap::IndexMap::<_, Vec<_>>::new();
    for it in passed_over {
        by_reason.entry(&it.why).or_default().push(&it.label);
    }
    let passed_over = by_reason.iter().map(|(why, labels)| {
        let more = match labels.len().saturating_sub(MAX_NAMED) {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        format!(
            "\n  passed over {}{more}: {}",
            join(labels.iter().take(MAX_NAMED), ", "),
            visible(why)
        )
    });
    join(
        passed_over.chain(notes.iter().map(|note| format!("\n  note: {note}"))),
        "",
    )
}
