//! The output of a build that its tests need. This module also moves that output to another machine, through the
//! results folder.

use std::io::ErrorKind::{AlreadyExists, DirectoryNotEmpty};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::engine::Mount;
use super::error::HostError;
use super::job::Job;
use super::layers::Layers;
use super::portage::JobFiles;
use super::step::{Container, StepKind, Steps, Stop};
use super::transcript::{BUILD, Transcript};
use crate::gentoo::Digest;
use crate::inventory::INVENTORY;
use crate::judge::Step;
use crate::plan::Reach;
use crate::sys::{At, FsError, fs};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Product {
    /// The keys of the layers, with the lowest first. The last layer contains the compiled build folder.
    pub layers: Vec<Digest>,
    pub image_id: String,
    /// The path of the ebuild inside the container.
    pub ebuild: String,
    pub reach: Reach,
    /// The folder with the build's log.
    pub folder: PathBuf,
    /// The folder in which all layers except the last are packed.
    pub shared_parcels: PathBuf,
    pub steps: Vec<Step>,
    pub seconds: f64,
}

/// The output of a build, with its layers present on this machine.
pub struct Built {
    pub product: Product,
    pub layers: Layers,
}

/// Gives a cell the log of its build, and the record of installed files.
pub fn copy_build(from: &Path, to: &Path, cache: Cache<'_>) -> Result<(), FsError> {
    Transcript::at(from, BUILD).copy_to(&Transcript::at(to, BUILD), cache)?;
    // A build that failed has no record of installed files.
    fs::optional(copy_inventory(from, to, cache)).map(drop)
}

pub fn copy_inventory(from: &Path, to: &Path, cache: Cache<'_>) -> Result<(), FsError> {
    cache.copy(&from.join(INVENTORY), &to.join(INVENTORY))
}

impl Product {
    pub fn key(&self) -> &Digest {
        self.layers.last().expect("the compiled layer is there")
    }

    /// Returns the folder in which a layer is packed. The top layer is not shared, because no other build uses it.
    pub fn parcel(&self, layer: &Digest) -> PathBuf {
        if layer == self.key() {
            return self.folder.join("layer");
        }
        self.shared_parcels.join(format!("{layer:.24}"))
    }

    /// Unpacks the layers that this machine lacks.
    pub fn receive(&self, job: &Job, steps: &mut Steps<'_>) -> Result<Layers, Stop> {
        if steps.host.image_id != self.image_id {
            let problem = format!(
                "the image {} on this node differs from the image that the build used",
                job.setup.image
            );
            let remedy = "Name the image by its digest, or pull it again on every node.";
            return Err(HostError::new(problem, remedy).into());
        }
        let mut layers = Layers::default();
        for key in &self.layers {
            layers.push(key, steps, |steps, vacancy| {
                let unpack = Container {
                    mounts: vec![Mount::read_only(&self.parcel(key), "/run/nvoverlay/parcel")],
                    commit_to: Some(&vacancy.entry.data()),
                    ..Container::new(StepKind::Unpack, JobFiles::default(), vacancy.below)
                };
                Ok(steps.run(unpack)?.bytes)
            })?;
        }
        Ok(layers)
    }
}

impl Built {
    /// Packs the layers that no other build of the run has packed.
    pub fn send(&self, steps: &mut Steps<'_>) -> Result<(), Stop> {
        let paths = self.layers.paths();
        for (height, key) in self.product.layers.iter().enumerate() {
            let parcel = self.product.parcel(key);
            if parcel.exists() {
                continue;
            }
            let draft = self.product.folder.join("parcel");
            fs::create_dir(&draft)?;
            let containers = [
                (StepKind::List, &paths[..height]),
                (StepKind::Pack, &paths[..=height]),
            ];
            for (kind, layers) in containers {
                steps.run(Container {
                    mounts: vec![Mount::writable(&draft, "/run/nvoverlay/parcel")],
                    ..Container::new(kind, JobFiles::default(), layers)
                })?;
            }
            fs::create_dir(parcel.parent().unwrap_or(&parcel))?;
            // Another build may have packed the same layer first, and its copy is just as good.
            if let Err(error) = std::fs::rename(&draft, &parcel).at(&parcel) {
                let is_taken = matches!(error.cause.kind(), DirectoryNotEmpty | AlreadyExists);
                is_taken.then_some(()).ok_or(error)?;
                fs::remove_dir(&draft)?;
            }
        }
        Ok(())
    }
}
