//! Plans the update test for a new version, when `wants.rs` needs that test.
//!
//! The results of the version's own cells, and of its consumers' cells, show which versions work together. This module
//! takes the versions from those results, and `plan/update.rs` joins them into the plan of one machine.

use std::cmp::Reverse;

use itertools::Itertools;

use super::NightError;
use super::bench::Bench;
use super::coverage::{plan_control, with_matrix};
use crate::gate::Control;
use crate::gentoo::Atom;
use crate::plan::{Listed, Package, Planned, Transition, UpdatePlan};
use crate::project::Snapshot;
use crate::results::CellResult;

impl Bench<'_> {
    /// Plans the update test. Returns `None` if the version has no predecessor, or if none of its cells has installed
    /// it.
    pub(super) fn plan_update(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        listed: &Listed,
    ) -> Result<Option<Planned>, NightError> {
        let (old, new) = (&before.catalog, &after.catalog);
        let installed = Vec::from_iter(
            self.runs()
                .filter(|it| it.1.has_installed() && it.1.is_current_in(new)),
        );
        let consumers_with = |own: &CellResult| {
            let cuda = own.cell.cuda.clone();
            let fits = move |it: &CellResult| cuda.is_none() || it.cell.cuda == cuda;
            let cells = installed
                .iter()
                .filter(move |it| it.1.cell.has(listed) && fits(it.1));
            // Each consumer is used in its newest version, with the fewest flags that make it need the new version.
            let cells = cells.sorted_by_key(|it| {
                (
                    Reverse(it.1.cell.full_version()),
                    it.1.cell.flags.len(),
                    &it.0.id,
                )
            });
            cells.unique_by(|it| it.1.cell.package.as_str())
        };
        let own = installed.iter().filter(|it| it.1.cell.is_of(listed));
        let Some(&(planned, result)) =
            own.max_by_key(|it| (consumers_with(it.1).count(), &it.0.id))
        else {
            return Ok(None);
        };
        let Some(control) = Control::of(result, listed, old, new) else {
            return Ok(None);
        };
        let earlier = old
            .find(&control.path)
            .expect("the control is of this snapshot");

        let pins = planned
            .build
            .dependencies
            .iter()
            .flat_map(|it: &Package| it.atom().parse());
        let cell = self.with_default_flags(after, listed, &Vec::from_iter(pins))?;
        let cell = Planned {
            architectures: planned.architectures.clone(),
            ..cell.unwrap_or_else(|| planned.clone())
        };
        let mut update = UpdatePlan {
            before: self
                .with_default_flags(before, earlier, &control.pinned_atoms(old))?
                .map(|it| it.build),
            after: cell.build.clone(),
            consumers: Vec::new(),
        };
        for &(planned, result) in consumers_with(result) {
            let consumer = new.all_and_foreign().find(|it| result.ran_on(it, new));
            if let Some(control) = consumer.and_then(|it| Control::of(result, it, old, new))
                && let Some(was) =
                    plan_control(&control.without_gpu(), before, &self.links, self.lab())?
            {
                update.offer(Transition {
                    before: was.build,
                    after: planned.build.clone(),
                });
            }
        }
        let inputs = UpdatePlan::inputs(old, earlier, new, listed);
        Ok(Some(cell.into_update(update, earlier, inputs)))
    }

    fn with_default_flags(
        &self,
        snapshot: &Snapshot,
        listed: &Listed,
        pins: &[Atom],
    ) -> Result<Option<Planned>, NightError> {
        let cells = with_matrix(snapshot, &[listed], &self.links, self.lab(), |matrix| {
            matrix.pinned(listed, None, pins, &[])
        });
        Ok(cells?.pop())
    }
}
