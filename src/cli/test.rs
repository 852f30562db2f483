//! `nvoverlay test`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::json;

use super::console::{FAINT, paint};
use super::generate::open_current;
use super::plan::{self, CellArgs};
use super::report::{cell_line, summary};
use super::test_setup::{SetupArgs, absolute};
use super::{Context, Exit, Failure, Outcome};
use crate::cuda::Sm;
use crate::execute::{
    self, Event, Job, Local, Night, Options, Progress, Scheduler, Slurm, SlurmGpu,
};
use crate::git::Repo;
use crate::plan::{Catalog, Planned};
use crate::report::{Run, visible};
use crate::resolve;
use crate::spec::{EnvName, Filter, Timeout};
use crate::text_type::{Invalid, count, join};

const EXAMPLES: &str = "\
Examples:
  nvoverlay test sci-ml/cudnn-frontend --cuda 13.0 --accept-license '*'
  nvoverlay test cudnn-frontend-1.16.1 --cuda 13.0 --use samples --filter 'Toy sdpa*' --shell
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
    /// Take a cell's earlier result if its ebuild's inputs, the tree, image, GPU and driver are unchanged
    #[arg(long)]
    reuse: bool,
    /// Also try the tests that rules skip, and report those that pass
    #[arg(long)]
    run_skipped: bool,
    /// The time limit of each cell
    #[arg(long, value_name = "TIME", default_value = "4h")]
    timeout: Timeout,
    /// Catch2's random seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// Submit the cells to Slurm, for this GRES type of GPU, which has this architecture and driver
    #[arg(long, value_name = "TYPE=SM[,DRIVER]")]
    slurm: Vec<SlurmGpu>,
    /// An argument for sbatch
    #[arg(
        long,
        value_name = "ARG",
        requires = "slurm",
        allow_hyphen_values = true
    )]
    sbatch: Vec<String>,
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
    /// Show all output as it comes
    #[arg(short, long)]
    verbose: bool,
    /// Build everything afresh, with no binary package and no earlier result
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
    /// Apply skip rules as if the GPU had this architecture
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
        let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
        let catalog = Catalog::new(&update.with_foreign_files()?, &ebuilds);
        let selection = self.cells.selection(&workspace, &ebuilds, &catalog)?;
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
            setup: self.setup.setup(&workspace.project)?,
            options: self.options()?,
            nothing_changed: selection.changed.is_some()
                && !ebuilds.iter().any(|ebuild| selection.has(ebuild)),
        };
        let mut scheduler: Box<dyn Scheduler> = if self.slurm.is_empty() {
            Box::new(Local::new(execute::devices()?))
        } else {
            Box::new(Slurm::new(
                self.slurm.clone(),
                self.sbatch.clone(),
                &night.results,
            ))
        };

        let planned = crate::plan::plan(
            &workspace.project,
            &ebuilds,
            &catalog,
            &selection,
            &scheduler.gpus(),
        );
        let jobs = night.jobs(&planned);
        if self.build.dry_run {
            return dry_run(context, &planned, &jobs);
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
        context.console.progress(format_args!(
            "{} to run, {} excluded",
            count(jobs.len(), "cell"),
            planned.len() - jobs.len()
        ));

        let started = Instant::now();
        let run = night.run(&planned, &mut *scheduler, baseline.as_ref(), |event| {
            self.show(context, started, event);
        })?;
        context
            .console
            .result(&run, || summary(&run, &night.results))?;
        Ok(run.verdict().into())
    }

    fn show(&self, context: &Context, started: Instant, event: Event<'_>) {
        let seconds = started.elapsed().as_secs();
        let clock = paint(FAINT, format!("[{:3}:{:02}]", seconds / 60, seconds % 60));
        let line = match event {
            Event::Progress(job, Progress::Phase(phase)) => {
                format!("{clock} {}: {}", job.cell, visible(&phase))
            }
            Event::Progress(_, Progress::Output(_)) if !self.build.verbose => return,
            Event::Progress(_, Progress::Output(line)) => {
                visible(String::from_utf8_lossy(&line).trim_end()).into_owned()
            }
            Event::Finished(result) => format!("{clock} {}", cell_line(result)),
        };
        context.console.progress(line);
    }

    fn options(&self) -> Result<Options, Failure> {
        let build = &self.build;
        let mut options = Options {
            env: Default::default(),
            debug: build.debug,
            filters: build.filter.clone(),
            run_skipped: self.run_skipped,
            rules_sm: build.sm,
            seed: self.seed,
            timeout: self.timeout,
            clean: build.clean,
            reuse: self.reuse,
            keep_work: build.keep_work,
            shell: build.shell,
        };
        for (name, value) in &build.env {
            options
                .set_variable(name, value)
                .map_err(|error| Exit::Input.because(format!("--env {name}: {error}")))?;
        }
        Ok(options)
    }
}

fn dry_run(context: &Context, planned: &[Planned], jobs: &[Job]) -> Outcome {
    let commands: Vec<_> = jobs.iter().map(Job::command).collect();
    let result = json!({ "cells": Vec::from_iter(planned.iter().map(|planned| &planned.cell)), "commands": commands });
    context.console.result(&result, || {
        format!(
            "{}\n\n{}",
            join(planned.iter().map(plan::line), "\n"),
            commands.join("\n")
        )
    })?;
    Ok(Exit::Fine)
}
