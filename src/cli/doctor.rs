//! `nvoverlay doctor`.

use std::path::PathBuf;

use itertools::join;
use serde_json::json;

use super::cells::CellArgs;
use super::console::{BAD, GOOD, paint};
use super::running::SlurmArgs;
use super::test_setup::{SetupArgs, absolute};
use super::{CommandResult, Context, Exit, terms};
use crate::cuda::Gpu;
use crate::execute::{self, Check, NodeExam, Outlook, RunOptions};
use crate::project::{Snapshot, Workspace};
use crate::results::visible;
use crate::spec::Timeout;

const EXAMPLES: &str = "\
Examples:
  nvoverlay doctor
  nvoverlay doctor --image /srv/stage3 --tree /srv/gentoo
  nvoverlay doctor --slurm h100=90 --sbatch=--partition=gpu";

/// Check that this machine, or one Slurm node of each kind, can run `test`, and say how to fix each problem
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::CELL, terms::LAYER, terms::GATE], EXAMPLES))]
pub struct Args {
    /// With --slurm: the results folder, which all nodes must share [default: results/ in the project]
    #[arg(long, value_name = "DIR", requires = "slurm")]
    results: Option<PathBuf>,
    /// With --slurm: the time limit that you will give to `test`. The cluster must allow this limit
    #[arg(long, value_name = "TIME", default_value_t = RunOptions::DEFAULT_TIMEOUT, requires = "slurm")]
    timeout: Timeout,
    #[command(flatten)]
    cells: CellArgs,
    #[command(flatten)]
    setup: SetupArgs,
    #[command(flatten)]
    slurm: SlurmArgs,
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let workspace = Workspace::load(&context.root)?;
        let setup = self.setup.setup(&workspace)?;
        if !setup.overlay.is_dir() {
            return Err(Exit::Finding.because("there is no overlay yet; run `nvoverlay generate`"));
        }
        let snapshot = Snapshot::generate(workspace)?;
        let estimate = |gpus: &[Gpu]| {
            let planned = self.cells.plan(context, &snapshot, &setup, gpus);
            planned.map(|planned| Outlook::new(&planned, &setup).bytes)
        };
        let checks = if let Some(cluster) = &self.slurm.cluster() {
            let usual = context.root.join("results");
            let exam = NodeExam {
                cluster,
                project: &absolute(&context.root)?,
                results: &absolute(self.results.as_ref().unwrap_or(&usual))?,
                setup: &setup,
                estimate: estimate(&cluster.kinds())?,
                limit: self.timeout.0,
            };
            exam.run(|line| context.console.progress(visible(&line)))?
        } else {
            let devices = execute::devices();
            let gpus = execute::kinds(devices.as_deref().unwrap_or_default());
            execute::examine(&setup, &devices, &estimate(&gpus)?)
        };
        let line = |check: &Check| {
            let mark = if check.ok {
                paint(GOOD, "ok  ")
            } else {
                paint(BAD, "FAIL")
            };
            let remedy = check
                .remedy
                .as_ref()
                .map(|remedy| format!("\n     {remedy}"))
                .unwrap_or_default();
            format!("{mark} {}: {}{remedy}", check.name, visible(&check.detail))
        };
        let ready = checks.iter().all(|check| check.ok);
        context
            .console
            .result(&json!({ "ready": ready, "checks": checks }), || {
                join(checks.iter().map(line), "\n")
            })?;
        Ok(if ready { Exit::Fine } else { Exit::Environment })
    }
}
