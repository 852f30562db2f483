//! The scheduler for this machine. Some threads build, and one thread for each GPU tests the finished builds.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::polling::{Scheduler, Task, TaskNews};
use crate::cuda::Gpu;
use crate::execute::build::{BuildJob, ToTest};
use crate::execute::cell::{self, TakenGpu};
use crate::execute::error::HostError;
use crate::execute::gpu::{Device, kinds};
use crate::execute::host::Host;
use crate::execute::job::Job;
use crate::execute::product::Built;
use crate::execute::progress::Progress;
use crate::judge::CellVerdict;
use crate::results::{CellResult, Phase};
use crate::sys::interrupt;

const POLL: Duration = Duration::from_millis(100);
/// If this many messages are unread, a job waits until the terminal has caught up.
const MAX_NEWS: usize = 256;

pub struct Local {
    devices: Vec<Device>,
    /// A known problem that stops every job from starting.
    fault: Option<HostError>,
    host: Option<Arc<Host>>,
    news: Option<Receiver<TaskNews>>,
    /// The results of jobs that could not start.
    refused: Vec<TaskNews>,
    /// The time at which waiting work was withdrawn. Work that was waiting at that time never runs.
    withdrawn: Arc<OnceLock<Instant>>,
}

/// A cell that waits for a GPU. The cell's layers stay in the cache while it waits.
struct Ready {
    job: Job,
    built: Arc<Built>,
    since: Instant,
}

/// A queue from which several threads take work.
struct Queue<T>(Mutex<Receiver<T>>);

impl<T> Queue<T> {
    fn new() -> (Sender<T>, Arc<Self>) {
        let (sender, receiver) = mpsc::channel();
        (sender, Arc::new(Self(Mutex::new(receiver))))
    }

    /// Waits for the next item. Returns `None` when no more items can come, or when the run is interrupted.
    fn next(&self) -> Option<T> {
        let next = self
            .0
            .lock()
            .expect("no thread panics while it has the lock")
            .recv()
            .ok();
        next.filter(|_| !interrupt::requested())
    }
}

impl Local {
    /// A run that only builds needs no device.
    pub fn new(devices: Vec<Device>) -> Self {
        Self {
            devices,
            fault: None,
            host: None,
            news: None,
            refused: Vec::new(),
            withdrawn: Arc::default(),
        }
    }

    pub fn refusing(fault: HostError) -> Self {
        Self {
            fault: Some(fault),
            ..Self::new(Vec::new())
        }
    }

    fn start(&mut self, host: Arc<Host>, jobs: &[Job], builds_at_once: usize) {
        let (news, receiver) = mpsc::sync_channel(MAX_NEWS);
        let worker = Worker {
            host: Arc::clone(&host),
            news,
            withdrawn: Arc::clone(&self.withdrawn),
        };
        let mut to_gpus = BTreeMap::new();
        for gpu in &kinds(&self.devices) {
            let (sender, cells) = Queue::new();
            to_gpus.insert(gpu.clone(), sender);
            for device in self.devices.iter().filter(|device| device.gpu == *gpu) {
                let worker = worker.clone();
                let device = device.clone();
                let cells = Arc::clone(&cells);
                std::thread::spawn(move || worker.test_all(&cells, &device));
            }
        }

        let (sender, builds) = Queue::new();
        for build in BuildJob::group(jobs) {
            sender.send(build).expect("the queue is still here");
        }
        for _ in 0..builds_at_once {
            let worker = worker.clone();
            let builds = Arc::clone(&builds);
            let to_gpus = to_gpus.clone();
            std::thread::spawn(move || worker.build_all(&builds, &to_gpus));
        }
        self.host = Some(host);
        self.news = Some(receiver);
    }
}

impl Scheduler for Local {
    fn submit(&mut self, jobs: &[Job]) {
        let Some(first) = jobs.first() else { return };
        let host = match self.fault.take() {
            Some(fault) => Err(fault),
            None => Host::prepare(&first.setup),
        };
        match host {
            Ok(host) => self.start(Arc::new(host), jobs, first.options.builds_at_once),
            Err(error) => {
                for job in jobs {
                    let result = job.result(CellVerdict::machine_fault(Phase::Preflight, &error));
                    self.refused
                        .push(TaskNews::Finished(job.place, Box::new(result)));
                }
            }
        }
    }

    fn poll(&mut self) -> Option<Vec<TaskNews>> {
        if !self.refused.is_empty() {
            return Some(std::mem::take(&mut self.refused));
        }
        match self.news.as_ref()?.recv_timeout(POLL) {
            Ok(item) => Some(vec![item]),
            Err(RecvTimeoutError::Timeout) => Some(Vec::new()),
            Err(RecvTimeoutError::Disconnected) => {
                self.host.take()?.leave_cache();
                None
            }
        }
    }

    fn withdraw_waiting_work(&mut self) {
        self.withdrawn.get_or_init(Instant::now);
    }

    /// Does nothing, because each thread sees the interrupt by itself.
    fn cancel(&mut self) {}
}

#[derive(Clone)]
struct Worker {
    host: Arc<Host>,
    news: SyncSender<TaskNews>,
    withdrawn: Arc<OnceLock<Instant>>,
}

impl Worker {
    fn build_all(&self, builds: &Queue<BuildJob>, to_gpus: &BTreeMap<Gpu, Sender<Ready>>) {
        while let Some(build) = builds.next().filter(|_| self.withdrawn.get().is_none()) {
            let tell = |progress| self.tell(Task::Build(build.place()), progress);
            let to_test = build.run(&self.host, &tell, &|job, result| self.finish(job, result));
            tell(Progress::Ended);
            if let Some(ToTest { built, cells }) = to_test {
                let built = Arc::new(built);
                for job in cells {
                    let queue = job.gpu.as_ref().and_then(|gpu| to_gpus.get(gpu));
                    let queue = queue.expect("cells are planned for this machine's GPUs");
                    let built = Arc::clone(&built);
                    // The send fails only after an interrupt.
                    let _ = queue.send(Ready {
                        job,
                        built,
                        since: Instant::now(),
                    });
                }
            }
            self.host.trim_cache();
        }
    }

    fn test_all(&self, cells: &Queue<Ready>, device: &Device) {
        while let Some(Ready { job, built, since }) = cells.next() {
            if self.withdrawn.get().is_some_and(|it| since < *it) {
                continue;
            }
            let tell = |progress| self.tell(Task::Test(job.place), progress);
            let since = Instant::now();
            let result = cell::test(
                &job,
                &self.host,
                &built.product,
                &TakenGpu { device, since },
                &tell,
            );
            self.finish(&job, result);
        }
    }

    fn tell(&self, task: Task, progress: Progress) {
        // The send fails only when the program is ending.
        let _ = self.news.send(TaskNews::Progress(task, progress));
    }

    fn finish(&self, job: &Job, result: CellResult) {
        let _ = self
            .news
            .send(TaskNews::Finished(job.place, Box::new(result)));
    }
}
