//! Finds a set of candidates that are sound together, and to which no other candidate or group can be added.
//!
//! Most releases are good, so the search starts from all of them and takes suspects out. Then it tries to put
//! each one back, together with any others that its failures point to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::{Itertools, join};

use super::NightError;
use super::bench::Bench;
use super::candidate::{Arrival, Candidate};
use super::holds;
use super::intake::Intake;
use crate::gate::Objection;
use crate::gentoo::PackageName;
use crate::lock::Locks;
use crate::project::Snapshot;
use crate::results::CellResult;

/// The search tries no more groups than this for one candidate.
const MAX_GROUPS: usize = 64;

/// Candidates go by their places in the intake's list.
pub type Set = BTreeSet<usize>;

/// Why a candidate is left out.
pub struct Rejection {
    /// The gate has these objections to the candidate beside those that are kept. The gravest comes first.
    pub objections: Vec<Objection>,
    /// Something could not be tested, so the candidate gets another night.
    pub waits: bool,
}

pub struct Search<'a, 'b> {
    pub intake: Intake<'a>,
    pub bench: &'a mut Bench<'b>,
    pub kept: Set,
    /// A hold that still stands is neither kept nor rejected.
    pub rejected: BTreeMap<usize, Rejection>,
    /// The objection that showed the machine to be broken.
    breakdown: Option<Objection>,
    snapshots: BTreeMap<Set, Rc<Snapshot>>,
    announced: BTreeSet<Set>,
    say: &'a dyn Fn(String),
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(intake: Intake<'a>, bench: &'a mut Bench<'b>, say: &'a dyn Fn(String)) -> Self {
        Self {
            intake,
            bench,
            kept: Set::new(),
            rejected: BTreeMap::new(),
            breakdown: None,
            snapshots: BTreeMap::new(),
            announced: BTreeSet::new(),
            say,
        }
    }

    pub fn take_suspects_out(&mut self) -> Result<(), NightError> {
        let is_new = |it: &Candidate| it.arrival != Arrival::Hold;
        let mut set = Set::from_iter(self.intake.candidates.iter().positions(is_new));
        while let Some(objection) = self.try_out(&set, None)?.first() {
            if self.breakdown.is_some() {
                return Ok(());
            }
            let culprit = self.culprit(&set, objection)?;
            set.remove(&culprit);
        }
        self.kept = set;
        Ok(())
    }

    /// Tries each candidate that is left out beside those that are kept, until none of them fits any more.
    pub fn put_back(&mut self) -> Result<(), NightError> {
        let mut tried_beside = None;
        while tried_beside.as_ref() != Some(&self.kept) && self.breakdown.is_none() {
            tried_beside = Some(self.kept.clone());
            self.rejected.clear();
            for place in self.left_out()? {
                if self.breakdown.is_none()
                    && !self.kept.contains(&place)
                    && !self.is_still_held(place)?
                {
                    self.try_to_add(place)?;
                }
            }
        }
        // A broken machine proves nothing, so every candidate waits.
        if let Some(objection) = &self.breakdown {
            self.kept.clear();
            for place in 0..self.intake.candidates.len() {
                let objections = vec![objection.clone()];
                self.rejected.insert(
                    place,
                    Rejection {
                        objections,
                        waits: true,
                    },
                );
            }
        }
        Ok(())
    }

    /// Returns the kept candidates that people have committed, less those that are sound only with a feed's release.
    pub fn sound_commits(&mut self) -> Result<Set, NightError> {
        let mut set = self.kept.clone();
        set.retain(|place| self.intake.candidates[*place].arrival == Arrival::Commit);
        // A person's commit is not taken back for a doubt.
        while let Some(objection) = self.try_out(&set, None)?.iter().find(|it| !it.is_doubt()) {
            let culprit = self.culprit(&set, objection)?;
            set.remove(&culprit);
        }
        Ok(set)
    }

    pub fn snapshot(&mut self, set: &Set) -> Result<Rc<Snapshot>, NightError> {
        if let Some(known) = self.snapshots.get(set) {
            return Ok(known.clone());
        }
        let locks = self.intake.base.locks().clone();
        let snapshot = Rc::new(self.snapshot_on(locks, set)?);
        // Each snapshot has a whole overlay, so only those near the kept set are worth their memory.
        self.snapshots.retain(|other, _| *other == self.kept);
        self.snapshots.insert(set.clone(), snapshot.clone());
        Ok(snapshot)
    }

    /// Returns the project with these locks, and the set's candidates on top of them.
    pub fn snapshot_on(&self, locks: Locks, set: &Set) -> Result<Snapshot, NightError> {
        let links = &self.bench.links;
        Ok(self.intake.snapshot(locks, self.members(set), links)?)
    }

    pub fn members(&self, set: &Set) -> impl Iterator<Item = &Candidate> + Clone {
        set.iter().map(|place| &self.intake.candidates[*place])
    }

    /// Returns the gate's objections to the set, the gravest first.
    pub fn try_out(
        &mut self,
        set: &Set,
        only: Option<&PackageName>,
    ) -> Result<Vec<Objection>, NightError> {
        if set.is_empty() {
            return Ok(Vec::new());
        }
        if self.announced.insert(set.clone()) {
            (self.say)(format!(
                "trying {}",
                join(self.members(set).map(Candidate::name), ", ")
            ));
        }
        let mut objections = loop {
            let links = self.bench.links.clone();
            let after = self.snapshot(set)?;
            self.bench.test_the_untouched(&self.intake.base, &after)?;
            let objections = self.bench.examine(&self.intake.base, &after, only)?;
            self.intake.relations.add(&after, &self.bench.links);
            if links == self.bench.links {
                break objections;
            }
            // A link that has come to light may keep a version from being dropped.
            self.snapshots.clear();
        };
        objections.sort_by_key(|it| (!it.is_regression(), it.findings().is_some(), !it.is_doubt()));
        let is_breakdown =
            |it: &&Objection| it.result().is_some_and(CellResult::shows_a_broken_machine);
        self.breakdown = self
            .breakdown
            .take()
            .or(objections.iter().find(is_breakdown).cloned());
        Ok(objections)
    }

    /// Finds the suspect without which the failing package works. If there is none, the first suspect goes.
    fn culprit(&mut self, set: &Set, objection: &Objection) -> Result<usize, NightError> {
        let suspects = self.suspects(set, objection);
        if objection.is_regression() && suspects.len() > 1 {
            for &suspect in &suspects {
                let rest = set - &Set::from([suspect]);
                if self.try_out(&rest, Some(&objection.package))?.is_empty() {
                    return Ok(suspect);
                }
            }
        }
        Ok(suspects[0])
    }

    /// Orders the candidates that the objection may be about: its own release, and then its nearest dependencies.
    fn suspects(&self, set: &Set, objection: &Objection) -> Vec<usize> {
        let failing = self.owner_of(objection);
        let rank = |place: &usize| {
            let Candidate { owner, release, .. } = &self.intake.candidates[*place];
            let in_cell = objection
                .result()
                .and_then(|it| it.cell.dependencies.get(owner));
            let own = (owner == failing).then(|| objection.version.with_revision(0));
            let is_in_it = own.as_ref().or(in_cell) == Some(&release.version);
            Some((!is_in_it, self.intake.relations.distance(failing, owner)?))
        };
        let related = Vec::from_iter(set.iter().copied().filter(|it| rank(it).is_some()));
        if related.is_empty() {
            return Vec::from_iter(set.iter().copied());
        }
        related.into_iter().sorted_by_cached_key(rank).collect()
    }

    /// Lists the candidates that are not kept, with libraries before their consumers and newer before older.
    fn left_out(&mut self) -> Result<Vec<usize>, NightError> {
        let sound = self.snapshot(&self.kept.clone())?;
        let candidates = &self.intake.candidates;
        let is_superseded = |it: &Candidate| {
            it.arrival == Arrival::Hold
                && sound.locks()[&it.owner].hold(&it.release.version).is_none()
        };
        let places = (0..candidates.len()).filter(|it| !self.kept.contains(it));
        let open = places.filter(|place| !is_superseded(&candidates[*place]));
        let order = |place: &usize| {
            let Candidate { owner, release, .. } = &candidates[*place];
            Reverse((self.intake.relations.consumers_of(owner), &release.version))
        };
        Ok(open.sorted_by_cached_key(order).collect())
    }

    fn is_still_held(&mut self, place: usize) -> Result<bool, NightError> {
        let Candidate {
            owner,
            release,
            arrival,
        } = &self.intake.candidates[place];
        let hold = self.intake.base.locks()[owner].hold(&release.version);
        let Some(hold) = hold.filter(|_| *arrival == Arrival::Hold).cloned() else {
            return Ok(false);
        };
        let sound = self.snapshot(&self.kept.clone())?;
        let with_it = self.snapshot(&(&self.kept | &Set::from([place])))?;
        holds::stands(&hold, &self.intake.base, &sound, &with_it, self.bench)
    }

    /// Keeps the candidate if it is sound, alone or in a group. Otherwise it is rejected.
    fn try_to_add(&mut self, place: usize) -> Result<(), NightError> {
        let others = self.left_out()?;
        let mut pending = vec![&self.kept | &Set::from([place])];
        let mut tried = BTreeSet::new();
        let mut rejection = None::<Rejection>;
        while let Some(set) = pending
            .pop()
            .filter(|_| tried.len() < MAX_GROUPS && self.breakdown.is_none())
        {
            if !tried.insert(set.clone()) {
                continue;
            }
            let objections = self.try_out(&set, None)?;
            let Some(first) = objections.first() else {
                self.kept = set;
                return Ok(());
            };
            let helpers = others
                .iter()
                .rev()
                .filter(|it| !set.contains(it) && self.may_help(**it, first));
            pending.extend(helpers.map(|other| &set | &Set::from([*other])));
            // What an untestable release lacks may be the very GPU that is broken tonight.
            let waits =
                first.is_doubt() || !first.is_regression() && self.bench.has_a_broken_machine();
            // If only findings stand in a group's way, they are what a person must see.
            let has_only_findings =
                |all: &[Objection]| all.iter().all(|it| it.findings().is_some());
            match &mut rejection {
                None => rejection = Some(Rejection { objections, waits }),
                Some(known) => {
                    if has_only_findings(&objections) && !has_only_findings(&known.objections) {
                        known.objections = objections;
                    }
                    known.waits |= waits;
                }
            }
        }
        self.rejected.extend(rejection.map(|it| (place, it)));
        Ok(())
    }

    /// A new dependency may mend any version. A published version may also be dropped, once it or the consumers
    /// that keep it have a new release.
    pub fn may_help(&self, place: usize, objection: &Objection) -> bool {
        let (failing, other) = (
            self.owner_of(objection),
            &self.intake.candidates[place].owner,
        );
        let relations = &self.intake.relations;
        let mut published = self.intake.base.catalog.versions_of(&objection.package);
        let may_be_dropped = published.any(|it| it.version == objection.version);
        relations
            .distance(failing, other)
            .is_some_and(|steps| steps > 0)
            || may_be_dropped && relations.distance(other, failing).is_some()
    }

    fn owner_of<'o>(&'o self, objection: &'o Objection) -> &'o PackageName {
        self.intake
            .base
            .workspace
            .project
            .owner_of(&objection.package)
    }
}
