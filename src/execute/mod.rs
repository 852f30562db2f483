//! Builds and tests in containers, on this machine or through Slurm. It collects evidence, and leaves verdicts to `judge`.

mod build;
mod cache;
mod cache_keys;
mod cell;
mod cell_folder;
mod dependencies;
mod doctor;
mod engine;
mod error;
mod fingerprint;
mod gpu;
mod host;
mod job;
mod layers;
mod outlook;
mod portage;
mod product;
mod progress;
mod remedies;
mod reuse;
mod run;
mod scheduler;
mod setup;
mod sources;
mod step;
mod transcript;
mod work_dir;

pub use doctor::{Check, examine};
pub use error::HostError;
pub use gpu::{devices, kinds};
pub use job::Job;
pub use outlook::Outlook;
pub use progress::Progress;
pub use run::{Event, Night, RunError};
pub use scheduler::{Local, SbatchArguments, Scheduler, Slurm, SlurmGpu, Task, run_assigned};
pub use setup::{EngineKind, Options, Setup};
