//! The interface of a scheduler, and the one loop that drives every scheduler.

use std::time::Instant;

use crate::execute::job::Job;
use crate::execute::progress::Progress;
use crate::results::CellResult;
use crate::sys::interrupt;

/// A piece of work. The number is the position of a job in the submitted list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Task {
    /// The build for this job, and for all other jobs with the same build.
    Build(usize),
    Test(usize),
}

pub enum TaskNews {
    Progress(Task, Progress),
    Finished(usize, Box<CellResult>),
}

pub trait Scheduler {
    /// Ends the jobs that a killed run has left running in the results folder.
    fn end_leftover_jobs(&mut self) {}

    /// Submits the jobs. A job that cannot start finishes with a failure that is blamed on the environment.
    fn submit(&mut self, jobs: &[Job]);

    /// Waits briefly for news. Returns `None` when no job is left.
    fn poll(&mut self) -> Option<Vec<TaskNews>>;

    /// Withdraws the builds and tests that have not begun. Their cells get no result. A build that is already running
    /// still gets its tests.
    fn withdraw_waiting_work(&mut self);

    /// Cancels all jobs. A running job still gets a result, with the verdict `interrupted`. The other jobs get no
    /// result.
    fn cancel(&mut self);
}

pub fn follow(
    scheduler: &mut dyn Scheduler,
    jobs: &[Job],
    mut deadline: Option<Instant>,
    mut on_news: impl FnMut(TaskNews),
) {
    let has_passed = |deadline: &Instant| Instant::now() >= *deadline;
    if jobs.is_empty() || deadline.as_ref().is_some_and(has_passed) {
        return;
    }
    scheduler.submit(jobs);
    let mut is_cancelled = false;
    while let Some(news) = scheduler.poll() {
        news.into_iter().for_each(&mut on_news);
        if deadline.take_if(|it| has_passed(it)).is_some() {
            scheduler.withdraw_waiting_work();
        }
        if interrupt::requested() && !is_cancelled {
            scheduler.cancel();
            is_cancelled = true;
        }
    }
}
