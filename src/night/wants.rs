//! Makes the runs that the gate asks for, until the gate asks for no more.
//!
//! The gate runs nothing itself. When it needs a control, a repeat or an update test, it says so with a [`Want`]. This
//! module plans each such run, has `bench.rs` run it, and then asks the gate again.

use std::collections::{BTreeMap, BTreeSet};

use super::NightError;
use super::bench::Bench;
use super::coverage::plan_control;
use super::lab::Manner;
use crate::gate::{Objection, Want};
use crate::plan::Planned;
use crate::project::Snapshot;

/// The overlay that a run uses. The runs of one round are made in the order of these variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    After,
    Update,
}

/// A run that the gate asks for. `have` is the number of such runs that the gate already has.
struct Wanted {
    planned: Planned,
    side: Side,
    manner: Manner,
    have: usize,
}

impl Bench<'_> {
    /// Makes runs until the gate asks for no more, and returns the reasons not to publish that remain. `ask` returns
    /// the gate's current reasons.
    pub(super) fn settle(
        &mut self,
        before: &Snapshot,
        after: &Snapshot,
        ask: impl Fn(&Self) -> Vec<Objection>,
    ) -> Result<Vec<Objection>, NightError> {
        // Each requested run is made only once. Otherwise the loop would never end if a run did not satisfy the gate.
        let mut granted = BTreeSet::new();
        loop {
            let objections = ask(self);
            let mut round = BTreeMap::<_, Vec<_>>::new();
            let mut has_news = false;
            for objection in &objections {
                let wanted = self.wanted(objection, before, after)?;
                if let (None, Some(Want::Predecessor(control, _))) = (&wanted, &objection.want) {
                    has_news |= self.rule_out(control.as_impossible(&before.catalog));
                }
                if let Some(it) = wanted
                    && granted.insert((
                        it.planned.id.clone(),
                        it.side,
                        it.manner == Manner::Reuse,
                        it.have,
                    ))
                {
                    round
                        .entry((it.side, it.manner))
                        .or_default()
                        .push(it.planned);
                }
            }
            if round.is_empty() && !has_news {
                return Ok(objections);
            }
            for ((side, manner), cells) in round {
                match side {
                    Side::Before => self.run(before, None, cells, &manner)?,
                    Side::After => self.run(after, None, cells, &manner)?,
                    Side::Update => self.run(after, Some(before), cells, &manner)?,
                }
            }
        }
    }

    fn wanted(
        &self,
        objection: &Objection,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Option<Wanted>, NightError> {
        let control = |control| plan_control(control, before, &self.links, self.lab());
        let update = || {
            let listed = after.catalog.find(&objection.path);
            self.plan_update(
                before,
                after,
                listed.expect("the objection is about this snapshot"),
            )
        };
        let (planned, side, manner, have) = match &objection.want {
            None => return Ok(None),
            Some(Want::Again(result, have)) => (
                Some(self.plan_of(result).clone()),
                Side::After,
                Manner::Fresh,
                *have,
            ),
            Some(Want::Predecessor(it, 0)) => (control(it)?, Side::Before, Manner::Reuse, 0),
            Some(Want::Control(it, have) | Want::Predecessor(it, have)) => {
                (control(it)?, Side::Before, Manner::Fresh, *have)
            }
            Some(Want::Update(None)) => (update()?, Side::Update, Manner::Reuse, 0),
            Some(Want::Update(Some(have))) => (update()?, Side::Update, Manner::Fresh, *have),
        };
        Ok(planned.map(|planned| Wanted {
            planned,
            side,
            manner,
            have,
        }))
    }
}
