//! Who runs which build and which test where.

mod local;
mod polling;
mod slurm;
mod slurm_client;
mod slurm_node;

pub use local::Local;
pub use polling::{Scheduler, Task, TaskNews, follow};
pub use slurm::Slurm;
pub use slurm_client::{SbatchArguments, SlurmGpu};
pub use slurm_node::run_assigned;
