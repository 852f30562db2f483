//! The things that a night has to report and the night before did not.

use itertools::Itertools;

use crate::results::{
    Branch, Cause, CellResult, Night, ReleaseId, Run, Trouble, TroubleKind, Verdict, listing,
};
use crate::text_type::count;

/// Returns a line for each thing that is new. `run` must already have been compared with the `baseline`.
/// `earlier` gives the nights before this one, and is read only as far as necessary.
pub fn news(
    run: &Run,
    night: &Night,
    held_again: &[ReleaseId],
    baseline: Option<&Run>,
    earlier: impl Iterator<Item = Night>,
) -> Vec<String> {
    let nothing = Night::default();
    let before = baseline
        .and_then(|it| it.night.as_ref())
        .unwrap_or(&nothing);
    let mut lines = releases(night, held_again, before, baseline.is_some());
    lines.extend(passed_over(night, earlier));
    let troubles = gained(&night.troubles, &before.troubles, identity);
    lines.extend(troubles.map(|it| format!("Problem: {}", it.first_line())));
    lines.extend(failures(run, baseline));
    lines
}

fn releases(
    night: &Night,
    held_again: &[ReleaseId],
    before: &Night,
    has_baseline: bool,
) -> Vec<String> {
    let mut lines = Vec::new();
    if !night.published.is_empty() {
        lines.push(format!("Published: {}", listing(&night.published)));
    }
    let is_tonights = |it: &&Branch| it.since.as_ref() == Some(&night.name);
    let branches = night.review.iter().filter(is_tonights);
    lines.extend(branches.map(|it| format!("To review: {}", it.name)));
    let unpushed = gained(&night.unpushed, &before.unpushed, String::clone);
    lines.extend(unpushed.map(|it| format!("Not pushed: {it}")));
    // The lock says when a hold began. Last night's list cannot, because it is out of date if the locks were unreadable.
    for held in &night.held {
        let has_other_reason = before
            .held
            .iter()
            .any(|it| it.release == held.release && it.reason != held.reason);
        if held.since == night.name || has_other_reason || !has_baseline {
            lines.push(format!("Held: {}", held.release));
        } else if held_again.contains(&held.release) {
            lines.push(format!("Held again: {}", held.release));
        }
    }
    let waiting = gained(&night.waiting, &before.waiting, |it| it.release.clone());
    lines.extend(waiting.map(|it| format!("Waits for the next night: {}", it.release)));
    lines
}

/// Lists the releases that no earlier night passed over. Last night alone is not enough, because that night may not
/// have read the feed.
fn passed_over(night: &Night, mut earlier: impl Iterator<Item = Night>) -> Vec<String> {
    let lines = |night: &Night| {
        let all = night.passed_over.iter();
        Vec::from_iter(all.map(|it| format!("Passed over: {} {}", it.package, it.label)))
    };
    let mut new = lines(night);
    while !new.is_empty()
        && let Some(known) = earlier.next().as_ref().map(lines)
    {
        new.retain(|line| !known.contains(line));
    }
    new
}

fn failures(run: &Run, baseline: Option<&Run>) -> Vec<String> {
    let unrun = |run: &Run| {
        let place = |it: &CellResult| match it.cell.gpu {
            Some(sm) => format!("Could not be tested: cells for {sm}"),
            None => "Could not be tested: cells that need no GPU".to_owned(),
        };
        let cells = run
            .cells
            .iter()
            .filter(|it| it.verdict == Verdict::Environment);
        Vec::from_iter(cells.map(place).unique())
    };
    let known = baseline.map(unrun).unwrap_or_default();
    let mut lines = Vec::from_iter(gained(&unrun(run), &known, String::clone).cloned());

    // A candidate that is held or waits is news already, so its failures are not reported a second time.
    let is_of_the_overlay =
        |it: &Cause| it.cells.iter().any(|at| run.cells[*at].candidate.is_none());
    let is_new = |it: &&Cause| {
        it.verdict == Verdict::Failed && run.began_with(&it.since) && is_of_the_overlay(it)
    };
    let causes = run.causes.iter().filter(is_new);
    lines.extend(causes.map(|it| format!("Failing: {}", it.title)));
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

/// Returns what makes two problems the same. A message from a machine or a server may contain a time or an address,
/// so only the subject of such a message counts.
fn identity(trouble: &Trouble) -> (TroubleKind, String) {
    let text = match trouble.first_line().split_once(": ") {
        Some((subject, _)) if trouble.kind == TroubleKind::Environment => subject,
        _ => &trouble.message,
    };
    (trouble.kind, text.to_owned())
}
