//! A thread for each of this machine's GPUs, each taking the next cell that it can run.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::polling::{Scheduler, Update};
use crate::cuda::Gpu;
use crate::execute::cell;
use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::host::Host;
use crate::execute::job::Job;
use crate::judge::Judgement;
use crate::report::Phase;
use crate::sys::interrupt;

const POLL: Duration = Duration::from_millis(100);
/// With more unread than this, a cell waits for the terminal.
const MAX_UPDATES: usize = 256;

/// The jobs that no thread has taken, each with its place.
type Queue = Mutex<Vec<(usize, Job)>>;

pub struct Local {
    devices: Vec<Device>,
    queue: Arc<Queue>,
    updates: Option<Receiver<Update>>,
}

impl Local {
    pub fn new(devices: Vec<Device>) -> Self {
        Self {
            devices,
            queue: Arc::default(),
            updates: None,
        }
    }
}

impl Scheduler for Local {
    fn gpus(&self) -> Vec<Gpu> {
        Gpu::kinds(self.devices.iter().map(|device| &device.gpu))
    }

    fn submit(&mut self, jobs: &[Job]) {
        let Some(first) = jobs.first() else { return };
        let host = Arc::new(Host::prepare(&first.setup));
        self.queue = Arc::new(Mutex::new(jobs.iter().cloned().enumerate().collect()));
        let (sender, receiver) = mpsc::sync_channel(MAX_UPDATES);
        self.updates = Some(receiver);
        for device in &self.devices {
            let worker = Worker {
                device: device.clone(),
                host: Arc::clone(&host),
                queue: Arc::clone(&self.queue),
                updates: sender.clone(),
            };
            std::thread::spawn(move || worker.run());
        }
    }

    fn poll(&mut self) -> Option<Vec<Update>> {
        match self.updates.as_ref()?.recv_timeout(POLL) {
            Ok(update) => Some(vec![update]),
            Err(RecvTimeoutError::Timeout) => Some(Vec::new()),
            Err(RecvTimeoutError::Disconnected) => None,
        }
    }

    /// A running cell sees the interrupt by itself.
    fn cancel(&mut self) {
        self.queue.lock().expect("no holder panics").clear();
    }
}

struct Worker {
    device: Device,
    host: Arc<Result<Host, HostError>>,
    queue: Arc<Queue>,
    updates: SyncSender<Update>,
}

impl Worker {
    fn run(self) {
        while let Some((place, job)) = self.next_job() {
            let tell = |progress| self.send(Update::Progress(place, progress));
            let result = match &*self.host {
                Ok(host) => cell::run(&job, host, &self.device, &tell),
                Err(error) => job.result(Judgement::machine_fault(Phase::Preflight, error)),
            };
            self.send(Update::Finished(place, Box::new(result)));
        }
    }

    fn next_job(&self) -> Option<(usize, Job)> {
        let mut queue = self.queue.lock().expect("no holder panics");
        let index = queue
            .iter()
            .position(|(_, job)| job.gpu == self.device.gpu)?;
        (!interrupt::requested()).then(|| queue.remove(index))
    }

    fn send(&self, update: Update) {
        // This fails only when the program is ending.
        let _ = self.updates.send(update);
    }
}
