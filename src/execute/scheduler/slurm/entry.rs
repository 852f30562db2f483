//! One piece of work in Slurm's queue. This module updates the state of the work from the output of squeue.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::client::{Queued, Submission};
use super::mailbox::{FILE_DELAY, Letters, is_visible};
use super::node::Assignment;
use super::words::{self, COMPLETED};
use crate::execute::error::HostError;
use crate::execute::scheduler::polling::Task;
use crate::sys::fs;

/// Slurm changes a job's reason only when it tries to start the job, so a reason can be this old.
const REASON_AGE: Duration = Duration::from_secs(300);

pub struct Entry {
    pub task: Task,
    pub assignment: Assignment,
    pub letters: Letters,
    pub submission: Submission,
    /// The longest time that the Slurm job is expected to run.
    pub time: Duration,
    pub state: State,
    /// The last line of progress that was reported for this work.
    pub told: String,
}

pub enum State {
    Unsent,
    Queued {
        id: String,
        /// The time at which the job began to wait for a reason that is an error if it lasts.
        doubt_since: Option<Instant>,
    },
    /// The job has ended, or the run has given up on it. The job's answer may still appear until the deadline.
    Ending {
        deadline: Instant,
        fault: HostError,
        /// The id of a job that is still pending, and must be cancelled.
        pending: Option<String>,
    },
}

impl State {
    pub fn queued(id: String) -> Self {
        let doubt_since = None;
        Self::Queued { id, doubt_since }
    }

    pub fn ending_in(wait: Duration, fault: HostError) -> Self {
        Self::Ending {
            deadline: Instant::now() + wait,
            fault,
            pending: None,
        }
    }

    pub fn failed(fault: HostError) -> Self {
        Self::ending_in(Duration::ZERO, fault)
    }
}

impl Entry {
    /// Updates the state from `jobs`, which are all jobs of the user. Returns a line of progress, if there is one.
    pub fn follow(&mut self, jobs: &[Queued]) -> Option<String> {
        // The job is found by its name, because the controller may have accepted it although sbatch got no answer.
        let own = jobs.iter().filter(|job| job.name == self.submission.name);
        let job = own.min_by_key(|job| (job.has_ended(), job.is_pending()));
        let (job, doubt_since) = match (job, &self.state) {
            (_, State::Ending { .. }) | (None, State::Unsent) => return None,
            (None, State::Queued { id, .. }) => {
                let fault = self.lost(id, "it left the queue");
                self.state = State::ending_in(FILE_DELAY, fault);
                return None;
            }
            (Some(job), State::Unsent) => (job, None),
            (Some(job), State::Queued { doubt_since, .. }) => (job, *doubt_since),
        };
        let Queued { id, state, .. } = job;
        if job.has_ended() {
            let mut fault = self.lost(id, &format!("it ended as {state}"));
            fault.remedy = words::remedy_for_ending(state).map(str::to_owned);
            // A completed job has written its answer, although the shared disk may take a while to show the file.
            let has_answered = state == COMPLETED;
            let wait = if has_answered {
                FILE_DELAY
            } else {
                Duration::ZERO
            };
            self.state = State::ending_in(wait, fault);
            return has_answered
                .then(|| format!("Slurm job {id} has ended; waiting for its files"));
        }
        if !job.is_pending() {
            self.state = State::queued(id.clone());
            return Some(format!("Slurm job {id} {}", state.to_lowercase()));
        }
        let is_user_idle = jobs.iter().all(|job| job.is_pending() || job.has_ended());
        self.state = pending_state(job, is_user_idle, doubt_since);
        (job.reason != "None").then(|| format!("Slurm job {id} pending: {}", job.reason))
    }

    fn lost(&self, id: &str, how: &str) -> HostError {
        let output = self.letters.output();
        let evidence = match self.letters.last_words() {
            Some(words) => format!("The last line of {} is: {words}", output.display()),
            None if is_visible(&output) => format!("{} is empty.", output.display()),
            None => format!(
                "The job never began, or its node could not write {}.",
                output.display()
            ),
        };
        HostError::plain(format!(
            "Slurm job {id} was lost: {how}, with no result. {evidence}"
        ))
    }

    /// Returns the job's answer, or the reason why there will be no answer. Returns `None` while neither is known.
    pub fn outcome<A: DeserializeOwned>(&self, is_listed: bool) -> Option<Result<A, HostError>> {
        let answer = self.letters.answer();
        if is_listed && is_visible(&answer) {
            return Some(fs::read_json(&answer).map_err(HostError::from));
        }
        let State::Ending {
            deadline, fault, ..
        } = &self.state
        else {
            return None;
        };
        let more = if is_listed {
            FILE_DELAY
        } else {
            Duration::ZERO
        };
        (Instant::now() >= *deadline + more).then(|| Err(fault.clone()))
    }
}

fn pending_state(job: &Queued, is_user_idle: bool, doubt_since: Option<Instant>) -> State {
    let Queued { id, reason, .. } = job;
    let if_it_lasts = words::dead_end_if_it_lasts(reason, is_user_idle);
    let doubt_since = if_it_lasts.map(|_| doubt_since.unwrap_or_else(Instant::now));
    let is_certain = doubt_since.is_some_and(|since| since.elapsed() > REASON_AGE);
    match words::dead_end(reason).or(if_it_lasts.filter(|_| is_certain)) {
        Some(remedy) if !job.has_several_partitions => State::Ending {
            deadline: Instant::now(),
            fault: HostError::new(format!("Slurm job {id} can never start: {reason}"), remedy),
            pending: Some(id.clone()),
        },
        _ => State::Queued {
            id: id.clone(),
            doubt_since,
        },
    }
}
