//! Who runs which cell where.

mod local;
mod polling;
mod slurm;
mod slurm_node;

pub use local::Local;
pub use polling::{Scheduler, Update, follow};
pub use slurm::{Slurm, SlurmGpu};
pub use slurm_node::run_assigned;
