//! Runs builds and cells as jobs of a Slurm cluster.

mod client;
mod cluster;
mod device;
mod doctor;
mod entry;
mod mailbox;
mod node;
mod questions;
mod queue;
mod schedule;
mod words;

pub use cluster::{Cluster, SbatchArguments, SlurmGpu};
pub use doctor::NodeExam;
pub use node::run_assigned;
pub use schedule::Slurm;
