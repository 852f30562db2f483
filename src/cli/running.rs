//! How cells are run: the options that `test` and `nightly` share.

use std::collections::BTreeMap;
use std::num::NonZero;

use super::test_progress::Verbosity;
use super::{CommandError, Context, Exit};
use crate::cuda::Sm;
use crate::execute::{Cluster, Fleet, HostError, RunOptions, SbatchArguments, SlurmGpu};
use crate::spec::{EnvName, Timeout};

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    /// Use only GPUs of these architectures, each of which must be there
    #[arg(long, value_name = "SM", value_delimiter = ',')]
    pub gpu: Vec<Sm>,
    /// Also try the tests that rules skip, and report those that pass
    #[arg(long)]
    run_skipped: bool,
    /// The time limit of each build, and of each cell's tests
    #[arg(long, value_name = "TIME", default_value_t = RunOptions::DEFAULT_TIMEOUT)]
    timeout: Timeout,
    /// Catch2's random seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// How many builds run at once. They share the processors
    #[arg(
        short,
        long,
        value_name = "N",
        default_value = "1",
        conflicts_with = "slurm"
    )]
    jobs: NonZero<usize>,
    /// Show all output as it comes
    #[arg(short, long)]
    verbose: bool,
    /// Build the package with -Og -ggdb, CMake's Debug type, and no stripping
    #[arg(long)]
    debug: bool,
    /// Set a variable for emerge, such as MAKEOPTS=-j4 or MYCMAKEARGS=-DFOO=ON. NAME alone takes its value from the environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    #[command(flatten)]
    slurm: SlurmArgs,
}

/// The options that `doctor` also has.
#[derive(clap::Args)]
#[command(next_help_heading = "Slurm")]
pub struct SlurmArgs {
    /// Submit the cells to Slurm, for GPUs of this GRES type, architecture and driver
    #[arg(long, value_name = "[TYPE=]SM[,DRIVER]")]
    slurm: Vec<SlurmGpu>,
    /// An argument for sbatch
    #[arg(
        long,
        value_name = "ARG",
        requires = "slurm",
        allow_hyphen_values = true
    )]
    sbatch: Vec<String>,
    /// An argument for sbatch, for builds alone
    #[arg(
        long,
        value_name = "ARG",
        requires = "slurm",
        allow_hyphen_values = true
    )]
    sbatch_build: Vec<String>,
    /// How many builds may be submitted and still have cells to run. Each keeps its layers in the results folder
    #[arg(long, value_name = "N", default_value = "16", requires = "slurm")]
    slurm_builds: NonZero<usize>,
}

impl SlurmArgs {
    pub fn cluster(&self) -> Option<Cluster> {
        (!self.slurm.is_empty()).then(|| Cluster {
            gpus: self.slurm.clone(),
            arguments: SbatchArguments {
                all: self.sbatch.clone(),
                builds: self.sbatch_build.clone(),
            },
            open_builds: self.slurm_builds,
        })
    }
}

/// This is not left to clap, whose error would show the value.
fn variable(text: &str) -> Result<(EnvName, String), CommandError> {
    let refuse = |why: String| Exit::Input.because(format!("--env: {why}"));
    let (name, value) = text
        .split_once('=')
        .map_or((text, None), |(name, value)| (name, Some(value.to_owned())));
    let name: EnvName = name.parse().map_err(|error| refuse(format!("{error}")))?;
    let value = value.or_else(|| std::env::var(name.as_str()).ok());
    let unset = || {
        refuse(format!(
            "{name} is not set; export it, or write {name}=VALUE"
        ))
    };
    let value = value.ok_or_else(unset)?;
    Ok((name, value))
}

impl RunArgs {
    pub fn uses_slurm(&self) -> bool {
        self.slurm.cluster().is_some()
    }

    pub fn fleet(&self) -> Result<Fleet, HostError> {
        match self.slurm.cluster() {
            Some(cluster) => Fleet::slurm(cluster, &self.gpu),
            None => Fleet::here(&self.gpu),
        }
    }

    pub fn verbosity(&self, context: &Context) -> Verbosity {
        if self.verbose {
            Verbosity::Output
        } else if context.console.is_terminal() {
            Verbosity::Live
        } else {
            Verbosity::Steps
        }
    }

    /// Less the variables, which come last, since they may override others.
    pub fn options(&self) -> RunOptions {
        RunOptions {
            env: BTreeMap::new(),
            debug: self.debug,
            filters: Vec::new(),
            run_skipped: self.run_skipped,
            rules_sm: None,
            seed: self.seed,
            timeout: self.timeout,
            clean: false,
            reuse: false,
            keep_work: false,
            shell: false,
            build_only: false,
            published: "HEAD".to_owned(),
            builds_at_once: self.jobs.get(),
        }
    }

    pub fn with_variables(&self, mut options: RunOptions) -> Result<RunOptions, CommandError> {
        for text in &self.env {
            let (name, value) = variable(text)?;
            options
                .set_variable(&name, &value)
                .map_err(|error| Exit::Input.because(format!("--env {name}: {error}")))?;
        }
        Ok(options)
    }
}
