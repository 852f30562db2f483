//! A Slurm job with no GPU for each build, and one that depends on it for each cell.
//! Nodes share the results folder, the distfiles and this program.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use super::polling::{Scheduler, Task, TaskNews};
use super::slurm_client::{Need, PATIENCE, Queued, SbatchArguments, SlurmClient, SlurmGpu};
use super::slurm_node::{Assignment, Mailbox};
use crate::execute::build::BuildJob;
use crate::execute::cache::{self, CacheLimit};
use crate::execute::error::HostError;
use crate::execute::job::Job;
use crate::execute::progress::Progress;
use crate::execute::setup::Setup;
use crate::judge::Judgement;
use crate::results::{CellResult, Phase, Verdict};
use crate::sys::fs;

/// How often the shared folder is looked at.
const POLL: Duration = Duration::from_secs(1);
/// squeue is asked twice as seldom each time, until this. Its manual warns that a loop slows the whole cluster.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A shared file system can show a file a little after its job has left the queue.
const FILE_DELAY: Duration = Duration::from_secs(5);
/// Why a job waits for ever.
const TOO_LONG: &str = "PartitionTimeLimit";

pub struct Slurm {
    gpus: Vec<SlurmGpu>,
    client: SlurmClient,
    mailbox: Mailbox,
    /// Whether the jobs of an earlier run are out of the way.
    cleared: Result<(), HostError>,
    setup: Option<Setup>,
    cells: Vec<Awaited>,
    submitted: HashMap<Task, Submitted>,
    pause: Duration,
    last_question: Instant,
    last_answer: Instant,
    is_cancelled: bool,
}

/// A cell with no result yet.
struct Awaited {
    job: Job,
    /// The place of its build.
    build: usize,
}

struct Submitted {
    /// Slurm's, or why it refused the job.
    id: Result<String, HostError>,
    state: String,
    is_too_long: bool,
    gone_since: Option<Instant>,
}

impl Slurm {
    pub fn new(gpus: Vec<SlurmGpu>, arguments: SbatchArguments, results: &Path) -> Self {
        Self {
            gpus,
            client: SlurmClient::new(results, arguments),
            mailbox: Mailbox(results.join("slurm")),
            cleared: Ok(()),
            setup: None,
            cells: Vec::new(),
            submitted: HashMap::new(),
            pause: POLL,
            last_question: Instant::now(),
            last_answer: Instant::now(),
            is_cancelled: false,
        }
    }

    fn submit_build(&mut self, build: &BuildJob) {
        let first = build.first();
        let task = Task::Build(build.place());
        let build_id = self.send(task, &Assignment::Build(build.clone()), &Need::Build, first);
        for job in &build.0 {
            self.cells.push(Awaited {
                job: job.clone(),
                build: build.place(),
            });
            if !job.options.build_only {
                let id = build_id
                    .clone()
                    .and_then(|after| self.send_test(job, build.place(), &after));
                self.submitted
                    .insert(Task::Test(job.place), Submitted::new(id));
            }
        }
        self.submitted.insert(task, Submitted::new(build_id));
    }

    /// `after` is the id of its build's job.
    fn send_test(&self, job: &Job, build: usize, after: &str) -> Result<String, HostError> {
        let gpu = self
            .gpus
            .iter()
            .find(|kind| job.gpu.as_ref() == Some(&kind.gpu));
        let gpu = gpu.expect("cells are planned for these GPUs");
        let assignment = Assignment::Test {
            job: Box::new(job.clone()),
            build,
        };
        self.send(
            Task::Test(job.place),
            &assignment,
            &Need::Test { gpu, after },
            job,
        )
    }

    fn send(
        &self,
        task: Task,
        assignment: &Assignment,
        need: &Need<'_>,
        job: &Job,
    ) -> Result<String, HostError> {
        self.cleared.clone()?;
        let file = self.mailbox.assignment(task);
        fs::write_json(&file, assignment)?;
        self.client.submit(&file, need, &job.options)
    }

    fn ask_for_states(&mut self) -> Vec<TaskNews> {
        self.last_question = Instant::now();
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        let queue = match self.client.queue() {
            Ok(queue) => queue,
            Err(_) if self.last_answer.elapsed() < PATIENCE + self.pause => return Vec::new(),
            Err(_) => HashMap::new(),
        };
        self.last_answer = Instant::now();
        let news_of = |(task, job): (&Task, &mut Submitted)| {
            Some(TaskNews::Progress(*task, job.follow(&queue)?))
        };
        self.submitted.iter_mut().filter_map(news_of).collect()
    }

    /// `None` while it may yet come.
    fn result(&self, cell: &Awaited) -> Option<CellResult> {
        let fault = |message: String| {
            cell.job
                .result(Judgement::machine_fault(Phase::Queue, message))
        };
        let test = Task::Test(cell.job.place);
        let is_refused = self.submitted.get(&test).is_some_and(|it| it.id.is_err());
        let task = if is_refused || self.mailbox.product(cell.build).exists() {
            test
        } else {
            Task::Build(cell.build)
        };
        let submitted = &self.submitted[&task];
        let id = match &submitted.id {
            Ok(id) => id,
            Err(refusal) => return Some(fault(refusal.to_string())),
        };
        let output = self.mailbox.output(task);
        let lost = |why| fault(format!("Slurm job {id} {why}; see {}", output.display()));
        let is_gone = submitted
            .gone_since
            .is_some_and(|since| since.elapsed() > FILE_DELAY);

        match fs::read_json::<CellResult>(&self.mailbox.result(cell.job.place)) {
            Ok(result) if result.verdict == Verdict::Interrupted && !self.is_cancelled => {
                Some(CellResult {
                    logs: result.logs,
                    ..lost("was pre-empted, cancelled or out of time")
                })
            }
            Ok(result) => Some(result),
            Err(_) if self.is_cancelled => None,
            Err(_) if submitted.is_too_long => Some(fault(format!(
                "Slurm job {id} asks for more time than its partition allows\n\
                 Lower --timeout, or give --sbatch=--time=MINUTES."
            ))),
            Err(_) if is_gone => Some(lost("was lost: it left the queue with no result")),
            Err(_) => None,
        }
    }

    /// Forgets the jobs that no cell waits for, and takes those that have not started out of the queue.
    fn drop_needless_jobs(&mut self) -> Vec<TaskNews> {
        let is_needed = |task: &Task| {
            let mut cells = self.cells.iter();
            cells.any(|cell| [Task::Build(cell.build), Task::Test(cell.job.place)].contains(task))
        };
        let needless = Vec::from_iter(self.submitted.extract_if(|task, _| !is_needed(task)));
        let has_not_started = |task: Task| !self.mailbox.output(task).exists();
        let waiting = needless.iter().filter(|(task, _)| has_not_started(*task));
        self.client.cancel(&Vec::from_iter(
            waiting.filter_map(|(_, job)| job.id.clone().ok()),
        ));
        let ended = |(task, _)| TaskNews::Progress(task, Progress::Ended);
        needless.into_iter().map(ended).collect()
    }
}

impl Scheduler for Slurm {
    fn end_strays(&mut self) {
        let emptied = self.client.empty_queue();
        self.cleared = emptied.and_then(|()| Ok(fs::remove_dir(&self.mailbox.0)?));
    }

    fn submit(&mut self, jobs: &[Job]) {
        self.setup = jobs.first().map(|job| job.setup.clone());
        for build in BuildJob::group(jobs) {
            self.submit_build(&build);
        }
        self.last_answer = Instant::now();
    }

    fn poll(&mut self) -> Option<Vec<TaskNews>> {
        if self.cells.is_empty() {
            // The login node's own cache has the results.
            let setup = self.setup.take()?;
            let bytes = setup.cache_size;
            let spent = setup.private_entries.as_deref();
            cache::trim(&setup.cache, &CacheLimit { bytes, spent }, &|folder| {
                let _ = fs::remove_dir(folder);
            });
            return None;
        }
        std::thread::sleep(POLL);
        let mut news = Vec::new();
        if self.last_question.elapsed() >= self.pause && !self.is_cancelled {
            news = self.ask_for_states();
        }
        for cell in std::mem::take(&mut self.cells) {
            match self.result(&cell) {
                Some(result) => news.push(TaskNews::Finished(cell.job.place, Box::new(result))),
                None if self.is_cancelled => {}
                None => self.cells.push(cell),
            }
        }
        news.extend(self.drop_needless_jobs());
        Some(news)
    }

    fn cancel(&mut self) {
        // If Slurm does not answer, the next run cancels them.
        let _ = self.client.empty_queue();
        self.is_cancelled = true;
    }
}

impl Submitted {
    fn new(id: Result<String, HostError>) -> Self {
        Self {
            id,
            state: String::new(),
            is_too_long: false,
            gone_since: None,
        }
    }

    fn follow(&mut self, queue: &HashMap<String, Queued>) -> Option<Progress> {
        let id = self.id.as_ref().ok()?;
        let Some(queued) = queue.get(id) else {
            let is_news = self.gone_since.is_none();
            self.gone_since.get_or_insert_with(Instant::now);
            return is_news.then_some(Progress::Ended);
        };
        self.is_too_long = queued.reason == TOO_LONG;
        if queued.state == self.state {
            return None;
        }
        self.state.clone_from(&queued.state);
        // A job that waits gets no line, since a whole matrix does.
        (self.state != "pending").then(|| Progress::Step(format!("Slurm job {id} {}", self.state)))
    }
}
