//! `nvoverlay test`.

use std::io::IsTerminal;
use std::path::PathBuf;

use itertools::join;
use serde_json::json;

use super::cells::CellArgs;
use super::generate::open_current;
use super::plan;
use super::publish::USUAL_BRANCH;
use super::running::RunArgs;
use super::summary::summary;
use super::test_pin::PinnedRun;
use super::test_progress::{Verbosity, Watcher};
use super::test_setup::{SetupArgs, absolute};
use super::{CommandError, CommandResult, Context, Exit, terms};
use crate::cuda::{Gpu, Sm};
use crate::execute::{
    self, Fleet, HostError, Job, Outlook, RunNews, RunOptions, Setup, TestRun, repeat,
};
use crate::git::Repo;
use crate::night::{Bench, Coverage, Machines, NightError, Tries};
use crate::plan::Planned;
use crate::project::{Snapshot, Workspace};
use crate::report::{self, Neighbours};
use crate::results::Run;
use crate::spec::Filter;

const EXAMPLES: &str = "\
Examples:
  nvoverlay test sci-ml/cudnn-frontend --cuda 13.0 --accept-license '*'
  nvoverlay test cudnn-frontend-1.16.1 --cuda 13.0 --use samples --filter 'Toy sdpa*' --shell
  nvoverlay test --build-only --sm 90 --changed-since origin/main
  nvoverlay test --reuse --results nights/tonight --baseline nights/last
  nvoverlay test --slurm h100=90 --slurm a40=86 --sbatch=--partition=gpu";

/// Emerge packages in containers, and run their tests on GPUs
#[derive(clap::Args)]
#[command(after_help = terms::after_help(
    &[terms::CELL, terms::LAYER, terms::GATE, terms::SPEC],
    EXAMPLES
))]
pub struct Args {
    /// The folder for reports and logs. An interrupted run continues from what this folder has [default: results/ in
    /// the project]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    /// Compare with the earlier results in this folder
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Reuse a cell's earlier result if nothing has changed: the files and settings that the build depends on, the
    /// dependencies, the container image, the GPU and the driver
    #[arg(long)]
    reuse: bool,
    #[command(flatten)]
    cells: CellArgs,
    #[command(flatten)]
    running: RunArgs,
    #[command(flatten)]
    setup: SetupArgs,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Build")]
struct BuildArgs {
    /// Show what would run, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Build and install the packages, but run no tests. No GPU is needed
    #[arg(long, conflicts_with_all = ["filter", "run_skipped", "gpu"])]
    build_only: bool,
    /// Build everything from the start, and use no cached layer, binary package or earlier result
    #[arg(long, conflicts_with = "reuse")]
    clean: bool,
    /// Run only the tests whose names match this pattern. In the pattern, * stands for any text
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<Filter>,
    /// Apply a spec's skip rules as if the GPU had this GPU architecture. With --build-only, build for this
    /// architecture
    #[arg(long, value_name = "N", env = "GPU_TEST_SM")]
    sm: Option<Sm>,
    /// Keep the build folder, as work/ in the results of the cell
    #[arg(long)]
    keep_work: bool,
    /// If emerge fails, open a shell in its container. You must choose exactly one cell
    #[arg(long, conflicts_with_all = ["slurm", "reuse"])]
    shell: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let (mut workspace, mut update) = open_current(context)?;
        let locks = workspace.locks_with_named_holds(self.cells.arguments());
        if locks != workspace.locks {
            workspace = workspace.with_locks(locks)?;
            update = workspace.compare(&workspace.locks)?;
        }
        let setup = self.setup(&workspace)?;
        let snapshot = Snapshot::updated(workspace, &update)?;
        let baseline = self.baseline.as_deref().map(Run::load).transpose()?;
        let chosen = self
            .cells
            .choose(context, &snapshot, Run::links(&baseline), &setup)?;
        let repo = Repo::open_if_any(&context.root).ok().flatten();
        let published = self.published(&snapshot, repo.as_ref());
        let mut test_run = TestRun {
            results: absolute(
                self.results
                    .clone()
                    .unwrap_or_else(|| context.root.join("results")),
            )?,
            overlay_commit: repo.as_ref().and_then(Repo::head).map(|head| head.id()),
            overlay_digest: snapshot.digest.clone(),
            overlay: &snapshot.overlay,
            catalog: &snapshot.catalog,
            published: None,
            setup,
            options: self.options(published.as_ref().map(|it| it.0))?,
            nothing_changed: chosen.nothing_changed,
            deadline: None,
        };
        let fleet = self.fleet()?;
        let planned = chosen.plan(&fleet.gpus())?;
        let jobs = test_run.jobs(&planned);
        let outlook = Outlook::new(&planned, &test_run.setup);
        if self.build.dry_run {
            return dry_run(context, &planned, &jobs, &outlook);
        }
        if self.build.shell && (jobs.len() > 1 || !std::io::stdin().is_terminal()) {
            return Err(Exit::Input.because(
                "--shell needs a terminal and one cell; name one version, and choose one CUDA release with --cuda",
            ));
        }
        planned
            .iter()
            .filter(|_| jobs.is_empty())
            .for_each(|planned| context.console.progress(plan::line(planned)));
        context.console.progress(outlook);

        // A run that has no cells must not pull a container image.
        let console = &context.console;
        let pin = || PinnedRun::new(test_run.setup.clone(), &fleet, &test_run.results, console);
        let pinned = (!jobs.is_empty()).then(pin).transpose()?;
        if let Some(pinned) = &pinned {
            test_run.setup = pinned.setup.clone();
        }

        let mut watcher = Watcher::new(&context.console, self.verbosity(context));
        let mut scheduler = fleet.scheduler(&test_run.results);
        let write = |run: &Run| report::write_all(run, &test_run.results, &Neighbours::default());
        let run = test_run.run(&planned, &mut *scheduler, |event| match event {
            // Replace the earlier report at once, so that a killed run does not leave it behind. An error is ignored
            // here, because the last write reports a failing disk.
            RunNews::Began(run) => drop(write(run)),
            event => watcher.show(event),
        });
        let mut run = run?;
        let tries = Tries::of(test_run.results.clone());
        tries.clear()?;
        let before = chosen
            .before
            .as_ref()
            .or(published.as_ref().map(|it| &it.1));
        if let Some(before) = before.filter(|_| run.complete && test_run.options.is_routine()) {
            let mut machines = Machines {
                fleet: &fleet,
                setup: test_run.setup.clone(),
                options: test_run.options.clone(),
                tries,
                deadline: None,
                say: &|line| context.console.progress(line),
                watch: &mut |event| watcher.show(event),
            };
            let excuses_failures = chosen.before.is_some() && test_run.options.can_prove();
            let bench = Bench::new(&mut machines, Coverage::default(), chosen.links.clone());
            match bench.complete(&mut run, &planned, before, &snapshot, excuses_failures) {
                Err(NightError::Interrupted) => run.complete = false,
                added => added?,
            }
        }
        drop(watcher);
        if let Some(pinned) = &pinned {
            pinned.finish(&test_run.results, console);
        }
        report::analyse(&mut run, baseline.as_ref());
        write(&run)?;
        context
            .console
            .result(&run, || summary(&run, &test_run.results))?;
        Ok(Exit::from(&run))
    }

    /// Returns the state that new versions are compared with when there is no `--changed-since`: the usual published
    /// branch, or else HEAD. A branch that cannot be read gives `None`, because it must not stop the tests.
    fn published(&self, now: &Snapshot, repo: Option<&Repo>) -> Option<(&'static str, Snapshot)> {
        let repo = repo.filter(|_| self.cells.changed_since.is_none())?;
        let (name, commit) = match repo.published_commit(USUAL_BRANCH) {
            Ok(Some(id)) => (USUAL_BRANCH, repo.at(&id).ok()?),
            _ => ("HEAD", repo.head()?),
        };
        Some((name, now.earlier(&commit).ok()?))
    }

    fn setup(&self, workspace: &Workspace) -> Result<Setup, CommandError> {
        let mut setup = self.setup.setup(workspace)?;
        if self.build.clean {
            setup.take_nothing_ready_made();
        }
        Ok(setup)
    }

    fn fleet(&self) -> Result<Fleet, HostError> {
        if !self.build.build_only || self.running.uses_slurm() {
            return self.running.fleet();
        }
        Ok(Fleet::BuildingFor(match self.build.sm {
            Some(sm) => vec![Gpu::with_any_driver(sm)],
            None => execute::kinds(&execute::devices().unwrap_or_default()),
        }))
    }

    fn verbosity(&self, context: &Context) -> Verbosity {
        match self.running.verbosity(context) {
            Verbosity::Live if self.build.shell => Verbosity::Steps,
            verbosity => verbosity,
        }
    }

    fn options(&self, published: Option<&str>) -> Result<RunOptions, CommandError> {
        let build = &self.build;
        let published = self.cells.changed_since.as_deref().or(published);
        self.running.with_variables(RunOptions {
            filters: build.filter.clone(),
            rules_sm: build.sm.filter(|_| !build.build_only),
            clean: build.clean,
            reuse: self.reuse,
            keep_work: build.keep_work,
            shell: build.shell,
            build_only: build.build_only,
            published: published.unwrap_or_default().to_owned(),
            ..self.running.options()
        })
    }
}

fn dry_run(
    context: &Context,
    planned: &[Planned],
    jobs: &[Job],
    outlook: &Outlook,
) -> CommandResult {
    let commands: Vec<_> = jobs.iter().map(repeat::command).collect();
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
