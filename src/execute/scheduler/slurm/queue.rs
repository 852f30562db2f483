//! Runs pieces of work through Slurm. Each piece is submitted when the queue has room, and is followed until it answers
//! or fails.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::de::DeserializeOwned;

use super::client::{self, Queued, Submission};
use super::cluster::{Need, SbatchArguments};
use super::entry::{Entry, State};
use super::mailbox::{self, Letters, POLL, task_name};
use super::node::Assignment;
use super::words::{self, Refusal};
use crate::execute::error::HostError;
use crate::execute::scheduler::polling::Task;
use crate::gentoo::Digest;
use crate::sys::child::ChildError;
use crate::sys::{fs, interrupt};

/// The pause between two calls of squeue doubles each time, up to this limit. The manual of squeue warns that frequent
/// calls slow the whole cluster.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Cancelled jobs get this much time to write their results.
const PATIENCE: Duration = Duration::from_secs(120);
/// Work that has not begun waits this long for a controller that does not answer.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);
/// If Slurm refuses the user this many times in a row, while the user has no job in the queue, then the user is not
/// allowed to submit any job.
const IDLE_REFUSALS: u32 = 3;

pub enum QueueNews<A> {
    Progress(Task, String),
    /// The work has ended, with the job's answer or with the reason why there is none.
    Ended(Task, Result<A, HostError>),
}

pub struct SlurmQueue {
    mailbox: PathBuf,
    arguments: SbatchArguments,
    /// The first part of each job's name. It identifies the folder, so that the jobs of a killed run in that folder can
    /// be found.
    folder_mark: String,
    /// The second part of each job's name, which is unique to this run.
    run_mark: String,
    /// True once the jobs and files of an earlier run are gone. Until then, the mailbox is not used.
    is_clear: bool,
    entries: Vec<Entry>,
    pause: Duration,
    last_question: Instant,
    silent_since: Option<Instant>,
    /// True if nothing may be submitted until squeue has answered again.
    is_blocked: bool,
    idle_refusals: u32,
    is_cancelled: bool,
}

impl SlurmQueue {
    /// The mailbox is made in `folder`, which all nodes must share.
    pub fn new(folder: &Path, arguments: SbatchArguments) -> Self {
        let digest = Digest::sha256(folder.as_os_str().as_encoded_bytes());
        let this_run = format!("{:?} {}", SystemTime::now(), std::process::id());
        Self {
            mailbox: folder.join("slurm"),
            arguments,
            folder_mark: format!("nvoverlay-{digest:.12}"),
            run_mark: format!("{:.6}", Digest::sha256(this_run)),
            is_clear: false,
            entries: Vec::new(),
            pause: POLL,
            last_question: Instant::now(),
            silent_since: None,
            is_blocked: false,
            idle_refusals: 0,
            is_cancelled: false,
        }
    }

    pub fn add(&mut self, task: Task, assignment: Assignment, need: &Need) {
        let name = format!("{}-{}-{}", self.folder_mark, self.run_mark, task_name(task));
        self.entries.push(Entry {
            task,
            letters: Letters::new(&self.mailbox, task),
            submission: Submission {
                name,
                arguments: need.arguments(&self.arguments),
                environment: assignment.environment(),
            },
            assignment,
            time: need.time(),
            state: State::Unsent,
            told: String::new(),
        });
        // Tests are submitted before builds, because only a finished test frees space on the shared disk.
        self.entries
            .sort_by_key(|entry| matches!(entry.task, Task::Build(_)));
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Waits briefly, and returns the news. Work that has ended leaves the queue.
    pub fn poll<A: DeserializeOwned>(&mut self) -> Vec<QueueNews<A>> {
        let mut lines = Vec::new();
        if !self.is_cancelled {
            if self.last_question.elapsed() >= self.pause {
                lines = self.ask();
            }
            lines.extend(self.submit());
            std::thread::sleep(POLL);
        }
        let ended = self.take_ended();
        let mut news = Vec::new();
        for (task, line) in lines {
            let entry = self.entries.iter_mut().find(|entry| entry.task == task);
            if let Some(entry) = entry.filter(|entry| entry.told != line) {
                entry.told.clone_from(&line);
                news.push(QueueNews::Progress(task, line));
            }
        }
        news.extend(ended);
        news
    }

    /// Removes the jobs that have not begun from the queue, and returns their tasks.
    pub fn withdraw(&mut self) -> Vec<Task> {
        let is_clear = self.is_clear;
        let can_go = |entry: &mut Entry| {
            !matches!(entry.state, State::Ending { .. })
                && (!is_clear || entry.letters.claim().unwrap_or(false))
        };
        let withdrawn = Vec::from_iter(self.entries.extract_if(.., can_go));
        // If the controller misses this request, those jobs will start, find their work already claimed, and exit.
        client::cancel(withdrawn.iter().filter_map(|entry| match &entry.state {
            State::Queued { id, .. } => Some(id),
            _ => None,
        }));
        withdrawn.iter().map(|entry| entry.task).collect()
    }

    /// Cancels all jobs. The next `poll` returns the answers that the jobs have left, and is the last poll.
    pub fn cancel(&mut self) {
        // If Slurm does not answer, the next run cancels the jobs.
        let _ = self.end_jobs();
        self.is_cancelled = true;
    }

    /// Ends the jobs of an earlier run. If that fails, `poll` tries again and reports it.
    pub fn end_leftover_jobs(&mut self) {
        let _ = self.clear();
    }

    fn clear(&mut self) -> Result<(), QueryError> {
        self.end_jobs()?;
        let emptied = fs::remove_dir(&self.mailbox).and_then(|()| fs::create_dir(&self.mailbox));
        emptied.map_err(|error| QueryError::Permanent(error.into()))?;
        self.is_clear = true;
        Ok(())
    }

    /// Cancels this folder's jobs, and waits until they have ended or `PATIENCE` runs out. A job removes its containers
    /// as it ends.
    fn end_jobs(&self) -> Result<(), ChildError> {
        let started = Instant::now();
        let mut pause = POLL;
        loop {
            let mut jobs = client::jobs()?;
            jobs.retain(|job| job.name.starts_with(&self.folder_mark) && !job.has_ended());
            if jobs.is_empty() || started.elapsed() > PATIENCE {
                return Ok(());
            }
            client::cancel(jobs.iter().map(|job| &job.id));
            std::thread::sleep(pause);
            pause *= 2;
        }
    }

    fn jobs(&mut self) -> Result<Vec<Queued>, QueryError> {
        if !self.is_clear {
            self.clear()?;
        }
        // Slurm has answered this run before, so any error now counts as temporary.
        client::jobs().map_err(|error| QueryError::Temporary(error.into()))
    }

    /// Asks squeue about all jobs, and returns lines of progress.
    fn ask(&mut self) -> Vec<(Task, String)> {
        let jobs = self.jobs();
        self.last_question = Instant::now();
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        match jobs {
            Ok(jobs) => {
                self.silent_since = None;
                self.is_blocked = false;
                if jobs.iter().any(|job| !job.has_ended()) {
                    self.idle_refusals = 0;
                }
                let line = |entry: &mut Entry| Some((entry.task, entry.follow(&jobs)?));
                self.entries.iter_mut().filter_map(line).collect()
            }
            Err(QueryError::Temporary(error)) => {
                let line = format!("waiting for Slurm to answer: {}", error.problem);
                self.is_blocked = true;
                if self.silent_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_SILENCE {
                    let remedy = "Ask the cluster's administrators, and then run this again.";
                    let problem = format!("Slurm has not answered for an hour: {}", error.problem);
                    self.give_up(&HostError::new(problem, remedy));
                }
                Vec::from_iter(self.entries.first().map(|entry| (entry.task, line)))
            }
            Err(QueryError::Permanent(error)) => {
                self.give_up(&error);
                Vec::new()
            }
        }
    }

    /// Gives up on all work. A job that has begun can answer without the controller, so that job still gets its full
    /// time.
    fn give_up(&mut self, fault: &HostError) {
        for entry in &mut self.entries {
            if !matches!(entry.state, State::Ending { .. }) {
                let has_begun = self.is_clear && matches!(entry.letters.claim(), Ok(false));
                let wait = if has_begun {
                    entry.time
                } else {
                    Duration::ZERO
                };
                entry.state = State::ending_in(wait, fault.clone());
            }
        }
    }

    /// Submits as much work as the queue has room for. Returns a line of progress for the first piece that must wait.
    fn submit(&mut self) -> Option<(Task, String)> {
        for entry in &mut self.entries {
            if !matches!(entry.state, State::Unsent) || !self.is_clear || interrupt::requested() {
                continue;
            }
            if self.is_blocked {
                return None;
            }
            let file = entry.letters.assignment();
            if let Err(error) = fs::write_json(&file, &entry.assignment) {
                entry.state = State::failed(error.into());
                continue;
            }
            let (said, refusal) = match entry.submission.submit(&file, &entry.letters.output()) {
                Ok(id) => {
                    entry.state = State::queued(id);
                    self.idle_refusals = 0;
                    self.pause = POLL;
                    continue;
                }
                Err(refused) => refused,
            };
            self.idle_refusals += u32::from(matches!(refusal, Refusal::UserIsFull(_)));
            let line = match refusal {
                Refusal::UserIsFull(limit) if self.idle_refusals >= IDLE_REFUSALS => {
                    let problem = format!("Slurm accepts no job at all from this user: {limit}");
                    let remedy = "Name another account or QOS with --sbatch, or ask the cluster's administrators.";
                    entry.state = State::failed(HostError::new(problem, remedy));
                    continue;
                }
                Refusal::Final(remedy) => {
                    entry.state = State::failed(HostError::new(said, remedy));
                    continue;
                }
                Refusal::UserIsFull(limit) | Refusal::ClusterIsFull(limit) => {
                    format!("waiting for room in Slurm's queue: {limit}")
                }
                Refusal::Silence => "waiting for Slurm to answer sbatch".to_owned(),
            };
            self.is_blocked = true;
            self.last_question = Instant::now();
            return Some((entry.task, line));
        }
        None
    }

    fn take_ended<A: DeserializeOwned>(&mut self) -> Vec<QueueNews<A>> {
        let files = mailbox::listing(&self.mailbox);
        let mut news = Vec::new();
        let mut needless = Vec::new();
        self.entries.retain_mut(|entry| {
            let is_listed = self.is_clear && files.contains(&entry.letters.answer());
            let Some(outcome) = entry.outcome(is_listed) else {
                return !self.is_cancelled;
            };
            if let State::Ending { pending, .. } = &mut entry.state {
                needless.extend(pending.take());
            }
            news.push(QueueNews::Ended(entry.task, outcome));
            false
        });
        client::cancel(&needless);
        if !news.is_empty() {
            // The queue may have room now, so squeue is asked again soon.
            self.pause = POLL;
        }
        news
    }
}

/// The reason why Slurm could not be asked about its jobs.
enum QueryError {
    Temporary(HostError),
    Permanent(HostError),
}

impl From<ChildError> for QueryError {
    fn from(error: ChildError) -> Self {
        if matches!(error, ChildError::Stuck { .. }) || words::is_silence(&error.to_string()) {
            Self::Temporary(error.into())
        } else {
            let remedy = "Run nvoverlay on a login node of the cluster, where squeue works.";
            Self::Permanent(HostError::new(error, remedy))
        }
    }
}
