//! `nvoverlay test`.

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::json;

use super::cells::CellArgs;
use super::generate::open_current;
use super::plan;
use super::report::summary;
use super::test_progress::{Style, Watcher};
use super::test_setup::{SetupArgs, absolute};
use super::{Context, Exit, Failure, Outcome};
use crate::bump::Workspace;
use crate::cuda::{Gpu, Sm};
use crate::execute::{
    self, Job, Local, Night, Options, Outlook, SbatchArguments, Scheduler, Setup, Slurm, SlurmGpu,
};
use crate::gentoo::Digest;
use crate::git::Repo;
use crate::plan::Planned;
use crate::report::Run;
use crate::resolve;
use crate::spec::{EnvName, Filter, Timeout};
use crate::text_type::{Invalid, join};

const EXAMPLES: &str = "\
Examples:
  nvoverlay test sci-ml/cudnn-frontend --cuda 13.0 --accept-license '*'
  nvoverlay test cudnn-frontend-1.16.1 --cuda 13.0 --use samples --filter 'Toy sdpa*' --shell
  nvoverlay test --build-only --sm 90 --changed-since origin/main
  nvoverlay test --reuse --results nights/tonight --baseline nights/last
  nvoverlay test --slurm h100=90 --slurm a40=86 --sbatch=--partition=gpu";

/// Emerge packages in containers, and run their tests on GPUs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder for reports and logs. A run that was cut off goes on from there [default: results in the project]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    /// Compare with these earlier results
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Take a cell's earlier result if its inputs and dependencies, the image, GPU and driver are unchanged
    #[arg(long)]
    reuse: bool,
    /// Also try the tests that rules skip, and report those that pass
    #[arg(long)]
    run_skipped: bool,
    /// The time limit of each build, and of each cell's tests
    #[arg(long, value_name = "TIME", default_value = "4h")]
    timeout: Timeout,
    /// Catch2's random seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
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
    #[command(flatten)]
    cells: CellArgs,
    #[command(flatten)]
    setup: SetupArgs,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Build")]
struct BuildArgs {
    /// Say what would run, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Build and install, with no GPU, and run no test
    #[arg(long, conflicts_with_all = ["filter", "run_skipped"])]
    build_only: bool,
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
    /// Build everything afresh, with no layer, binary package or earlier result
    #[arg(long, conflicts_with = "reuse")]
    clean: bool,
    /// Build the package with -Og -ggdb, CMake's Debug type, and no stripping
    #[arg(long)]
    debug: bool,
    /// Set a variable for emerge, such as MAKEOPTS=-j4 or MYCMAKEARGS=-DFOO=ON
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(EnvName, String)>,
    /// Run only tests whose names match, where * stands for any text
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<Filter>,
    /// Apply skip rules as if the GPU had this architecture. With --build-only, build for it
    #[arg(long, value_name = "N", env = "GPU_TEST_SM")]
    sm: Option<Sm>,
    /// Keep the build folder, as work/ in the cell's results
    #[arg(long)]
    keep_work: bool,
    /// If the emerge fails, open a shell in its container. Takes one cell
    #[arg(long, conflicts_with_all = ["slurm", "reuse"])]
    shell: bool,
}

fn variable(text: &str) -> Result<(EnvName, String), Invalid> {
    let (name, value) = text
        .split_once('=')
        .ok_or_else(|| Invalid::new(text, "a variable", "write NAME=VALUE"))?;
    Ok((name.parse()?, value.to_owned()))
}

impl Args {
    pub fn run(self, context: &Context) -> Outcome {
        let (workspace, update) = open_current(context)?;
        let setup = self.setup(&workspace)?;
        let overlay = workspace.whole_overlay(&update)?;
        let specified = resolve::all(&workspace.project, &workspace.locks)?;
        let chosen = self
            .cells
            .choose(context, &workspace, &specified, &overlay, &setup)?;
        let baseline = self.baseline.as_deref().map(Run::load).transpose()?;
        let repo = Repo::open_if_any(&context.root).ok().flatten();
        let night = Night {
            results: absolute(
                self.results
                    .clone()
                    .unwrap_or_else(|| context.root.join("results")),
            )?,
            overlay_commit: repo.as_ref().and_then(Repo::head).map(|head| head.id()),
            overlay_digest: update.digest(),
            overlay,
            setup,
            options: self.options()?,
            nothing_changed: chosen.nothing_changed,
        };
        let mut scheduler = self.scheduler(&night.results)?;
        let planned = chosen.plan(&scheduler.gpus())?;
        let jobs = night.jobs(&planned);
        let outlook = Outlook::new(&planned, &night.setup);
        if self.build.dry_run {
            return dry_run(context, &planned, &jobs, &outlook);
        }
        if self.build.shell && (jobs.len() > 1 || !std::io::stdin().is_terminal()) {
            return Err(Exit::Input.because(
                "--shell needs a terminal and one cell; name a version, and narrow it with --cuda",
            ));
        }
        planned
            .iter()
            .filter(|_| jobs.is_empty())
            .for_each(|planned| context.console.progress(plan::line(planned)));
        context.console.progress(outlook);

        let mut watcher = Watcher::new(&context.console, self.style(context));
        let run = night.run(&planned, &mut *scheduler, baseline.as_ref(), |event| {
            watcher.show(event);
        });
        drop(watcher);
        let run = run?;
        context
            .console
            .result(&run, || summary(&run, &night.results))?;
        Ok(Exit::from(&run))
    }

    fn setup(&self, workspace: &Workspace) -> Result<Setup, Failure> {
        let mut setup = self.setup.setup(workspace)?;
        if self.build.clean {
            let this_run = format!("{:?} {}", SystemTime::now(), std::process::id());
            setup.private_entries = Some(format!("clean-{:.8}-", Digest::sha256(this_run)));
            setup.binary_host = false;
        }
        Ok(setup)
    }

    fn scheduler(&self, results: &Path) -> Result<Box<dyn Scheduler>, Failure> {
        if !self.slurm.is_empty() {
            let arguments = SbatchArguments {
                all: self.sbatch.clone(),
                builds: self.sbatch_build.clone(),
            };
            return Ok(Box::new(Slurm::new(self.slurm.clone(), arguments, results)));
        }
        Ok(Box::new(match (self.build.build_only, self.build.sm) {
            (false, _) => Local::new(execute::devices()?),
            (true, Some(sm)) => Local::building_for(vec![Gpu { sm, driver: None }]),
            (true, None) => {
                Local::building_for(execute::kinds(&execute::devices().unwrap_or_default()))
            }
        }))
    }

    fn style(&self, context: &Context) -> Style {
        if self.build.verbose {
            Style::Output
        } else if context.console.is_terminal() && !self.build.shell {
            Style::Live
        } else {
            Style::Steps
        }
    }

    fn options(&self) -> Result<Options, Failure> {
        let build = &self.build;
        let mut options = Options {
            env: Default::default(),
            debug: build.debug,
            filters: build.filter.clone(),
            run_skipped: self.run_skipped,
            rules_sm: build.sm.filter(|_| !build.build_only),
            seed: self.seed,
            timeout: self.timeout,
            clean: build.clean,
            reuse: self.reuse,
            keep_work: build.keep_work,
            shell: build.shell,
            build_only: build.build_only,
            builds_at_once: build.jobs.get(),
        };
        for (name, value) in &build.env {
            options
                .set_variable(name, value)
                .map_err(|error| Exit::Input.because(format!("--env {name}: {error}")))?;
        }
        Ok(options)
    }
}

fn dry_run(context: &Context, planned: &[Planned], jobs: &[Job], outlook: &Outlook) -> Outcome {
    let commands: Vec<_> = jobs.iter().map(Job::command).collect();
    let cells = Vec::from_iter(planned.iter().map(|planned| &planned.cell));
    let result = json!({ "cells": cells, "commands": commands, "outlook": outlook });
    context.console.progress(outlook);
    context.console.result(&result, || {
        format!(
            "{}\n\n{}",
            join(planned.iter().map(plan::line), "\n"),
            commands.join("\n")
        )
    })?;
    Ok(Exit::Fine)
}
