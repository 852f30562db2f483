//! Runs cells in containers, on this machine or through Slurm. It collects evidence, and leaves verdicts to `judge`.

mod cache;
mod cache_keys;
mod cell;
mod cell_folder;
mod doctor;
mod engine;
mod error;
mod fingerprint;
mod gpu;
mod host;
mod job;
mod portage;
mod progress;
mod run;
mod scheduler;
mod setup;
mod step;
mod work_dir;

pub use doctor::{Check, examine};
pub use error::HostError;
pub use gpu::devices;
pub use job::Job;
pub use progress::Progress;
pub use run::{Event, Night, RunError};
pub use scheduler::{Local, Scheduler, Slurm, SlurmGpu, run_assigned};
pub use setup::{EngineKind, Options, Setup};
