//! Everything needed to run one cell, in a form that can be handed to another machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::EngineKind;
use crate::catch2::Filter;
use crate::cuda::{Gpu, Sm};
use crate::gentoo::{Digest, FlagTest};
use crate::plan::{Build, Cell, CellId, Package, Planned};
use crate::report::{CellResult, Failure, Provenance, Verdict};
use crate::spec::{EnvName, Timeout};
use crate::sys::child::shell_line;
use crate::text_type::join;

/// Where and with what the tests run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    /// The default is the first that is installed.
    pub engine: Option<EngineKind>,
    /// An image's name or, for bubblewrap, a root folder.
    pub image: String,
    /// A ::gentoo tree. Without one the image must have its own.
    pub tree: Option<PathBuf>,
    /// For bubblewrap: the driver's libraries, if not those that ldconfig knows.
    pub driver_dir: Option<PathBuf>,
    pub distdir: PathBuf,
    pub cache: PathBuf,
    pub overlay: PathBuf,
    pub overlay_name: String,
    pub accept_licenses: Vec<String>,
}

/// How the tests run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Options {
    pub env: BTreeMap<EnvName, String>,
    pub debug: bool,
    pub filters: Vec<Filter>,
    pub run_skipped: bool,
    pub rules_sm: Option<Sm>,
    pub seed: u32,
    pub timeout: Timeout,
    pub clean: bool,
    pub reuse: bool,
    pub keep_work: bool,
    pub shell: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub cell: Cell,
    pub gpu: Gpu,
    pub id: CellId,
    pub build: Build,
    pub overlay_commit: Option<String>,
    pub overlay_digest: Digest,
    pub results: PathBuf,
    pub setup: Setup,
    pub options: Options,
}

impl Job {
    /// `None` for a cell that cannot run.
    pub fn new(planned: &Planned, night: &super::Night) -> Option<Self> {
        Some(Self {
            id: planned.id.clone(),
            cell: planned.cell.clone(),
            gpu: planned.gpu.clone().filter(|_| planned.cell.runnable)?,
            build: planned.build.clone(),
            overlay_commit: night.overlay_commit.clone(),
            overlay_digest: night.overlay_digest.clone(),
            results: night.results.clone(),
            setup: night.setup.clone(),
            options: night.options.clone(),
        })
    }

    /// The cell's folder, from the results folder.
    pub fn relative_folder(&self) -> String {
        let Cell {
            package,
            version,
            cuda,
            ..
        } = &self.cell;
        let cuda = cuda
            .as_ref()
            .map(|release| format!("-cuda{release}"))
            .unwrap_or_default();
        format!(
            "cells/{}-{version}{cuda}-{}-{:.6}",
            package.name(),
            self.gpu.sm,
            self.id.digest()
        )
    }

    pub fn folder(&self) -> PathBuf {
        self.results.join(self.relative_folder())
    }

    /// The command line that runs this cell alone.
    pub fn command(&self) -> String {
        let (setup, options) = (&self.setup, &self.options);
        let mut words = vec![
            "nvoverlay".to_owned(),
            "test".to_owned(),
            self.build.target.atom(),
        ];
        let mut add = |flag: &str, values: Vec<String>| {
            words.extend(values.iter().map(|value| format!("--{flag}={value}")));
        };
        let chosen = self
            .build
            .target
            .flags
            .iter()
            .filter(|test| !test.flag.is_test())
            .map(FlagTest::as_setting);
        let path = |path: &Option<PathBuf>| {
            Vec::from_iter(path.iter().map(|path| path.display().to_string()))
        };
        add("cuda", texts(&self.cell.cuda));
        add(
            "use",
            Vec::from_iter(Some(join(chosen, " ")).filter(|flags| !flags.is_empty())),
        );
        add(
            "with",
            self.build.dependencies.iter().map(Package::atom).collect(),
        );
        add("engine", texts(setup.engine));
        add("image", vec![setup.image.clone()]);
        add("tree", path(&setup.tree));
        add("driver-dir", path(&setup.driver_dir));
        add("accept-license", setup.accept_licenses.clone());
        add(
            "env",
            options
                .env
                .iter()
                .map(|(name, value)| format!("{name}={value}"))
                .collect(),
        );
        add("filter", texts(&options.filters));
        add("sm", texts(options.rules_sm));
        add("seed", vec![options.seed.to_string()]);
        let switches = [
            ("--debug", options.debug),
            ("--run-skipped", options.run_skipped),
        ];
        shell_line(
            words
                .iter()
                .map(String::as_str)
                .chain(switches.iter().filter(|(_, on)| *on).map(|(flag, _)| *flag)),
        )
    }

    /// A result with nothing in it but what is known before the cell starts.
    pub fn result(&self, verdict: Verdict, phase: &str, message: impl ToString) -> CellResult {
        CellResult {
            cell: self.cell.clone(),
            verdict,
            failure: Some(Failure {
                phase: phase.to_owned(),
                package: None,
                message: message.to_string(),
            }),
            seconds: 0.0,
            reused: false,
            provenance: Provenance {
                overlay_commit: self.overlay_commit.clone(),
                overlay_digest: self.overlay_digest.clone(),
                ebuild: Some(self.build.target.version.clone()),
                inputs: Some(self.build.inputs.clone()),
                engine: join(self.setup.engine, ""),
                image: self.setup.image.clone(),
                image_id: None,
                host: super::host::name(),
                gpu_name: None,
                driver: self.gpu.driver.clone(),
                rules_sm: self.options.rules_sm,
                filters: texts(&self.options.filters),
                seed: self.options.seed,
                command: self.command(),
                fingerprint: None,
            },
            notes: Vec::new(),
            logs: Vec::new(),
            suites: Vec::new(),
        }
    }
}

fn texts(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}
