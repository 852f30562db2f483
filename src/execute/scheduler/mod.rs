//! The schedulers, which decide where and when each build and each test runs.

mod local;
mod polling;
mod slurm;

pub use local::Local;
pub use polling::{Scheduler, Task, TaskNews, follow};
pub use slurm::{Cluster, NodeExam, SbatchArguments, Slurm, SlurmGpu, run_assigned};
