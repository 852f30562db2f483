//! The scheduler for Slurm. Each build gets a job with no GPU, and then each of its cells gets a job with a GPU. The
//! nodes must share the results folder, the distfiles and the nvoverlay program.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use super::cluster::{Cluster, Need};
use super::mailbox::{FILE_DELAY, is_visible};
use super::node::{Answer, Assignment};
use super::queue::{QueueNews, SlurmQueue};
use crate::execute::build::BuildJob;
use crate::execute::cache::{self, CacheLimit};
use crate::execute::cell_folder;
use crate::execute::error::HostError;
use crate::execute::job::Job;
use crate::execute::product::Product;
use crate::execute::progress::Progress;
use crate::execute::scheduler::polling::{Scheduler, Task, TaskNews};
use crate::execute::setup::Setup;
use crate::judge::CellVerdict;
use crate::results::{CellResult, Phase, Verdict};
use crate::sys::fs;

/// A build that ends after the time budget has run out is still worth testing, but its cells wait only this long for a
/// GPU.
const LAST_WAIT: Duration = Duration::from_secs(600);

pub struct Slurm {
    cluster: Cluster,
    queue: SlurmQueue,
    setup: Option<Setup>,
    /// The builds that have not been given to the queue.
    waiting: VecDeque<BuildJob>,
    open: Vec<OpenBuild>,
    is_out_of_time: bool,
    /// The jobs that have not begun by this time are withdrawn, and their cells get no result.
    withdrawal: Option<Instant>,
    arriving: Vec<Arriving>,
    is_cancelled: bool,
}

/// A build that has been given to the queue, and that still has cells without a result.
struct OpenBuild {
    /// The job that names the build and its folders.
    first: Job,
    cells: Vec<Job>,
}

/// A result whose logs this machine may not see yet.
struct Arriving {
    job: Job,
    result: CellResult,
    since: Instant,
}

impl Arriving {
    fn is_here(&self) -> bool {
        let logs = &self.result.logs;
        let is_whole = || {
            logs.iter()
                .all(|log| is_visible(&self.job.results.join(log)))
                && cell_folder::stored(&self.job.folder()).is_some()
        };
        logs.is_empty() || is_whole() || self.since.elapsed() > FILE_DELAY
    }
}

impl Slurm {
    pub fn new(cluster: Cluster, results: &Path) -> Self {
        Self {
            queue: SlurmQueue::new(results, cluster.arguments.clone()),
            cluster,
            setup: None,
            waiting: VecDeque::new(),
            open: Vec::new(),
            is_out_of_time: false,
            withdrawal: None,
            arriving: Vec::new(),
            is_cancelled: false,
        }
    }

    fn open_builds(&mut self) {
        while self.open.len() < self.cluster.open_builds.get()
            && let Some(build) = self.waiting.pop_front()
        {
            let first = build.first().clone();
            let cells = build.0.clone();
            let limit = first.options.timeout.0;
            let need = Need { gpu: None, limit };
            self.queue
                .add(Task::Build(first.place), Assignment::Build(build), &need);
            self.open.push(OpenBuild { first, cells });
        }
    }

    fn add_test(&mut self, job: Job, product: Product) {
        let mut kinds = self.cluster.gpus.iter();
        let gpu = kinds.find(|kind| job.gpu.as_ref() == Some(&kind.gpu));
        let need = Need {
            gpu: Some(gpu.expect("cells are planned for these GPUs").clone()),
            limit: job.options.timeout.0,
        };
        if self.is_out_of_time {
            self.withdrawal = Some(Instant::now() + LAST_WAIT);
        }
        let task = Task::Test(job.place);
        self.queue
            .add(task, Assignment::Test(Box::new((job, product))), &need);
    }

    /// Handles the end of a task. Each cell of the task gets its result. After a successful build, a cell gets a test
    /// job instead.
    fn take(&mut self, task: Task, outcome: Result<Answer, HostError>) {
        let is_in_task = |build: &OpenBuild, job: &Job| {
            [Task::Build(build.first.place), Task::Test(job.place)].contains(&task)
        };
        let cells = self.open.iter().flat_map(|build| {
            let cells = build.cells.iter();
            cells.filter(move |job| is_in_task(build, job))
        });
        for job in Vec::from_iter(cells.cloned()) {
            let result = match &outcome {
                Err(error) => job.result(CellVerdict::machine_fault(Phase::Queue, error)),
                Ok(answer) => match (answer.results.get(&job.place), &answer.product) {
                    (Some(result), _) => self.blame_interruption(&job, result.clone(), answer),
                    (None, product) => {
                        let product = product.clone().expect("a cell with no result was built");
                        self.add_test(job, product);
                        continue;
                    }
                },
            };
            for build in &mut self.open {
                build.cells.retain(|cell| cell.place != job.place);
            }
            let since = Instant::now();
            self.arriving.push(Arriving { job, result, since });
        }
    }

    /// Blames an interrupted job on the cluster, unless this run interrupted the job itself.
    fn blame_interruption(&self, job: &Job, result: CellResult, answer: &Answer) -> CellResult {
        if result.verdict != Verdict::Interrupted || self.is_cancelled {
            return result;
        }
        let id = &answer.job_id;
        let message = format!("Slurm job {id} was pre-empted, was cancelled or ran out of time");
        CellResult {
            logs: result.logs,
            ..job.result(CellVerdict::machine_fault(Phase::Queue, message))
        }
    }

    /// Removes the packed layers that no cell needs any more. Anything that cannot be removed now is removed when the
    /// run ends.
    fn close_builds(&mut self) {
        let closed = Vec::from_iter(self.open.extract_if(.., |build| build.cells.is_empty()));
        for OpenBuild { first, .. } in closed {
            let _ = fs::remove_dir(&first.build_folder());
            let shared = first.shared_parcels();
            let open = self.open.iter().map(|build| &build.first);
            let mut others = open.chain(self.waiting.iter().map(BuildJob::first));
            if others.all(|other| other.shared_parcels() != shared) {
                let _ = fs::remove_dir(&shared);
            }
        }
    }

    fn is_done(&self) -> bool {
        self.waiting.is_empty() && self.open.is_empty() && self.arriving.is_empty()
    }
}

impl Scheduler for Slurm {
    fn end_leftover_jobs(&mut self) {
        self.queue.end_leftover_jobs();
    }

    fn submit(&mut self, jobs: &[Job]) {
        self.setup = jobs.first().map(|job| job.setup.clone());
        self.waiting = BuildJob::group(jobs).into();
    }

    fn poll(&mut self) -> Option<Vec<TaskNews>> {
        if self.is_done() {
            // The login node keeps results in its own cache, so that cache needs trimming too.
            let setup = self.setup.take()?;
            let bytes = setup.cache_size;
            let spent = setup.private_entries.as_deref();
            cache::trim(&setup.cache, &CacheLimit { bytes, spent }, &|folder| {
                let _ = fs::remove_dir(folder);
            });
            return None;
        }
        self.open_builds();
        let mut news = Vec::new();
        if self
            .withdrawal
            .take_if(|it| *it <= Instant::now())
            .is_some()
        {
            for task in self.queue.withdraw() {
                for build in &mut self.open {
                    let is_its_build = task == Task::Build(build.first.place);
                    build
                        .cells
                        .retain(|job| !is_its_build && task != Task::Test(job.place));
                }
                news.push(TaskNews::Progress(task, Progress::Ended));
            }
        }
        for item in self.queue.poll() {
            news.push(match item {
                QueueNews::Progress(task, line) => TaskNews::Progress(task, Progress::Step(line)),
                QueueNews::Ended(task, outcome) => {
                    self.take(task, outcome);
                    TaskNews::Progress(task, Progress::Ended)
                }
            });
        }
        self.close_builds();
        if self.is_cancelled {
            self.open.clear();
        }
        let is_last = self.is_cancelled;
        let arrived = self.arriving.extract_if(.., |it| is_last || it.is_here());
        news.extend(arrived.map(|it| TaskNews::Finished(it.job.place, Box::new(it.result))));
        Some(news)
    }

    fn withdraw_waiting_work(&mut self) {
        self.waiting.clear();
        self.is_out_of_time = true;
        self.withdrawal = Some(Instant::now());
    }

    fn cancel(&mut self) {
        self.waiting.clear();
        self.queue.cancel();
        self.is_cancelled = true;
    }
}
