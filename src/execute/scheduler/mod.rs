//! Who runs which cell where.

mod local;
mod slurm;

pub use slurm::{SlurmGpu, run_assigned};

use super::gpu::Device;
use super::{Event, Job};
use crate::cuda::Gpu;

pub enum Scheduler {
    /// This machine's GPUs, one cell on each at a time.
    Local(Vec<Device>),
    Slurm {
        gpus: Vec<SlurmGpu>,
        sbatch_arguments: Vec<String>,
    },
}

impl Scheduler {
    /// The kinds of GPU to plan for: one for each architecture.
    pub fn gpus(&self) -> Vec<Gpu> {
        let mut gpus: Vec<_> = match self {
            Self::Local(devices) => devices.iter().map(|device| device.gpu.clone()).collect(),
            Self::Slurm { gpus, .. } => gpus.iter().map(|kind| kind.gpu.clone()).collect(),
        };
        gpus.sort_by_key(|gpu| gpu.sm);
        gpus.dedup_by_key(|gpu| gpu.sm);
        gpus
    }

    /// Reports each job as `Event::Finished`, unless the run is interrupted first.
    pub(super) fn run(&self, jobs: &[Job], events: &(dyn Fn(Event<'_>) + Sync)) {
        match self {
            Self::Local(devices) => local::run(devices, jobs, events),
            Self::Slurm {
                gpus,
                sbatch_arguments,
            } => slurm::run(gpus, sbatch_arguments, jobs, events),
        }
    }
}
