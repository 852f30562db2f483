//! Makes the runs that the gate's objections want, until it wants no more.

use std::collections::{BTreeMap, BTreeSet};

use super::NightError;
use super::bench::Bench;
use super::coverage::plan_control;
use super::lab::Manner;
use crate::gate::{Objection, Want};
use crate::plan::Planned;
use crate::project::Snapshot;

/// The runs of one round go in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    After,
    Update,
}

/// One wanted run. `have` is the number of such runs that the gate already has.
struct Wanted {
    planned: Planned,
    side: Side,
    manner: Manner,
    have: usize,
}

impl Bench<'_> {
    /// `ask` gives the gate's objections as they stand. Returns those that are left after the runs.
    pub(super) fn settle(
        &mut self,
        before: &Snapshot,
        after: &Snapshot,
        ask: impl Fn(&Self) -> Vec<Objection>,
    ) -> Result<Vec<Objection>, NightError> {
        // Each wanted run is made only once, so a want that a run cannot meet comes to an end.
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
