//! A thread for each of this machine's GPUs, each taking the next cell that it can run.

use std::sync::Mutex;

use crate::execute::gpu::Device;
use crate::execute::host::Host;
use crate::execute::{Event, Job, cell};
use crate::report::Verdict;
use crate::sys::interrupt;

pub fn run(devices: &[Device], jobs: &[Job], events: &(dyn Fn(Event<'_>) + Sync)) {
    let Some(first) = jobs.first() else { return };
    let host = Host::prepare(&first.setup);
    let queue = Mutex::new(Vec::from_iter(jobs));
    let next_for = |device: &Device| {
        let mut queue = queue.lock().expect("no holder panics");
        let index = queue
            .iter()
            .position(|job| job.gpu.sm == device.gpu.sm)
            .filter(|_| !interrupt::requested())?;
        Some(queue.remove(index))
    };
    std::thread::scope(|scope| {
        for device in devices {
            scope.spawn(|| {
                while let Some(job) = next_for(device) {
                    let result = match &host {
                        Ok(host) => cell::run(job, host, device, events),
                        Err(error) => job.result(Verdict::Environment, "preflight", error),
                    };
                    events(Event::Finished(&result));
                }
            });
        }
    });
}
