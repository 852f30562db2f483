//! Who runs which build and which test where.

mod local;
mod polling;
mod slurm;
mod slurm_client;
mod slurm_cluster;
mod slurm_doctor;
mod slurm_entry;
mod slurm_mailbox;
mod slurm_node;
mod slurm_queue;
mod slurm_words;

pub use local::Local;
pub use polling::{Scheduler, Task, TaskNews, follow};
pub use slurm::Slurm;
pub use slurm_cluster::{Cluster, SbatchArguments, SlurmGpu};
pub use slurm_doctor::NodeExam;
pub use slurm_node::run_assigned;
