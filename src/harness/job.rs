//! Everything needed to run one cell, in a form that can be handed to another machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changed::inputs;
use super::pins::Pin;
use super::{EngineKind, Planned};
use crate::catch2::Filter;
use crate::cuda::{Gpu, Sm};
use crate::gentoo::{Digest, PackageName, Version};
use crate::render::Tree;
use crate::report::{Cell, CellResult, Failure, Provenance, Verdict};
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
pub struct Package {
    pub name: PackageName,
    /// With its revision.
    pub version: Version,
    /// As in package.use.
    pub flags: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub cell: Cell,
    pub gpu: Gpu,
    pub target: Package,
    pub dependencies: Vec<Package>,
    /// Of the overlay's files that the dependencies are built from.
    pub dependencies_digest: Digest,
    pub has_tests: bool,
    pub overlay_commit: Option<String>,
    pub overlay_digest: Digest,
    pub results: PathBuf,
    pub setup: Setup,
    pub options: Options,
}

impl Package {
    fn new(pin: &Pin<'_>) -> Self {
        let flags = pin
            .ebuild
            .flags
            .keys()
            .map(|flag| format!("{}{flag}", if pin.flags.contains(flag) { "" } else { "-" }));
        Self {
            name: pin.ebuild.name().clone(),
            version: pin.ebuild.version.clone(),
            flags: flags.collect(),
        }
    }

    pub fn atom(&self) -> String {
        format!("={}-{}", self.name, self.version)
    }
}

impl Job {
    /// `None` for a cell that cannot run.
    pub fn new(planned: &Planned<'_>, tree: &Tree, night: &super::Night) -> Option<Self> {
        let files = planned
            .dependencies
            .iter()
            .flat_map(|pin| inputs(pin.ebuild, tree));
        Some(Self {
            cell: planned.cell.clone(),
            gpu: planned.gpu.clone().filter(|_| planned.cell.runnable)?,
            target: Package::new(&planned.target),
            dependencies: planned.dependencies.iter().map(Package::new).collect(),
            dependencies_digest: Digest::sha256(join(
                files.map(|(path, bytes)| format!("{} {path}", Digest::sha256(bytes))),
                "\n",
            )),
            has_tests: !planned.target.ebuild.spec.test.is_empty(),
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
            Digest::sha256(self.cell.to_string())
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
            self.target.atom(),
        ];
        let mut add = |flag: &str, values: Vec<String>| {
            words.extend(values.iter().map(|value| format!("--{flag}={value}")))
        };
        let chosen = self.target.flags.iter().filter(|flag| *flag != "test");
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
            self.dependencies.iter().map(Package::atom).collect(),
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
