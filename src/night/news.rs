//! What a night has to tell that the night before did not.

use crate::results::{Cause, Night, Run, Trouble, listing};
use crate::text_type::count;

/// Returns a line for each thing that is new. `run` has been compared with the `baseline` already.
pub fn news(run: &Run, night: &Night, baseline: Option<&Run>) -> Vec<String> {
    let nothing = Night::default();
    let before = baseline
        .and_then(|it| it.night.as_ref())
        .unwrap_or(&nothing);
    let mut lines = Vec::new();
    if before.untold {
        lines.extend(before.news.iter().cloned());
    }
    if !night.published.is_empty() {
        lines.push(format!("Published: {}", listing(&night.published)));
    }

    let unpushed = gained(&night.unpushed, &before.unpushed, String::clone);
    lines.extend(unpushed.map(|it| format!("Not pushed: {it}")));
    let held = gained(&night.held, &before.held, |it| {
        (it.release.clone(), it.reason)
    });
    lines.extend(held.map(|it| format!("Held: {}", it.release)));
    let waiting = gained(&night.waiting, &before.waiting, |it| it.release.clone());
    lines.extend(waiting.map(|it| format!("Waiting: {}", it.release)));
    let passed_over = gained(&night.passed_over, &before.passed_over, |it| {
        (it.package.clone(), it.label.clone())
    });
    lines.extend(passed_over.map(|it| format!("Passed over: {} {}", it.package, it.label)));
    let troubles = gained(&night.troubles, &before.troubles, |it| {
        (it.kind, subject(it))
    });
    lines.extend(troubles.map(|it| format!("Trouble: {}", it.first_line())));

    // The failures of a release that is held or waits were told with that release.
    let is_of_the_overlay =
        |it: &&Cause| it.cells.iter().any(|at| run.cells[*at].candidate.is_none());
    // A cause can be older than the baseline, whose budget may not have reached its cells.
    let known = baseline.map_or(&[][..], |it| &it.causes);
    let causes =
        gained(&run.causes, known, |it| it.title.clone()).filter(|it| it.since == run.started);
    lines.extend(
        causes
            .filter(is_of_the_overlay)
            .map(|it| format!("Failing: {}", it.title)),
    );
    for (changes, noun) in [
        (&run.changes.new_failures, "new failure"),
        (&run.changes.fixed, "fixed failure"),
    ] {
        lines.extend((!changes.is_empty()).then(|| count(changes.len(), noun)));
    }
    lines
}

fn gained<'a, T, K: PartialEq>(
    now: &'a [T],
    before: &[T],
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = &'a T> {
    let known = Vec::from_iter(before.iter().map(&key));
    now.iter().filter(move |it| !known.contains(&key(it)))
}

/// The rest of a trouble's message may have a time or an address in it, and so differ from night to night.
fn subject(trouble: &Trouble) -> String {
    let line = trouble.first_line();
    line.split_once(": ").map_or(line, |it| it.0).to_owned()
}
