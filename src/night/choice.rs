//! Decides, for each of a night's candidates, whether it is published, is held, or waits for the next night.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;

use super::NightError;
use super::bench::Bench;
use super::candidate::{Arrival, Candidate};
use super::holds;
use super::intake::{Bumper, Intake};
use super::search::{Rejection, Search, Set};
use crate::bump::PassedOver;
use crate::gate::Objection;
use crate::gentoo::{Digest, PackageName};
use crate::lock::{Hold, HoldReason, Locks};
use crate::project::{ProjectError, Snapshot};
use crate::results::{CellResult, Findings, ReleaseId, Verdict, Waiting, visible};
use crate::text_type::count;

pub struct Choice {
    /// The project as the night leaves it.
    pub next: Snapshot,
    /// All packages that have a lock. Libraries come before their consumers.
    pub owners: Vec<PackageName>,
    pub waiting: Vec<Waiting>,
    /// The cells that show why candidates were left out.
    pub evidence: Vec<CellResult>,
    /// The findings that hold candidates.
    pub findings: Vec<Findings>,
    pub passed_over: Vec<PassedOver>,
    pub errors: BTreeMap<PackageName, ProjectError>,
    /// The candidates that pass the gate but are not in `next`, because a person must review them first.
    pub for_review: Vec<Candidate>,
    /// The packages whose new releases the night could not see, or could not decide on.
    pub undecided: BTreeSet<PackageName>,
}

impl Choice {
    /// Makes a choice that leads to `next`, and leaves nothing out.
    pub fn of(next: Snapshot, owners: Vec<PackageName>) -> Self {
        Self {
            next,
            owners,
            waiting: Vec::new(),
            evidence: Vec::new(),
            findings: Vec::new(),
            passed_over: Vec::new(),
            errors: BTreeMap::new(),
            for_review: Vec::new(),
            undecided: BTreeSet::new(),
        }
    }
}

/// Chooses among the candidates. If `reviews` is set, the project gains only the releases that people have committed.
pub fn choose(
    bench: &mut Bench<'_>,
    bumper: &dyn Bumper,
    head: &Snapshot,
    published: &Snapshot,
    night: &str,
    reviews: bool,
    say: &dyn Fn(String),
) -> Result<Choice, NightError> {
    let owners = bench.coverage.owners(&head.workspace.project);
    let feeds = bench.coverage.feeds(&head.workspace.project);
    say(format!("reading {}", count(feeds.len(), "feed")));
    let intake = Intake::new(head, published, &owners, &feeds, bumper)?;
    let mut search = Search::new(intake, bench, say);
    search.take_suspects_out()?;
    let (locks, mut next) = loop {
        search.put_back()?;
        let locks = locks_with_holds(&mut search, night)?;
        let next = search.snapshot_on(locks.clone(), &search.kept)?;

        // When a release is held, the older release that it had superseded becomes a candidate.
        let known = search.intake.candidates.len();
        let held = search.rejected.iter().filter(|(_, it)| !it.waits);
        let owners = held.map(|(place, _)| search.intake.candidates[*place].owner.clone());
        for owner in &BTreeSet::from_iter(owners) & &feeds {
            search.intake.read_feed(&owner, &next.locks()[&owner]);
        }
        if search.intake.candidates.len() == known {
            break (locks, next);
        }
    };
    let mut for_review = Vec::new();
    if reviews {
        (next, for_review) = set_aside_for_review(&mut search, locks, night)?;
    }

    let Search {
        intake, rejected, ..
    } = search;
    let mut waiting = Vec::new();
    let mut evidence = Vec::new();
    let mut findings = Vec::new();
    for (place, rejection) in &rejected {
        let candidate = &intake.candidates[*place];
        let release = candidate.name();
        findings.extend(own_findings(candidate, rejection, &next).cloned());
        let results = rejection.objections.iter().filter_map(Objection::result);
        for result in results
            .filter(|it| !it.shows_a_broken_machine() || evidence.is_empty())
            .collect::<Vec<_>>()
        {
            // A machine fault can stop any cell, even one that has nothing to do with this candidate.
            let all = rejected.keys().map(|it| &intake.candidates[*it]);
            let used = once(candidate)
                .chain(all)
                .find(|it| result.verdict == Verdict::Failed || is_used_by(it, result, &next));
            evidence.push(CellResult {
                candidate: used.map(Candidate::name),
                ..result.clone()
            });
        }
        if next.locks()[&candidate.owner]
            .hold(&release.version)
            .is_none()
            && rejection.waits
            || candidate.arrival == Arrival::Amendment
        {
            let why = explain(rejection);
            waiting.push(Waiting { release, why });
        }
    }
    let mut owners = Vec::from_iter(next.locks().keys().cloned());
    owners.sort_by_cached_key(|owner| Reverse(intake.relations.consumers_of(owner)));
    let doubted = rejected.iter().filter(|(_, it)| it.waits);
    let passed_over = intake.passed_over();
    // A release that needs a person hides the older releases, and those may be waiting on a review branch.
    let hidden = passed_over.iter().filter(|it| it.needs_a_person());
    let undecided = doubted
        .map(|(place, _)| &intake.candidates[*place].owner)
        .chain(intake.errors.keys())
        .chain(hidden.map(|it| &it.package))
        .chain(owners.iter().filter(|it| !feeds.contains(*it)));
    Ok(Choice {
        undecided: undecided.cloned().collect(),
        for_review,
        passed_over,
        errors: intake.errors,
        next,
        owners,
        waiting,
        evidence,
        findings,
    })
}

/// Splits the kept candidates. Returns the project with only those that people have committed, and a list of the rest.
fn set_aside_for_review(
    search: &mut Search<'_, '_>,
    mut locks: Locks,
    night: &str,
) -> Result<(Snapshot, Vec<Candidate>), NightError> {
    let committed = search.sound_commits()?;
    let aside = Vec::from_iter(search.members(&(&search.kept - &committed)).cloned());
    // The feed may not offer these releases again, and a held release records the findings that a person has accepted.
    // So the lock keeps them as holds. Such a hold names no cell, so every night tests the release again.
    let is_only_in_the_lock =
        |it: &&Candidate| matches!(it.arrival, Arrival::Hold | Arrival::Commit);
    for Candidate { owner, release, .. } in aside.iter().filter(is_only_in_the_lock) {
        let lock = locks.entry(owner.clone()).or_default();
        let old = lock.hold(&release.version);
        lock.insert_hold(Hold {
            reason: old.map_or(HoldReason::BreaksConsumer, |old| old.reason),
            why: "it has passed, and a person has yet to review it".to_owned(),
            since: old.map_or(night, |old| &old.since).to_owned(),
            inputs: Digest::sha256(""),
            failed: None,
            findings: BTreeSet::new(),
            release: release.clone(),
        });
    }
    Ok((search.snapshot_on(locks, &committed)?, aside))
}

/// Returns the locks without the kept candidates, and with a hold for each candidate that the gate has refused.
fn locks_with_holds(search: &mut Search<'_, '_>, night: &str) -> Result<Locks, NightError> {
    let mut locks = search.intake.base.locks().clone();
    for place in Vec::from_iter(search.rejected.keys().copied()) {
        let passing = search.snapshot(&search.kept.clone())?;
        let with_it = search.snapshot(&(&search.kept | &Set::from([place])))?;
        let (candidate, rejection) = (&search.intake.candidates[place], &search.rejected[&place]);
        let release = candidate.release.clone();
        let lock = locks.entry(candidate.owner.clone()).or_default();
        match candidate.arrival {
            // A person's commit is not taken back just because the gate could not decide.
            Arrival::Commit if rejection.waits => lock.insert(release),
            _ if rejection.waits => {}
            // The release itself is already published, and stays published.
            Arrival::Amendment => {}
            Arrival::Feed | Arrival::Hold | Arrival::Commit => {
                let objection = &rejection.objections[0];
                let old = lock.hold(&release.version);
                let hold = Hold {
                    reason: holds::reason(candidate, objection, &search.intake.base),
                    why: visible(&explain(rejection)).into_owned(),
                    since: old.map_or(night, |old| &old.since).to_owned(),
                    inputs: holds::inputs(&passing, &with_it),
                    failed: holds::failed_cell(objection, search.bench),
                    findings: own_findings(candidate, rejection, &with_it)
                        .flat_map(Findings::holding)
                        .cloned()
                        .collect(),
                    release,
                };
                // An error's text can change from run to run, and that alone is not worth a commit.
                let grounds = |it: &Hold| {
                    (
                        it.reason,
                        it.inputs.clone(),
                        it.failed.clone(),
                        it.findings.clone(),
                    )
                };
                if old.map(grounds) != Some(grounds(&hold)) {
                    lock.insert_hold(hold);
                }
            }
        }
    }
    Ok(locks)
}

/// Returns the findings about the candidate. Several packages may share its lock, and each has findings of its own.
fn own_findings<'a>(
    candidate: &'a Candidate,
    rejection: &'a Rejection,
    snapshot: &'a Snapshot,
) -> impl Iterator<Item = &'a Findings> {
    let all = rejection.objections.iter().filter_map(Objection::findings);
    all.filter(|it| is_the_same(candidate, &it.release, snapshot))
}

fn is_used_by(candidate: &Candidate, result: &CellResult, snapshot: &Snapshot) -> bool {
    ReleaseId::all_in(&result.cell).any(|it| is_the_same(candidate, &it, snapshot))
}

fn is_the_same(candidate: &Candidate, release: &ReleaseId, snapshot: &Snapshot) -> bool {
    *snapshot.workspace.project.owner_of(&release.package) == candidate.owner
        && release.version == candidate.release.version
}

fn explain(Rejection { objections, waits }: &Rejection) -> String {
    let mut why = objections[0].to_string();
    if let more @ 1.. = objections
        .iter()
        .skip(1)
        .filter(|it| it.is_regression() && it.findings().is_none())
        .count()
    {
        why += &format!(" (and {})", count(more, "more cell"));
    }
    if *waits && objections[0].is_regression() {
        why += "; the release may work together with other new releases, which could not be tested";
    }
    why
}
