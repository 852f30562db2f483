//! Who runs which build and which test where.

mod local;
mod polling;
mod slurm;

pub use local::Local;
pub use polling::{Scheduler, Task, TaskNews, follow};
pub use slurm::{Cluster, NodeExam, SbatchArguments, Slurm, SlurmGpu, run_assigned};
