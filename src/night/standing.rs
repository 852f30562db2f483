//! What has become of a night's candidates so far, and the locks that follow from it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::NightError;
use super::candidate::{Arrival, Candidate};
use super::holds::Circumstances;
use super::intake::Intake;
use super::judging::Ruling;
use super::search::Set;
use super::variant::Variant;
use crate::gentoo::PackageName;
use crate::lock::{Hold, HoldReason, Locks};
use crate::results::{CellResult, Waiting, visible};

pub struct Standing<'a> {
    pub intake: Intake<'a>,
    /// The base's, less the holds that have lapsed.
    pub locks: Locks,
    pub accepted: Set,
    pub rulings: BTreeMap<usize, Ruling>,
    pub circumstances: Circumstances,
}

impl Standing<'_> {
    /// Libraries before their consumers, and newer before older.
    pub fn open(&self) -> Vec<usize> {
        let candidates = &self.intake.candidates;
        let mut open =
            Vec::from_iter((0..candidates.len()).filter(|it| !self.accepted.contains(it)));
        open.sort_by_key(|place| {
            let candidate = &candidates[*place];
            Reverse((candidate.touches.len(), &candidate.release.version))
        });
        open
    }

    fn ruled(&self) -> impl Iterator<Item = (&Candidate, &Ruling)> {
        let rulings = self.rulings.iter();
        rulings.map(|(place, ruling)| (&self.intake.candidates[*place], ruling))
    }

    /// Whether a release that a rejected one had superseded has become a candidate.
    pub fn take_in_more(
        &mut self,
        night: &str,
        all_owners: &[PackageName],
    ) -> Result<bool, NightError> {
        let before = self.intake.candidates.len();
        let held = self.ruled().filter(|(_, ruling)| ruling.hold.is_some());
        let owners = BTreeSet::from_iter(held.map(|(candidate, _)| candidate.owner.clone()));
        if self.rulings.is_empty() {
            return Ok(false);
        }
        let next = self.next(night)?;
        for owner in &owners {
            self.intake.read_feed(owner, &next.workspace.locks[owner]);
        }
        self.intake
            .reopen_holds(&next, all_owners, &self.circumstances)?;
        Ok(self.intake.candidates.len() > before)
    }

    pub fn has_one_waiting(&self) -> bool {
        self.rulings.values().any(|ruling| ruling.hold.is_none())
    }

    /// What such a release lacks may be the very GPU or dependency that is missing tonight.
    pub fn let_the_untestable_wait(&mut self) {
        for ruling in self.rulings.values_mut() {
            ruling
                .hold
                .take_if(|reason| *reason == HoldReason::Untestable);
        }
    }

    /// The project as the night leaves it. A committed release that waits is not taken back.
    pub fn next(&self, night: &str) -> Result<Variant, NightError> {
        let Intake {
            base, candidates, ..
        } = &self.intake;
        let accepted = self.accepted.iter().map(|place| &candidates[*place]);
        let sound = base.with_candidates(accepted.clone())?;

        let mut locks = self.locks.clone();
        for (candidate, ruling) in self.ruled() {
            let lock = locks.entry(candidate.owner.clone()).or_default();
            let Some(reason) = ruling.hold else {
                if candidate.arrival == Arrival::Commit {
                    lock.insert(candidate.release.clone());
                }
                continue;
            };
            let inputs = self.circumstances.inputs(&sound, candidate, reason)?;
            let old = lock.hold(&candidate.release.version);
            if old.is_none_or(|old| old.inputs != inputs) {
                lock.insert_hold(Hold {
                    reason,
                    why: visible(&ruling.why).into_owned(),
                    since: old.map_or(night, |old| &old.since).to_owned(),
                    inputs,
                    release: candidate.release.clone(),
                });
            }
        }
        Ok(base.with_locks(base.locks_with(locks, accepted)?)?)
    }

    pub fn evidence(&self) -> Vec<CellResult> {
        self.rulings
            .values()
            .flat_map(|it| it.evidence.clone())
            .collect()
    }

    pub fn waiting(&self) -> Vec<Waiting> {
        let waiting = self
            .ruled()
            .filter(|(it, ruling)| ruling.hold.is_none() && it.arrival != Arrival::Hold);
        let entry = |(candidate, ruling): (&Candidate, &Ruling)| Waiting {
            release: candidate.name(),
            why: ruling.why.clone(),
        };
        waiting.map(entry).collect()
    }

    /// For commits: libraries before their consumers.
    pub fn owners_in_order(&self) -> Vec<PackageName> {
        let reach = |owner: &PackageName| {
            let own = self
                .intake
                .candidates
                .iter()
                .filter(|it| it.owner == *owner);
            Reverse(own.map(|candidate| candidate.touches.len()).max())
        };
        let mut owners = Vec::from_iter(self.locks.keys().cloned());
        owners.sort_by_cached_key(reach);
        owners
    }
}
