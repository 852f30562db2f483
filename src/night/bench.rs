//! Runs the cells that the gate needs, and keeps all of a night's results.
//!
//! The [`Bench`] sits between the search, the gate and the machines. The search gives it a change to test. The `Bench`
//! plans the cells (`coverage.rs`), runs them (`lab.rs`), and gives the results to the gate. If the gate asks for more
//! runs, `wants.rs` makes them. A cell runs once a night, however many snapshots have that cell, unless a repeat is
//! needed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use itertools::Itertools;

use super::NightError;
use super::coverage::Coverage;
use super::lab::{Lab, Manner};
use super::shown::shown;
use crate::cuda::Gpu;
use crate::gate::{self, Decision, Evidence, Objection, Want};
use crate::gentoo::PackageName;
use crate::lock::FailedCell;
use crate::plan::{Cell, Changed, Links, Listed, Novelty, Planned};
use crate::project::Snapshot;
use crate::results::{CellResult, Run, Verdict};

pub struct Bench<'a> {
    lab: &'a mut dyn Lab,
    pub(super) coverage: Coverage,
    pub(super) links: Links,
    /// The log of the night. Its `cells` are all of the night's results, in the order in which they arrived.
    log: Run,
    /// The plan of each result in the log, in the same order.
    plans: Vec<Planned>,
    /// The paths of the ebuilds that `test_the_untouched` has already handled.
    visited: BTreeSet<String>,
    /// The optional cells of the latest plan. These cells run only if the night's budget has time for them.
    pub(super) optional: Vec<Planned>,
    /// The controls that the gate asked for, and that could not be planned.
    impossible: Vec<Cell>,
}

impl<'a> Bench<'a> {
    pub fn new(lab: &'a mut dyn Lab, coverage: Coverage, links: Links) -> Self {
        Self {
            lab,
            coverage,
            links,
            log: Run {
                complete: true,
                ..Run::starting_now(Vec::new())
            },
            plans: Vec::new(),
            visited: BTreeSet::new(),
            optional: Vec::new(),
            impossible: Vec::new(),
        }
    }

    /// Completes a finished test run: makes the extra runs that the gate asks for, and adds the findings of the new
    /// versions. Failed cells get their controls and repeats only if `excuses_failures` is true.
    pub fn complete(
        mut self,
        run: &mut Run,
        planned: &[Planned],
        before: &Snapshot,
        after: &Snapshot,
        excuses_failures: bool,
    ) -> Result<(), NightError> {
        let runnable = planned.iter().filter(|it| it.cell.runnable);
        self.note(runnable.cloned().collect(), run.cells.clone());
        let first_control = self.log.cells.len();
        self.log.excluded = run.excluded.clone();
        self.settle(before, after, |bench| {
            let mut objections = bench.decide(before, after).objections;
            objections.retain(|it| {
                excuses_failures || matches!(it.want, Some(Want::Predecessor(..) | Want::Update(_)))
            });
            objections
        })?;
        let decision = self.decide(before, after);
        run.controls = self.log.cells.split_off(first_control);
        // A failed update test is moved among the cells, so that the report shows it and it decides the run's verdict.
        let results = decision.objections.iter().filter_map(Objection::result);
        for update in results.filter(|it| it.cell.update_from.is_some()) {
            let place = run.controls.iter().rposition(|it| it.cell == update.cell);
            run.cells
                .extend(place.map(|place| run.controls.remove(place)));
        }
        run.findings = decision.findings;
        run.excluded = self.log.excluded;
        Ok(())
    }

    pub(super) fn lab(&self) -> &dyn Lab {
        self.lab
    }

    /// Lists the night's results, each with its plan.
    pub(super) fn runs(&self) -> impl Iterator<Item = (&Planned, &CellResult)> + Clone {
        self.plans.iter().zip(&self.log.cells)
    }

    pub(super) fn decide(&self, before: &Snapshot, after: &Snapshot) -> Decision {
        gate::decide(before, after, &self.evidence(), &self.coverage.waivers)
    }

    /// Tests the change, and stops as soon as the gate has a reason not to publish. Returns the gate's reasons. If
    /// `only` names a package, only the cells of that package run, and only the reasons about that package count.
    pub(super) fn examine(
        &mut self,
        before: &Snapshot,
        after: &Snapshot,
        only: Option<&PackageName>,
    ) -> Result<Vec<Objection>, NightError> {
        let of_the_package = |mut objections: Vec<Objection>| {
            objections.retain(|it| only.is_none_or(|package| *package == it.package));
            objections
        };
        let so_far = |bench: &Self| {
            let waivers = &bench.coverage.waivers;
            of_the_package(gate::objections_so_far(
                before,
                after,
                &bench.evidence(),
                waivers,
            ))
        };
        let mut changed = Changed::new();
        // A cell can reveal a dependency through another repository. The change then affects more ebuilds, so the loop
        // repeats.
        while changed != self.changed(before, after) {
            changed = self.changed(before, after);
            let objections = self.settle(before, after, so_far)?;
            if !objections.is_empty() {
                return Ok(objections);
            }
            let is_wanted = |it: &Listed| {
                changed.contains_key(&it.path) && only.is_none_or(|package| *package == it.package)
            };
            let planned = self.plan(after, changed.clone(), is_wanted)?;
            for wave in in_waves(planned, &changed, after) {
                if self.run_once(after, &wave)? {
                    let objections = self.settle(before, after, so_far)?;
                    if !objections.is_empty() {
                        return Ok(objections);
                    }
                }
            }
        }
        self.settle(before, after, |bench| {
            of_the_package(bench.decide(before, after).objections)
        })
    }

    /// Runs the ebuilds of `base` that stay in `after`, and that the change is not known to affect. Most of these
    /// ebuilds would run at the end of the night anyway. Running them early reveals their indirect dependencies before
    /// the gate needs to know.
    pub(super) fn test_the_untouched(
        &mut self,
        base: &Snapshot,
        after: &Snapshot,
    ) -> Result<(), NightError> {
        let changed = self.changed(base, after);
        let mut open = Changed::new();
        // A consumer from another repository must show what it needs, before the change is allowed to drop any of those
        // versions.
        let is_unknown = |it: &Listed| it.is_foreign() && self.links.known_of(it).is_none();
        let all = after.catalog.all_and_foreign();
        for listed in all.filter(|it| is_unknown(it) || !changed.contains_key(&it.path)) {
            if self.coverage.reaches(listed) && self.visited.insert(listed.path.clone()) {
                open.insert(listed.path.clone(), Novelty::Unknown);
            }
        }
        let mut planned = self.plan(base, open.clone(), |it| open.contains_key(&it.path))?;
        // A prebuilt package that would only be built is left out. Unpacking it costs too much, just to learn that it
        // has no indirect dependencies.
        planned.retain(|it| !(it.cell.build_only && it.build.target.is_prebuilt));
        self.run_once(base, &planned).map(drop)
    }

    pub(super) fn has_a_broken_machine(&self) -> bool {
        self.log
            .cells
            .iter()
            .any(CellResult::shows_a_broken_machine)
    }

    /// Runs every cell that the night covers, and every run that the gate asks for. Returns the run that the report
    /// shows.
    pub(super) fn test_everything(
        &mut self,
        published: &Snapshot,
        next: &Snapshot,
    ) -> Result<Run, NightError> {
        let planned = loop {
            let changed = self.changed(published, next);
            let planned = self.plan(next, changed.clone(), |_| true)?;
            self.run_once(next, &planned)?;
            if changed == self.changed(published, next) {
                break planned;
            }
        };
        self.run_failures_again(next, &planned)?;
        self.settle(published, next, |bench| {
            bench.decide(published, next).objections
        })?;

        let (cells, controls) = self.sort_out(&planned, next, 0);
        Ok(Run {
            cells,
            controls,
            findings: self.decide(published, next).findings,
            ..self.log.clone()
        })
    }

    /// Runs the batches in their order, and starts nothing after the deadline. Adds the results to the `run`.
    pub(super) fn test_until(
        &mut self,
        deadline: Instant,
        snapshot: &Snapshot,
        batches: &[Vec<Planned>],
        run: &mut Run,
    ) -> Result<(), NightError> {
        self.lab.set_deadline(deadline);
        for batch in batches {
            if self.lab.is_out_of_time() {
                break;
            }
            let first_new = self.log.cells.len();
            self.run_once(snapshot, batch)?;
            self.run_failures_again(snapshot, batch)?;
            let (cells, controls) = self.sort_out(batch, snapshot, first_new);
            run.cells.extend(cells);
            run.controls.extend(controls);
        }
        Ok(())
    }

    /// Repeats each cell whose only run failed in its tests. A second run needs no build, and shows whether the failure
    /// is lasting, flaky or already fixed.
    fn run_failures_again(
        &mut self,
        snapshot: &Snapshot,
        planned: &[Planned],
    ) -> Result<(), NightError> {
        let has_failed_once = |it: &&Planned| match Vec::from_iter(self.places_of(it, snapshot))[..]
        {
            [only] => {
                self.log.cells[only].failed_in_test_phase()
                    && !self.log.cells[only].provenance.timed_out
            }
            _ => false,
        };
        let doubted = planned.iter().filter(has_failed_once).cloned().collect();
        self.run(snapshot, None, doubted, &Manner::Fresh)
    }

    /// Returns two lists of results. The first has the result to show for each planned cell that has run. The second
    /// has all other results in the log, starting at the index `from`.
    fn sort_out(
        &self,
        planned: &[Planned],
        snapshot: &Snapshot,
        from: usize,
    ) -> (Vec<CellResult>, Vec<CellResult>) {
        let mut cells = Vec::new();
        let mut others = BTreeSet::from_iter(from..self.log.cells.len());
        for planned in planned.iter().filter(|it| it.cell.runnable) {
            let places = Vec::from_iter(self.places_of(planned, snapshot));
            let runs = Vec::from_iter(places.iter().map(|place| &self.log.cells[*place]));
            if let Some((which, result)) = shown(&runs) {
                others.remove(&places[which]);
                cells.push(result);
            }
        }
        (
            cells,
            others
                .iter()
                .map(|place| self.log.cells[*place].clone())
                .collect(),
        )
    }

    /// Runs the cell that a hold records, if the change still needs that cell, and returns the result. The result comes
    /// from the cache if nothing that the cell depends on has changed.
    pub(super) fn probe(
        &mut self,
        before: &Snapshot,
        after: &Snapshot,
        FailedCell {
            cell, is_update, ..
        }: &FailedCell,
    ) -> Result<Option<&CellResult>, NightError> {
        let changed = self.changed(before, after);
        let planned = self.plan(after, changed.clone(), |it| changed.contains_key(&it.path))?;
        let is_it = |it: &Planned| it.cell.runnable && it.id.digest_for_any_driver() == *cell;
        let planned = match planned.iter().find(|it| is_it(it)) {
            Some(found) => vec![found.clone()],
            // An update test is planned from the results of the usual cells, so those cells run first. The cache has
            // their results.
            None if *is_update => {
                self.run_once(after, &planned)?;
                let new = after.catalog.new_releases(&changed).into_iter();
                let updates = new.map(|it| self.plan_update(before, after, it));
                updates
                    .flatten_ok()
                    .filter_ok(is_it)
                    .collect::<Result<_, _>>()?
            }
            None => Vec::new(),
        };
        let open = planned
            .iter()
            .filter(|it| self.places_of(it, after).next().is_none());
        self.run(after, Some(before), open.cloned().collect(), &Manner::Reuse)?;
        let place = planned
            .first()
            .and_then(|it| self.places_of(it, after).next());
        Ok(place.map(|place| &self.log.cells[place]))
    }

    /// Returns the plan that a result in the log came from.
    pub(super) fn plan_of(&self, result: &CellResult) -> &Planned {
        let identity = |it: &'_ CellResult| {
            let from = &it.provenance;
            (from.driver.clone(), from.inputs.clone())
        };
        let is_it = |it: &CellResult| it.cell == result.cell && identity(it) == identity(result);
        let place = self.log.cells.iter().position(is_it);
        &self.plans[place.expect("the gate knows only the bench's results")]
    }

    pub(super) fn changed(&self, before: &Snapshot, after: &Snapshot) -> Changed {
        after.catalog.changed_since(&before.catalog, &self.links)
    }

    fn evidence(&self) -> Evidence<'_> {
        Evidence {
            runs: std::slice::from_ref(&self.log),
            links: self.links.clone(),
        }
    }

    fn plan(
        &mut self,
        snapshot: &Snapshot,
        changed: Changed,
        wanted: impl Fn(&Listed) -> bool,
    ) -> Result<Vec<Planned>, NightError> {
        let planned = self
            .coverage
            .plan(snapshot, changed, wanted, &self.links, self.lab)?;
        let excluded = planned.iter().filter(|it| !it.cell.runnable);
        self.log.excluded = excluded.map(|it| it.cell.clone()).collect();
        self.log.excluded.extend(self.impossible.clone());
        let needed;
        (self.optional, needed) = planned.into_iter().partition(|it| it.is_optional);
        Ok(needed)
    }

    /// Records for the gate that a control cannot be planned. Returns true if that was not known before.
    pub(super) fn rule_out(&mut self, control: Cell) -> bool {
        let is_news = !self.impossible.contains(&control);
        if is_news {
            self.log.excluded.push(control.clone());
            self.impossible.push(control);
        }
        is_news
    }

    /// Lists the indexes of this cell's results in the log.
    fn places_of(&self, planned: &Planned, snapshot: &Snapshot) -> impl Iterator<Item = usize> {
        self.runs().positions(move |(other, result)| {
            let from = &result.provenance;
            other.id == planned.id
                && other.build.inputs == planned.build.inputs
                && from.indirect_inputs == snapshot.catalog.inputs_behind(&from.indirect)
        })
    }

    /// Runs the cells that have no result tonight, and returns whether there were any.
    fn run_once(&mut self, snapshot: &Snapshot, planned: &[Planned]) -> Result<bool, NightError> {
        let is_open =
            |it: &&Planned| it.cell.runnable && self.places_of(it, snapshot).next().is_none();
        let open = Vec::from_iter(planned.iter().filter(is_open).cloned());
        let has_any = !open.is_empty();
        self.run(snapshot, None, open, &Manner::Reuse)?;
        Ok(has_any)
    }

    /// Runs the cells, and adds their results to the log. An update test starts from the overlay `published`.
    pub(super) fn run(
        &mut self,
        snapshot: &Snapshot,
        published: Option<&Snapshot>,
        planned: Vec<Planned>,
        manner: &Manner,
    ) -> Result<(), NightError> {
        let mut by_fault = BTreeMap::<_, Vec<_>>::new();
        for planned in planned
            .into_iter()
            .unique_by(|it| it.id.digest().to_string())
        {
            let fault = self.fault_of(planned.gpu.as_ref());
            by_fault.entry(fault).or_default().push(planned);
        }
        for (fault, cells) in by_fault {
            let refusal = fault.map(Manner::Refuse);
            let results = self.lab.run(
                snapshot,
                published,
                &cells,
                refusal.as_ref().unwrap_or(manner),
            )?;
            self.note(cells, results);
        }
        Ok(())
    }

    /// Says what is wrong with a GPU that has failed its check and run no cell tonight.
    fn fault_of(&self, gpu: Option<&Gpu>) -> Option<String> {
        let mut on_it = self
            .runs()
            .filter(|(it, _)| it.gpu.as_ref() == gpu)
            .map(|it| it.1);
        if on_it
            .clone()
            .any(|it| !it.reused && it.gpu_seconds.is_some() && it.is_conclusive())
        {
            return None;
        }
        let broken = on_it.find(|result| result.shows_a_broken_machine())?;
        Some(broken.failure.as_ref()?.message.clone())
    }

    /// Adds results to the log. A cell that did not start before the deadline is left out.
    fn note(&mut self, planned: Vec<Planned>, results: Vec<CellResult>) {
        let runs = planned.into_iter().zip(results);
        for (planned, result) in runs.filter(|(_, it)| it.verdict != Verdict::Interrupted) {
            result.add_links_to(&mut self.links);
            self.plans.push(planned);
            self.log.cells.push(result);
        }
    }
}

/// Groups the cells so that libraries run before their consumers. Then nothing is built on a release that fails by
/// itself.
fn in_waves(planned: Vec<Planned>, changed: &Changed, after: &Snapshot) -> Vec<Vec<Planned>> {
    let changed = Vec::from_iter(changed.keys().filter_map(|path| after.catalog.find(path)));
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for planned in planned {
        let depth = changed.iter().filter(|it| planned.cell.offers(it)).count();
        waves.entry(depth).or_default().push(planned);
    }
    waves.into_values().collect()
}
