//! What every scheduler does, and the one loop that drives it.

use std::time::Instant;

use crate::execute::job::Job;
use crate::execute::progress::Progress;
use crate::results::CellResult;
use crate::sys::interrupt;

/// A piece of work, by a job's place in the submitted list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Task {
    /// For this job, and all others with the same build.
    Build(usize),
    Test(usize),
}

pub enum TaskNews {
    Progress(Task, Progress),
    Finished(usize, Box<CellResult>),
}

pub trait Scheduler {
    /// Ends the jobs that a killed run has left at work in the results folder.
    fn end_strays(&mut self) {}

    /// A job that cannot start finishes as the environment's fault.
    fn submit(&mut self, jobs: &[Job]);

    /// Waits a moment for news. `None` once no job is left.
    fn poll(&mut self) -> Option<Vec<TaskNews>>;

    /// The builds and tests that have not begun never will, and their cells never finish. A build that is running
    /// still gets its tests.
    fn withdraw_waiting_work(&mut self);

    /// Jobs that are running still finish, as interrupted. The others never do.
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
