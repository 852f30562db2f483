//! The options that say how cells run. `test` and `nightly` share them.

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
    /// Use only the GPUs of these GPU architectures, such as 86,90. Each architecture must be present
    #[arg(long, value_name = "SM", value_delimiter = ',')]
    pub gpu: Vec<Sm>,
    /// Also run the tests that a spec's skip rules leave out, and report the ones that pass
    #[arg(long)]
    run_skipped: bool,
    /// The time limit for each build, and for the tests of each cell
    #[arg(long, value_name = "TIME", default_value_t = RunOptions::DEFAULT_TIMEOUT)]
    timeout: Timeout,
    /// The random seed for tests that use Catch2
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// The number of builds that run at the same time. The builds share the CPUs
    #[arg(
        short,
        long,
        value_name = "N",
        default_value = "1",
        conflicts_with = "slurm"
    )]
    jobs: NonZero<usize>,
    /// Show all output of the containers while they run
    #[arg(short, long)]
    verbose: bool,
    /// Build the package with -Og -ggdb, CMake's Debug type, and no stripping
    #[arg(long)]
    debug: bool,
    /// Set a variable for emerge, such as MAKEOPTS=-j4 or MYCMAKEARGS=-DFOO=ON. If you give only NAME, the value comes
    /// from your environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    #[command(flatten)]
    slurm: SlurmArgs,
}

/// The Slurm options. They are separate from `RunArgs` because `doctor` has them too.
#[derive(clap::Args)]
#[command(next_help_heading = "Slurm")]
pub struct SlurmArgs {
    /// Submit the cells to Slurm, for GPUs with this GRES type, GPU architecture and driver version, such as h100=90
    #[arg(long, value_name = "[TYPE=]SM[,DRIVER]")]
    slurm: Vec<SlurmGpu>,
    /// Pass this argument to sbatch for every job
    #[arg(
        long,
        value_name = "ARG",
        requires = "slurm",
        allow_hyphen_values = true
    )]
    sbatch: Vec<String>,
    /// Pass this argument to sbatch for build jobs only
    #[arg(
        long,
        value_name = "ARG",
        requires = "slurm",
        allow_hyphen_values = true
    )]
    sbatch_build: Vec<String>,
    /// The most builds that may be submitted while their cells have not finished. Each of these builds keeps its layers
    /// in the results folder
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

/// Parses one `--env` argument. clap does not do this, because its error would show the value, which may be a secret.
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

    /// Returns the options without the `--env` variables. `with_variables` adds them last, so they can override
    /// options.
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
