//! The top of the page: the causes, the holds, and the changes since the baseline.

use serde::Serialize;

use super::links::{Links, RunLink};
use crate::results::{Cause, Change, Held, Section};

#[derive(Serialize)]
pub struct CauseView<'a> {
    cause: &'a Cause,
    affected: String,
    alternatives: Option<String>,
    since: RunLink,
    logs: &'a [String],
    /// The index of the hold, if the cause is a held release.
    hold: Option<usize>,
}

#[derive(Serialize)]
pub struct HoldView<'a> {
    held: &'a Held,
    since: RunLink,
    /// The night on which the release last failed.
    failed_on: Option<RunLink>,
    /// The address of the failed cell, if the page of that night still exists.
    cell: Option<String>,
    /// The index of the findings that hold the release.
    findings: Option<usize>,
    next_step: String,
}

#[derive(Serialize)]
pub struct ChangeList<'a> {
    title: &'static str,
    changes: Vec<(&'a Change, Option<RunLink>)>,
}

pub fn causes<'a>(links: &Links<'a>) -> Vec<CauseView<'a>> {
    let run = links.run;
    let view = |cause: &'a Cause| {
        let first = &run.cells[cause.cells[0]];
        let mut holds = run.night.iter().flat_map(|night| &night.held);
        CauseView {
            cause,
            affected: cause.affected(),
            alternatives: cause.alternatives(),
            since: links.to(&cause.since),
            logs: &first.logs,
            hold: holds.position(|it| first.candidate.as_ref() == Some(&it.release)),
        }
    };
    run.causes.iter().map(view).collect()
}

pub fn holds<'a>(links: &Links<'a>) -> Vec<HoldView<'a>> {
    let run = links.run;
    let view = |held: &'a Held| {
        let failure = held.failure.as_ref();
        let cell = failure.and_then(|failure| {
            let is_tonight = run.start().night.as_ref() == Some(&failure.night);
            let page = if is_tonight {
                String::new()
            } else {
                links.to_night(&failure.night).href?
            };
            Some(format!("{page}#cell-{}", failure.index))
        });
        HoldView {
            held,
            since: links.to_night(&held.since),
            failed_on: failure.map(|it| links.to_night(&it.night)),
            cell,
            findings: run
                .findings
                .iter()
                .position(|it| it.release == held.release),
            next_step: held.next_step(),
        }
    };
    run.night
        .iter()
        .flat_map(|night| &night.held)
        .map(view)
        .collect()
}

pub fn changes<'a>(links: &Links<'a>) -> Vec<ChangeList<'a>> {
    let dated = |change: &'a Change| (change, change.since.as_ref().map(|it| links.to(it)));
    let list = |Section { title, changes }: Section<'a>| ChangeList {
        title,
        changes: changes.iter().map(dated).collect(),
    };
    links.run.changes.sections().into_iter().map(list).collect()
}

/// Returns, for each branch that waits for review, the night that made the branch.
pub fn branch_dates(links: &Links<'_>) -> Vec<Option<RunLink>> {
    let branches = links.run.night.iter().flat_map(|night| &night.review);
    branches
        .map(|it| Some(links.to_night(it.since.as_ref()?)))
        .collect()
}
