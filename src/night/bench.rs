//! Tests variants. Each cell runs once a night, however many variants have it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::NightError;
use super::assessment::shows_a_working_gpu;
use super::coverage::Coverage;
use super::folder::Tries;
use super::second_run::after_two_runs;
use super::variant::Variant;
use crate::execute::{Fleet, RunNews, RunOptions, Setup, TestRun};
use crate::plan::{CellId, Listed, Planned};
use crate::results::{CellResult, Run, Verdict};
use crate::sys::interrupt;

pub struct Bench<'a> {
    pub(super) coverage: Coverage,
    pub(super) fleet: Fleet,
    setup: Setup,
    options: RunOptions,
    tries: Tries,
    watch: &'a mut dyn FnMut(RunNews<'_>),
    known: BTreeMap<CellKey, CellResult>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CellKey {
    cell: CellId,
    inputs: String,
}

/// Whether a result from an earlier night will do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    Any,
    Tonight,
}

impl CellKey {
    fn of(planned: &Planned) -> Self {
        Self {
            cell: planned.id.clone(),
            inputs: planned.build.inputs.to_string(),
        }
    }
}

impl<'a> Bench<'a> {
    pub fn new(
        coverage: Coverage,
        fleet: Fleet,
        setup: Setup,
        options: RunOptions,
        night: PathBuf,
        watch: &'a mut dyn FnMut(RunNews<'_>),
    ) -> Self {
        Self {
            coverage,
            fleet,
            setup,
            options,
            tries: Tries::of(night),
            watch,
            known: BTreeMap::new(),
        }
    }

    /// The cells of the ebuilds at these paths.
    pub(super) fn plan(
        &self,
        variant: &Variant,
        paths: &BTreeSet<String>,
    ) -> Result<Vec<Planned>, NightError> {
        self.coverage
            .plan(variant, paths, None, &self.setup, &self.fleet.gpus())
    }

    /// Those that can be built against this version, whether it is the newest or not.
    pub(super) fn plan_against(
        &self,
        variant: &Variant,
        paths: &BTreeSet<String>,
        dependency: &Listed,
    ) -> Result<Vec<Planned>, NightError> {
        let atom = format!("={}-{}", dependency.package, dependency.version);
        let with = atom.parse().expect("a name and a version make an atom");
        let mut planned =
            self.coverage
                .plan(variant, paths, Some(with), &self.setup, &self.fleet.gpus())?;
        planned.retain(|it| {
            it.cell.runnable && it.cell.dependencies.contains_key(&dependency.package)
        });
        Ok(planned)
    }

    pub(super) fn test(
        &mut self,
        variant: &Variant,
        planned: &[Planned],
        age: Age,
    ) -> Result<Run, NightError> {
        let (runnable, excluded): (Vec<_>, Vec<_>) =
            planned.iter().partition(|it| it.cell.runnable);
        self.learn(variant, &runnable, Age::Any)?;
        if age == Age::Tonight {
            // A build that failed has nothing to say of the machine's state, and is dear to repeat.
            let mut built = runnable.clone();
            built.retain(|it| self.known[&CellKey::of(it)].verdict != Verdict::Failed);
            self.learn(variant, &built, Age::Tonight)?;
        }
        self.learn(variant, &self.canaries(&runnable), Age::Tonight)?;

        let mut run = Run::starting_now(excluded.iter().map(|it| it.cell.clone()).collect());
        run.cells = runnable
            .iter()
            .map(|it| self.known[&CellKey::of(it)].clone())
            .collect();
        run.complete = true;
        Ok(run)
    }

    /// For each GPU on which tests have failed and none has passed tonight, a cell that once passed there.
    fn canaries<'p>(&self, planned: &[&'p Planned]) -> Vec<&'p Planned> {
        let result = |planned: &Planned| &self.known[&CellKey::of(planned)];
        let mut canaries = Vec::new();
        for gpu in self.fleet.gpus() {
            let mut on_it = planned
                .iter()
                .copied()
                .filter(|it| it.gpu.as_ref() == Some(&gpu));
            let results = Vec::from_iter(on_it.clone().map(result));
            if results.iter().any(|it| it.failed_in_test_phase())
                && !results.iter().any(|it| shows_a_working_gpu(it))
            {
                canaries.extend(on_it.find(|it| result(it).verdict == Verdict::Passed));
            }
        }
        canaries
    }

    /// A cell whose tests fail is run a second time, which costs no build.
    fn learn(
        &mut self,
        variant: &Variant,
        planned: &[&Planned],
        age: Age,
    ) -> Result<(), NightError> {
        let is_known = |planned: &Planned| {
            let known = self.known.get(&CellKey::of(planned));
            known.is_some_and(|result| age == Age::Any || !result.reused)
        };
        let open = Vec::from_iter(planned.iter().copied().filter(|it| !is_known(it)).cloned());

        let mut doubted = Vec::new();
        for (planned, result) in open.iter().zip(self.run(variant, &open, age)?) {
            // One that ran out of time has no fingerprint, and would only do so again.
            if result.failed_in_test_phase() && result.provenance.fingerprint.is_some() {
                doubted.push(planned.clone());
            }
            self.known.insert(CellKey::of(planned), result);
        }
        for (planned, second) in doubted
            .iter()
            .zip(self.run(variant, &doubted, Age::Tonight)?)
        {
            let key = CellKey::of(planned);
            let result = after_two_runs(&self.known[&key], second);
            self.known.insert(key, result);
        }
        Ok(())
    }

    /// A result for each, in their order, with its logs as seen from the night's folder.
    fn run(
        &mut self,
        variant: &Variant,
        planned: &[Planned],
        age: Age,
    ) -> Result<Vec<CellResult>, NightError> {
        if interrupt::requested() {
            return Err(NightError::Interrupted);
        }
        if planned.is_empty() {
            return Ok(Vec::new());
        }
        let name = self.tries.begin()?;
        let test_run = TestRun {
            results: self.tries.night.join(&name),
            overlay: variant.overlay.clone(),
            overlay_commit: None,
            overlay_digest: variant.digest(),
            setup: self.setup.clone(),
            options: RunOptions {
                reuse: age == Age::Any,
                ..self.options.clone()
            },
            nothing_changed: false,
        };
        let mut scheduler = self.fleet.scheduler(&test_run.results);
        let mut run = test_run.run(planned, &mut *scheduler, &mut *self.watch)?;
        if !run.complete {
            return Err(NightError::Interrupted);
        }
        for log in run.cells.iter_mut().flat_map(|result| &mut result.logs) {
            *log = format!("{name}/{log}");
        }
        Ok(run.cells)
    }
}
