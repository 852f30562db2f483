//! Updates a machine in place, as a user would: from the published versions and their consumers, with no tests.

use std::time::Instant;

use super::builder::Builder;
use super::cell::{self, Conclusion};
use super::error::HostError;
use super::job::Job;
use super::layers::Layers;
use super::step::{Container, StepKind, Steps, Stop};
use super::{product, sources};
use crate::gentoo::Digest;
use crate::judge::{Event, Evidence, Journal, judge};
use crate::plan::{BuildPlan, Member, Package, Reach, UpdatePlan};
use crate::results::{Blame, CellResult};

/// What an update has found out, however far it came.
#[derive(Default)]
struct Attempts {
    /// The key is that of the first machines that Portage could resolve.
    key: Option<Digest>,
    notes: Vec<String>,
}

enum Ended {
    Reused(Box<CellResult>),
    /// The update itself has run, and its steps say how that went.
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
    let copied = product::copy_build(&job.build_folder(), &job.folder());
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
    /// Fails if the machine cannot be set up as the plan has it.
    fn try_once(
        &mut self,
        job: &Job,
        plan: &UpdatePlan,
        steps: &mut Steps<'_>,
    ) -> Result<Ended, Stop> {
        let job_for = |build: BuildPlan| Job {
            build,
            ..job.clone()
        };
        let (job_before, job_after) = (
            plan.machine_before().map(job_for),
            job_for(plan.machine_after()),
        );
        let after = match Builder::new(&job_after, steps) {
            Err(stop) if plan.consumers.is_empty() => return Ok(Ended::Tried(Err(stop))),
            after => after?,
        };
        let resolve = |job| {
            steps.in_overlay(Job::published_overlay(job), |steps| {
                Builder::new(job, steps)
            })
        };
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

    /// A package that cannot be installed before the update cannot be broken by it. Returns whether the plan has
    /// changed, which it does not for a fault of the machine.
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
        let is_its_own = plan
            .before
            .iter()
            .flat_map(BuildPlan::packages)
            .any(has_failed);
        let left_out = match consumer.or(plan.consumers.len().checked_sub(1)) {
            Some(place) if !is_its_own => Some(plan.consumers.remove(place).before),
            _ => {
                plan.consumers.clear();
                plan.before.take()
            }
        };
        let why = failure.to_string();
        let why = why.lines().next().unwrap_or_default();
        let Some(left_out) = left_out else {
            return false;
        };
        self.notes.push(format!(
            "the update left out {}: {why}",
            left_out.target.cpv()
        ));
        steps.taken.clear();
        true
    }
}

fn update(
    before: Option<&Builder<'_>>,
    after: &Builder<'_>,
    layers: &Layers,
    steps: &mut Steps<'_>,
) -> Result<(), Stop> {
    // A package's key covers all that it needs, so these are the packages that Portage may merge.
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
