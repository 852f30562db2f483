//! The update test. It installs the published versions and their consumers, and then updates them as a user would. No
//! test suite runs.

use std::time::Instant;

use super::builder::Builder;
use super::cache::Cache;
use super::cell::{self, Conclusion};
use super::error::HostError;
use super::job::Job;
use super::layers::Layers;
use super::step::{Container, StepKind, Steps, Stop};
use super::{product, sources};
use crate::gentoo::Digest;
use crate::judge::{Event, Evidence, Journal, judge};
use crate::plan::{BuildPlan, Member, Package, Reach, UpdatePlan};
use crate::results::{Blame, CellResult, Phase};

/// The facts that an update test has collected so far.
#[derive(Default)]
struct Attempts {
    /// The cache key of the systems before and after the update, from the first attempt that Portage could resolve.
    key: Option<Digest>,
    notes: Vec<String>,
}

enum Ended {
    Reused(Box<CellResult>),
    /// The update itself has run, and its steps record whether it succeeded.
    Tried(Result<(), Stop>),
}

pub fn run(job: &Job, mut plan: UpdatePlan, steps: &mut Steps<'_>) -> CellResult {
    let started = Instant::now();
    let mut attempts = Attempts::default();
    let ended = loop {
        match attempts.try_once(job, &plan, steps) {
            Ok(Ended::Reused(result)) => return *result,
            Ok(Ended::Tried(ended)) => break ended,
            Err(Stop::Step) if attempts.leave_something_out(job, &mut plan, steps) => {}
            Err(stop) => break Err(stop),
        }
    };

    let mut taken = std::mem::take(&mut steps.taken);
    if let Some(last) = taken.last_mut() {
        let notes = attempts.notes.into_iter();
        last.events
            .extend(notes.map(|message| Event::Note { message }));
    }
    steps.host.remove(&job.folder());
    let copied = product::copy_build(
        &job.build_folder(),
        &job.folder(),
        Cache::shared(&job.setup),
    );
    let conclusion = Conclusion {
        steps: taken,
        error: match ended {
            Err(Stop::Machine(error)) => Some(error),
            _ => copied.err().map(HostError::from),
        },
        compiled: attempts.key.as_ref(),
        reach: &Reach::default(),
        device: None,
        seconds: started.elapsed().as_secs_f64(),
        gpu_seconds: None,
    };
    conclusion.store(job, steps.host)
}

impl Attempts {
    /// Tries the update once. Returns an error if the system cannot be set up as the plan describes.
    fn try_once(
        &mut self,
        job: &Job,
        plan: &UpdatePlan,
        steps: &mut Steps<'_>,
    ) -> Result<Ended, Stop> {
        let (job_before, job_after) = jobs(job, plan);
        let after = match Builder::new(&job_after, steps) {
            Err(stop) if plan.consumers.is_empty() => return Ok(Ended::Tried(Err(stop))),
            after => after?,
        };
        let resolve = |job| resolve_published(job, steps);
        let before = job_before.as_ref().map(resolve).transpose()?;

        let keys = || {
            Digest::sha256(format!(
                "{:?} {}",
                before.as_ref().map(|it| &it.key),
                after.key
            ))
        };
        if let Some(result) =
            cell::earlier(job, steps.host, self.key.get_or_insert_with(keys), None)
        {
            return Ok(Ended::Reused(result.into()));
        }
        let install = |before: &Builder<'_>| {
            steps.in_overlay(job.published_overlay(), |steps| before.layers(steps))
        };
        let layers = before
            .as_ref()
            .map(install)
            .transpose()?
            .unwrap_or_default();
        // The new version counts as merged only if the update has merged it.
        steps.taken.clear();
        Ok(Ended::Tried(update(
            before.as_ref(),
            &after,
            &layers,
            steps,
        )))
    }

    /// Removes a package from the plan after the set-up has failed. If a package cannot be installed before the update,
    /// the update cannot break it.
    ///
    /// Returns whether the plan has changed. A fault of the machine does not change the plan.
    fn leave_something_out(
        &mut self,
        job: &Job,
        plan: &mut UpdatePlan,
        steps: &mut Steps<'_>,
    ) -> bool {
        let evidence = Evidence {
            subject: job.subject(),
            steps: steps.taken.clone(),
            journal: Journal::default(),
        };
        let Some(failure) = judge(evidence).failure else {
            return false;
        };
        let has_failed = |package: &Package| failure.package == Some(package.cpv());
        let consumer = plan
            .consumers
            .iter()
            .position(|it| has_failed(&it.before.target));
        let blamed = matches!(failure.blame, Some(Blame::Package | Blame::Dependency));
        if failure.blame.is_none() || !blamed && consumer.is_none() {
            return false;
        }
        let needs_it = |plan: &BuildPlan| plan.packages().any(has_failed);
        let guilty = match failure.phase {
            _ if plan.before.iter().any(needs_it) => None,
            Phase::Resolve => first_unresolved(job, plan, steps),
            _ => consumer
                .or(plan.consumers.iter().position(|it| needs_it(&it.before)))
                .or(plan.consumers.len().checked_sub(1)),
        };
        let left_out = match guilty {
            Some(place) => Some(plan.consumers.remove(place).before),
            None => {
                plan.consumers.clear();
                plan.before.take()
            }
        };
        let why = failure.in_one_line();
        let Some(left_out) = left_out else {
            return false;
        };
        self.notes.push(format!(
            "the update test left out {}: {why}",
            left_out.target.cpv()
        ));
        steps.taken.clear();
        true
    }
}

/// Finds the first consumer that Portage cannot resolve together with the consumers before it. Returns `None` if no
/// consumer is at fault.
fn first_unresolved(job: &Job, plan: &UpdatePlan, steps: &mut Steps<'_>) -> Option<usize> {
    let mut fails_with = |count: &usize| {
        let mut fewer = plan.clone();
        fewer.consumers.truncate(*count);
        let (before, after) = jobs(job, &fewer);
        let resolves_before = |it: &Job| resolve_published(it, steps).is_ok();
        !before.iter().all(resolves_before) || Builder::new(&after, steps).is_err()
    };
    let all = plan.consumers.len();
    (0..all)
        .find(|it| fails_with(it))
        .unwrap_or(all)
        .checked_sub(1)
}

fn resolve_published<'a>(job: &'a Job, steps: &mut Steps<'_>) -> Result<Builder<'a>, Stop> {
    steps.in_overlay(job.published_overlay(), |steps| Builder::new(job, steps))
}

/// Returns the jobs that build the system before the update and after it.
fn jobs(job: &Job, plan: &UpdatePlan) -> (Option<Job>, Job) {
    let job_for = |build| Job {
        build,
        ..job.clone()
    };
    let mut before = plan.machine_before().map(job_for);
    if let Some(before) = &mut before {
        before.setup.overlay = job.published_overlay();
    }
    (before, job_for(plan.machine_after()))
}

fn update(
    before: Option<&Builder<'_>>,
    after: &Builder<'_>,
    layers: &Layers,
    steps: &mut Steps<'_>,
) -> Result<(), Stop> {
    // A package's key covers everything that the package needs. So Portage may merge only the packages with a new key.
    let was_there = |it: &Member| {
        before
            .iter()
            .flat_map(|it| it.stack.members())
            .any(|old| old.key == it.key)
    };
    let members = after.stack.layers.iter().flat_map(|layer| &layer.members);
    let touched = Vec::from_iter(members.filter(|it| !was_there(it)));
    let layers = layers.paths();
    sources::fetch(steps, &after.files, &layers, touched.iter().copied())?;

    let touched = Vec::from_iter(touched.iter().map(|it| it.merge.cpv.clone()));
    let files = after.files.clone().set_list("touched", &touched);
    steps
        .run(Container::new(StepKind::Update, files, &layers))
        .map(drop)
}
