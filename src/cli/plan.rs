//! `nvoverlay plan`.

use itertools::join;
use serde_json::json;

use super::cells::CellArgs;
use super::console::{FAINT, GOOD, paint};
use super::test_setup::SetupArgs;
use super::{CommandResult, Context, Exit, terms};
use crate::cuda::{Gpu, Sm};
use crate::execute;
use crate::gentoo::Version;
use crate::plan::Planned;
use crate::project::{Snapshot, Workspace};
use crate::text_type::count;

const EXAMPLES: &str = "\
Examples:
  nvoverlay plan dev-libs/cudnn --sm 70 --driver 580.95.05
  nvoverlay plan --changed-since origin/main --sm 90 --json";

/// Show the cells that `test` would run, and the reason for each cell that cannot run
#[derive(clap::Args)]
#[command(after_help = terms::after_help(&[terms::CELL, terms::GATE], EXAMPLES))]
pub struct Args {
    /// Plan for this GPU architecture, such as 90 for sm_90 [default: this machine's GPUs]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    sm: Vec<Sm>,
    /// Plan for this version of NVIDIA's driver
    #[arg(long, value_name = "V")]
    driver: Option<Version>,
    #[command(flatten)]
    cells: CellArgs,
    // A container is needed only for ebuilds that have no spec, because Portage in the container describes them.
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn line(Planned { cell, .. }: &Planned) -> String {
    let reason = cell
        .reason
        .as_ref()
        .map(|reason| format!("\n       {reason}"))
        .unwrap_or_default();
    if !cell.runnable {
        return paint(FAINT, format!("skip {cell}{reason}"));
    }
    let pins = join(
        cell.dependencies
            .iter()
            .map(|(name, version)| format!(" {}-{version}", name.name())),
        ",",
    );
    format!(
        "{}  {cell}{}{pins}{reason}",
        paint(GOOD, "run"),
        if pins.is_empty() { "" } else { " with" }
    )
}

impl Args {
    pub fn run(self, context: &Context) -> CommandResult {
        let snapshot = Snapshot::generate(Workspace::load(&context.root)?)?;
        let mut gpus: Vec<_> = if self.sm.is_empty() {
            execute::kinds(&execute::devices().unwrap_or_default())
        } else {
            self.sm.iter().copied().map(Gpu::with_any_driver).collect()
        };
        if gpus.is_empty() && self.driver.is_some() {
            return Err(Exit::Input.because("there is no GPU here, so --driver needs --sm"));
        } else if gpus.is_empty() {
            context.console.progress(
                "note: there is no GPU here, so the plan ignores what a GPU supports; name a GPU architecture with --sm",
            );
        }
        if let Some(driver) = &self.driver {
            for gpu in &mut gpus {
                gpu.driver = Some(driver.clone());
            }
        }

        let planned = self.cells.plan(
            context,
            &snapshot,
            &self.setup.setup(&snapshot.workspace)?,
            &gpus,
        )?;
        let runnable = planned
            .iter()
            .filter(|planned| planned.cell.runnable)
            .count();
        let text = || {
            format!(
                "{}\n{runnable} of {} can run",
                join(planned.iter().map(line), "\n"),
                count(planned.len(), "cell")
            )
        };
        context.console.result(
            &json!({ "cells": Vec::from_iter(planned.iter().map(|planned| &planned.cell)) }),
            text,
        )?;
        Ok(Exit::Fine)
    }
}
