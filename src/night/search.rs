//! Finds a set of candidates that pass the gate together, and to which no other candidate or group can be added.
//!
//! `choice.rs` drives the search. The candidates come from `intake.rs`, and `bench.rs` tests each set and asks the gate
//! about it. The search has two steps:
//!
//! 1. [`Search::take_suspects_out`] starts with all new candidates, because most releases are good. While the set fails
//!    the gate, the search removes the candidate that is most likely to blame.
//! 2. [`Search::put_back`] tries to add each remaining candidate, including those that earlier nights have held. If a
//!    candidate fails, the search also tries it together with other candidates that might fix the failure.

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

/// The search tries at most this many groups for one candidate.
const MAX_GROUPS: usize = 64;

/// A set of candidates. Each candidate is identified by its index in `Intake::candidates`.
pub type Set = BTreeSet<usize>;

/// The reason why a candidate is left out.
pub struct Rejection {
    /// The gate's reasons not to publish the candidate together with the kept candidates. The most serious reason comes
    /// first.
    pub objections: Vec<Objection>,
    /// True if something could not be tested, so that the candidate waits for the next night.
    pub waits: bool,
}

pub struct Search<'a, 'b> {
    pub intake: Intake<'a>,
    pub bench: &'a mut Bench<'b>,
    pub kept: Set,
    /// The rejected candidates. A candidate whose hold still applies is neither kept nor rejected.
    pub rejected: BTreeMap<usize, Rejection>,
    /// The gate's reason that showed the machine to be broken, if there was one.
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

    /// Tries to add each candidate that is left out to the kept candidates. Repeats that until no more candidates can
    /// be added.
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
        // Results from a broken machine mean nothing, so every candidate waits for the next night.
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

    /// Returns the kept candidates that people have committed, except those that pass the gate only with a new release
    /// from a feed.
    pub fn sound_commits(&mut self) -> Result<Set, NightError> {
        let mut set = self.kept.clone();
        set.retain(|place| self.intake.candidates[*place].arrival == Arrival::Commit);
        // A person's commit is not taken back just because the machine could not test something.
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
        // Each snapshot has a whole overlay in memory, so only two are cached: the snapshot of the kept set, and this
        // one.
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

    /// Tests the set, and returns the gate's reasons not to publish it. The most serious reason comes first.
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
            // A newly found indirect dependency may keep a version from being dropped, so the snapshots are made again.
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

    /// Finds the suspect whose removal makes the failing package work. If there is no such suspect, returns the first
    /// suspect.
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

    /// Lists the candidates that may have caused the problem, the most likely first. The releases that the failing cell
    /// has come first, starting with the failing release itself. Nearer dependencies come before more distant ones.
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

    /// Keeps the candidate if it passes the gate, alone or in a group. Otherwise rejects the candidate.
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
            // If a machine is broken tonight, a release may be untestable only because it needs that machine's GPU.
            let waits =
                first.is_doubt() || !first.is_regression() && self.bench.has_a_broken_machine();
            // If some group fails only because of findings, those findings are reported, because a person can act on
            // them.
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

    /// Checks whether adding the candidate at `place` might remove the gate's reason not to publish.
    ///
    /// A new release of a dependency may fix any version. And a failing version that is already published may get
    /// dropped, when its own package has a new release, or when a consumer that needs the version has one.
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
