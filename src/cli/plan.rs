//! `nvoverlay plan`, and the choice of cells that `test` shares with it.

use std::collections::BTreeSet;

use serde_json::json;

use super::console::{FAINT, GOOD, paint};
use super::{Context, Exit, Failure, Outcome};
use crate::bump::Workspace;
use crate::cuda::{Gpu, Sm};
use crate::execute;
use crate::gentoo::{Atom, Version, VersionRange, split_version};
use crate::git::Repo;
use crate::plan::{self, Catalog, Planned, Selection};
use crate::resolve::{self, Ebuild};
use crate::spec::UseChoice;
use crate::text_type::{count, join};

const EXAMPLES: &str = "\
Examples:
  nvoverlay plan dev-libs/cudnn --sm 70 --driver 580.95.05
  nvoverlay plan --changed-since origin/main --sm 90 --json";

/// Show the test matrix, with the reason for each cell that cannot run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Plan for this GPU architecture [default: this machine's GPUs]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    sm: Vec<Sm>,
    /// Plan for this driver version
    #[arg(long, value_name = "V")]
    driver: Option<Version>,
    #[command(flatten)]
    cells: CellArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cells")]
pub struct CellArgs {
    /// Names or atoms, such as cudnn or =sci-ml/cudnn-frontend-1.16.1 [default: every package]
    #[arg(value_name = "PKG")]
    packages: Vec<String>,
    /// Only these CUDA releases, such as 13.0, 12 or ">=12.8"
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    cuda: Vec<VersionRange>,
    /// A USE set: default, minimal, maximal, or changes such as "samples -rdma". Repeat it for several
    #[arg(long = "use", value_name = "SET", allow_hyphen_values = true)]
    use_sets: Vec<UseChoice>,
    /// Build against a version of a dependency that matches, and not the newest that can run
    #[arg(long, value_name = "ATOM")]
    with: Vec<String>,
    /// Only versions whose inputs changed since this git revision, which includes their dependencies
    #[arg(long, value_name = "REV")]
    changed_since: Option<String>,
}

impl CellArgs {
    pub fn plan(&self, workspace: &Workspace, gpus: &[Gpu]) -> Result<Vec<Planned>, Failure> {
        let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
        let overlay = workspace.whole_overlay(&workspace.compare(&workspace.locks)?)?;
        let catalog = Catalog::new(&overlay, &ebuilds);
        let selection = self.selection(workspace, &ebuilds, &catalog)?;
        Ok(plan::plan(
            &workspace.project,
            &ebuilds,
            &catalog,
            &selection,
            gpus,
        ))
    }

    pub fn selection(
        &self,
        workspace: &Workspace,
        ebuilds: &[Ebuild<'_>],
        catalog: &Catalog,
    ) -> Result<Selection, Failure> {
        let atoms = |texts: &[String]| {
            texts
                .iter()
                .map(|text| atom(workspace, ebuilds, text))
                .collect::<Result<Vec<_>, _>>()
        };
        let selection = Selection {
            atoms: atoms(&self.packages)?,
            with: atoms(&self.with)?,
            ..Selection::default()
        };
        for choice in &self.use_sets {
            let UseChoice::Listed(changes) = choice else {
                continue;
            };
            let known = |flag| {
                ebuilds
                    .iter()
                    .any(|ebuild| selection.has(ebuild) && ebuild.flags.contains_key(flag))
            };
            if let Some(change) = changes.iter().find(|change| !known(&change.flag)) {
                return Err(Exit::Input
                    .because(format!("no selected package has the flag {}", change.flag)));
            }
        }
        let toolkits = || {
            ebuilds
                .iter()
                .filter(|ebuild| ebuild.support.is_some())
                .map(|ebuild| &ebuild.release.version)
        };
        if let Some(range) = self
            .cuda
            .iter()
            .find(|range| !toolkits().any(|version| range.contains(version)))
        {
            let releases: BTreeSet<_> = toolkits().map(|version| version.cut(2)).collect();
            return Err(Exit::Input.because(format!(
                "no toolkit matches --cuda {range}; the overlay has [{}]",
                join(releases, ", ")
            )));
        }
        let changed = self.changed_since.as_ref().map(|revision| {
            let then = Repo::open(&workspace.project.root)?
                .at(revision)?
                .overlay(workspace.place().folder())?;
            let changed = catalog.changed_since(&Catalog::new(&then, ebuilds));
            Ok::<_, Failure>(changed.iter().map(|listed| listed.path.clone()).collect())
        });
        Ok(Selection {
            changed: changed.transpose()?,
            cuda: self.cuda.clone(),
            use_sets: self.use_sets.clone(),
            ..selection
        })
    }
}

fn name_in(atom: &str) -> &str {
    let rest = atom.trim_start_matches(['<', '>', '=', '~']);
    let name = rest.split([':', '[', '*']).next().unwrap_or(rest);
    split_version(name).map_or(name, |(name, _)| name)
}

/// An atom as people type it. The category of a package that has a spec may be left out.
pub fn parse_atom(workspace: &Workspace, text: &str) -> Result<Atom, Failure> {
    let name = name_in(text);
    let package = if name.contains('/') {
        name
    } else {
        &workspace.project.package(name)?.name
    };
    Atom::from_argument(&text.replacen(name, package, 1))
        .map_err(|error| Exit::Input.because(error))
}

/// An atom that matches one of the specs' ebuilds.
fn atom(workspace: &Workspace, ebuilds: &[Ebuild<'_>], text: &str) -> Result<Atom, Failure> {
    let package = &workspace.project.package(name_in(text))?.name;
    let atom = parse_atom(workspace, text)?;
    if !ebuilds.iter().any(|ebuild| ebuild.matches(&atom)) {
        let versions = ebuilds
            .iter()
            .filter(|ebuild| ebuild.name() == package)
            .map(|ebuild| &ebuild.version);
        return Err(Exit::Input.because(format!(
            "no version matches {text}; {package} has: {}",
            join(versions, ", ")
        )));
    }
    Ok(atom)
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
    pub fn run(self, context: &Context) -> Outcome {
        let workspace = Workspace::load(&context.root)?;
        let mut gpus: Vec<_> = match self.sm.is_empty() {
            true => execute::kinds(&execute::devices().unwrap_or_default()),
            false => self.sm.iter().map(|&sm| Gpu { sm, driver: None }).collect(),
        };
        if gpus.is_empty() && self.driver.is_some() {
            return Err(Exit::Input.because("there is no GPU here, so --driver needs --sm"));
        } else if gpus.is_empty() {
            context.console.progress(
                "note: there is no GPU here, so no GPU's limits are applied; name one with --sm",
            );
        }
        gpus.iter_mut()
            .for_each(|gpu| gpu.driver = self.driver.clone().or(gpu.driver.take()));

        let planned = self.cells.plan(&workspace, &gpus)?;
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
