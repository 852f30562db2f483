//! The machines that a run may use.

use std::path::Path;

use itertools::join;

use super::error::HostError;
use super::gpu::{Device, devices, kinds};
use super::scheduler::{Cluster, Local, Scheduler, Slurm};
use crate::cuda::{Gpu, Sm};

#[derive(Clone)]
pub enum Fleet {
    Here(Vec<Device>),
    /// The run only builds for these GPUs, so the machine does not need to have them.
    BuildingFor(Vec<Gpu>),
    Slurm(Cluster),
    /// The GPUs that this machine should have, and the reason why no cell for them can start.
    Broken(Vec<Gpu>, HostError),
}

impl Fleet {
    /// Selects this machine's GPUs of the `wanted` GPU architectures, or all GPUs if `wanted` is empty. Fails if a
    /// wanted architecture is missing.
    pub fn here(wanted: &[Sm]) -> Result<Self, HostError> {
        Ok(Self::Here(only(devices()?, wanted, |it| it.gpu.sm)?))
    }

    /// Selects the cluster's GPUs of the `wanted` GPU architectures, or all GPUs if `wanted` is empty. Fails if a
    /// wanted architecture is missing.
    pub fn slurm(cluster: Cluster, wanted: &[Sm]) -> Result<Self, HostError> {
        let gpus = only(cluster.gpus, wanted, |it| it.gpu.sm)?;
        Ok(Self::Slurm(Cluster { gpus, ..cluster }))
    }

    /// Returns the kinds of GPU to plan for.
    pub fn gpus(&self) -> Vec<Gpu> {
        match self {
            Self::Here(devices) => kinds(devices),
            Self::Slurm(cluster) => cluster.kinds(),
            Self::BuildingFor(gpus) | Self::Broken(gpus, _) => gpus.clone(),
        }
    }

    /// Returns a new scheduler, which serves one run.
    pub fn scheduler(&self, results: &Path) -> Box<dyn Scheduler> {
        match self {
            Self::Here(devices) => Box::new(Local::new(devices.clone())),
            Self::BuildingFor(_) => Box::new(Local::new(Vec::new())),
            Self::Broken(_, error) => Box::new(Local::refusing(error.clone())),
            Self::Slurm(cluster) => Box::new(Slurm::new(cluster.clone(), results)),
        }
    }
}

fn only<T>(mut gpus: Vec<T>, wanted: &[Sm], sm: fn(&T) -> Sm) -> Result<Vec<T>, HostError> {
    let present = Vec::from_iter(gpus.iter().map(sm));
    if let Some(missing) = wanted.iter().find(|sm| !present.contains(sm)) {
        return Err(HostError::new(
            format!("no GPU of {missing}: there is only {}", join(present, ", ")),
            "Use a machine that has such a GPU, or leave --gpu out.",
        ));
    }
    gpus.retain(|gpu| wanted.is_empty() || wanted.contains(&sm(gpu)));
    Ok(gpus)
}
