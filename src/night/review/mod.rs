//! Offers the releases that pass the gate on branches, for a person to read and merge.
//!
//! `groups.rs` decides which releases share a branch, `draft.rs` makes the commits, and `branches.rs` compares those
//! commits with the existing branches. The branches themselves are the only record. Each night makes new drafts, and
//! moves a branch only if its draft differs.

mod branches;
mod draft;
mod groups;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use self::branches::for_the_report;
use self::draft::Draft;
use super::NightError;
use super::bench::Bench;
use super::choice::Choice;
use super::intake::{Feeds, Intake};
use super::search::{Search, Set};
use super::tonight::Tonight;
use crate::git::{Repo, ReviewBranch};
use crate::overlay::State;
use crate::project::Snapshot;

pub struct Review<'a> {
    pub state: &'a State,
    pub remote: Option<&'a str>,
    pub feeds: &'a Feeds<'a>,
    pub say: &'a dyn Fn(String),
    pub repo: &'a Repo,
    /// The project as it is in HEAD. Every branch starts from HEAD.
    pub main: &'a Snapshot,
    pub trailers: &'a [String],
}

impl Review<'_> {
    /// Gives a branch to each group of the releases for review, and removes the branches that are no longer wanted.
    pub fn offer(
        &self,
        choice: &Choice,
        bench: &mut Bench<'_>,
        tonight: &mut Tonight<'_>,
    ) -> Result<(), NightError> {
        let remote = self.remote;
        let branches = self.repo.review_branches(remote)?;
        let (known_runs, optional) = (bench.runs().count(), bench.optional.clone());
        let drafts = self.drafts(choice, &branches, bench, tonight);
        bench.optional = optional;
        let drafts = drafts?;
        // The report must have every result that the gate will ask for after a branch is merged.
        if let Some(run) = &mut tonight.run {
            let new_runs = bench.runs().skip(known_runs);
            run.controls.extend(new_runs.map(|it| it.1.clone()));
            run.findings
                .extend(drafts.iter().flat_map(|it| it.findings.clone()));
        }

        let mut undecided = choice.undecided.clone();
        undecided.extend(choice.for_review.iter().map(|it| it.owner.clone()));
        let moves = self.moves(&drafts, &branches, &undecided);
        if let Err(error) = self.repo.move_branches(remote, &moves) {
            tonight.note_trouble("moving the branches for review", error.into());
        }
        let branches = self.repo.review_branches(remote)?;
        tonight.branches = branches
            .iter()
            .filter_map(|it| for_the_report(it, &drafts))
            .collect();
        Ok(())
    }

    /// Makes the drafts. Each draft passes the gate alone, and all drafts can be merged one after another without a
    /// conflict.
    fn drafts(
        &self,
        choice: &Choice,
        branches: &[ReviewBranch],
        bench: &mut Bench<'_>,
        tonight: &mut Tonight<'_>,
    ) -> Result<Vec<Draft>, NightError> {
        if choice.for_review.is_empty() {
            return Ok(Vec::new());
        }
        let nobody = BTreeSet::new();
        let mut intake = Intake::new(self.main, self.main, &nobody, &nobody, self.feeds)?;
        let candidates = choice.for_review.iter();
        intake.candidates =
            Vec::from_iter(candidates.map(|it| self.as_first_offered(it, branches)));
        // A branch is named after its first release, so libraries are sorted before their consumers.
        intake.candidates.sort_by_cached_key(|it| {
            let place = choice.owners.iter().position(|owner| *owner == it.owner);
            (place, std::cmp::Reverse(it.release.version.clone()))
        });
        (self.say)("making the branches for review".to_owned());
        let mut search = Search::new(intake, bench, self.say);

        let mut groups = groups::by_lock(&mut search)?;
        let mut drafts = BTreeMap::<Set, Draft>::new();
        loop {
            let sound = groups::join_until_sound(&mut search, groups, &mut tonight.waiting)?;
            drafts.retain(|group, _| sound.contains(group));
            for group in sound {
                let Entry::Vacant(entry) = drafts.entry(group) else {
                    continue;
                };
                match self.draft(&search, entry.key()) {
                    Ok(draft) => drop(entry.insert(draft)),
                    Err(error) => {
                        let first = &search.intake.candidates[groups::first(entry.key())];
                        tonight.note_trouble(&first.owner, error);
                    }
                }
            }
            let tips = Vec::from_iter(drafts.values().map(|it| it.tip));
            let Some((one, other)) = self.repo.first_conflict(&tips)? else {
                return Ok(drafts.into_values().collect());
            };
            groups = drafts.keys().cloned().collect();
            let other = groups.remove(other);
            groups[one].extend(other);
        }
    }
}
