//! Everything needed to run one cell, in a form that can be handed to another machine.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::engine::Mount;
use super::setup::{RunOptions, Setup};
use crate::cuda::{Gpu, Sm};
use crate::gentoo::Digest;

use crate::judge::{EbuildId, Subject};
use crate::plan::{BuildPlan, Cell, CellId, UpdatePlan};

use crate::sys::{FsError, fs};

/// The subfolder of the results for files that a run needs only until it ends.
pub const RUNNING: &str = "running";
/// The subfolder of `RUNNING` with the overlay that an update test starts from.
pub const PUBLISHED: &str = "published";
/// The subfolder of a cell's folder in which `--keep-work` leaves the build folder.
pub const KEPT_WORK: &str = "work";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// The position of this job in the run's list of jobs.
    pub place: usize,
    pub cell: Cell,
    /// The GPU to test on. The value may be `None` only in a run that tests nothing.
    pub gpu: Option<Gpu>,
    pub id: CellId,
    pub build: BuildPlan,
    /// The GPU architectures of all the cells that share this job's build.
    pub architectures: Vec<Sm>,
    pub update: Option<UpdatePlan>,
    pub overlay_commit: Option<String>,
    pub overlay_digest: Digest,
    pub results: PathBuf,
    pub setup: Setup,
    pub options: RunOptions,
}

impl Job {
    fn name(&self) -> String {
        let cell = &self.cell;
        let mut parts = vec![cell.package.name().to_owned(), cell.version.to_string()];
        parts.extend(cell.cuda.iter().map(|release| format!("cuda{release}")));
        parts.extend(cell.gpu.map(|sm| sm.to_string()));
        format!("{}-{:.6}", parts.join("-"), self.id.digest())
    }

    pub fn folder(&self) -> PathBuf {
        self.results.join("cells").join(self.name())
    }

    pub(super) fn running(&self) -> PathBuf {
        self.results.join(RUNNING)
    }

    pub(super) fn published_overlay(&self) -> PathBuf {
        self.running().join(PUBLISHED)
    }

    pub(super) fn subject(&self) -> Subject {
        let (target, overlay) = (&self.build.target, &self.setup.overlay_name);
        Subject {
            ebuild: EbuildId {
                package: target.cpv(),
                repository: target.repository_or(overlay).to_owned(),
            },
            overlay: overlay.clone(),
            has_own_tests: target.has_own_tests,
        }
    }

    /// Returns the folder in which a running build keeps its log. Each build uses the folder of its first cell.
    pub(super) fn build_folder(&self) -> PathBuf {
        self.running().join("builds").join(self.name())
    }

    /// Returns the folder in which the builds of one CUDA release keep and share the packed layers of their
    /// dependencies. A build cannot know in advance which layers it will use, so the folder stays until all those
    /// builds are done.
    pub(super) fn shared_parcels(&self) -> PathBuf {
        let release = self.cell.cuda.as_ref();
        let name = release.map_or("no-cuda".to_owned(), |release| format!("cuda{release}"));
        self.running().join("layers").join(name)
    }

    /// Returns the mount through which `step.sh` copies the build folder into `folder`, or `None` without
    /// `--keep-work`.
    pub(super) fn kept_work(&self, folder: &Path) -> Result<Option<Mount>, FsError> {
        if !self.options.keep_work {
            return Ok(None);
        }
        let work = folder.join(KEPT_WORK);
        fs::create_dir(&work)?;
        Ok(Some(Mount::writable(&work, "/run/nvoverlay/work")))
    }
}
