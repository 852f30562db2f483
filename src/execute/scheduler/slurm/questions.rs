//! The questions that `doctor` asks a compute node, and the code with which the node answers.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::device::assigned_device;
use super::mailbox::is_visible;
use crate::cuda::Gpu;
use crate::execute::doctor::{Check, examine, nearest_existing};
use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::remedies::LOCAL_STORE;
use crate::execute::setup::{EngineKind, Setup};
use crate::plan::Estimate;
use crate::sys::{At, child, host_name};

/// The names that `stat --file-system` has for disks that may be on another machine.
const NETWORK_DISKS: [&str; 13] = [
    "afs", "ceph", "cifs", "fhgfs", "fuse", "fuseblk", "gpfs", "k-afs", "lustre", "nfs", "panfs",
    "smb", "smb2",
];

/// The questions for one node.
#[derive(Serialize, Deserialize)]
pub struct NodeQuestions {
    pub setup: Setup,
    pub estimate: Estimate,
    /// The GPU that the node should have. A node for builds needs no GPU.
    pub gpu: Option<Gpu>,
    /// Folders that the login node has just created, to test whether the node sees them. Each comes with the name of
    /// its check, such as `project`.
    pub markers: Vec<(String, PathBuf)>,
    pub program: String,
}

#[derive(Serialize, Deserialize)]
pub struct NodeAnswer {
    pub host: String,
    pub checks: Vec<Check>,
}

impl NodeQuestions {
    /// Answers the questions. This function runs on the compute node.
    pub fn answer(&self) -> NodeAnswer {
        let mut checks = vec![Check::new("program", self.same_program())];
        let shared = |(name, marker): &(String, PathBuf)| Check::new(name, shared(marker));
        checks.extend(self.markers.iter().map(shared));

        let remedy =
            "Give --cache a folder on each node's own disk, such as /var/tmp/$USER/nvoverlay.";
        checks.push(Check::new("cache", own_disk(&self.setup.cache, remedy)));
        let engine = EngineKind::choose(&self.setup).ok();
        if let Some(store) = engine.and_then(|engine| engine.engine().store()) {
            checks.push(Check::new("engine's store", own_disk(&store, LOCAL_STORE)));
        }

        let devices = self.gpu.iter().map(named_device).collect();
        let mut usual = examine(&self.setup, &devices, &self.estimate);
        usual.retain(|check| self.gpu.is_some() || check.name != "GPU");
        checks.extend(usual);
        let host = host_name();
        NodeAnswer { host, checks }
    }

    fn same_program(&self) -> Result<String, HostError> {
        let (here, there) = (program()?, &self.program);
        if here == *there {
            return Ok(here);
        }
        Err(HostError::new(
            format!("the node has {here}, and the login node has {there}"),
            "Run nvoverlay from a folder that all nodes share.",
        ))
    }
}

/// Returns the job's GPU, and checks its driver. Cells are planned for the driver that `--slurm` names, so a node with
/// another driver may be unable to run them.
fn named_device(wanted: &Gpu) -> Result<Device, HostError> {
    let device = assigned_device(Some(wanted))?;
    match (&wanted.driver, &device.gpu.driver) {
        (Some(named), Some(found)) if named != found => Err(HostError::new(
            format!("the node has driver {found}, not {named}"),
            "Correct the driver's version in --slurm.",
        )),
        _ => Ok(device),
    }
}

pub fn program() -> Result<String, HostError> {
    let path = std::env::current_exe().at("nvoverlay")?;
    let bytes = path.metadata().at(&path)?.len();
    let version = env!("CARGO_PKG_VERSION");
    Ok(format!("{} ({version}, {bytes} bytes)", path.display()))
}

fn shared(marker: &Path) -> Result<String, HostError> {
    let folder = marker.parent().unwrap_or(marker).display();
    if is_visible(marker) {
        return Ok(format!("{folder} is shared with the login node"));
    }
    Err(HostError::new(
        format!("{folder} is not shared with the login node"),
        "Use a folder that all nodes have at the same path.",
    ))
}

fn own_disk(folder: &Path, remedy: &str) -> Result<String, HostError> {
    let mut stat = Command::new("stat");
    stat.args(["--file-system", "--format=%T", "--"]);
    let kind = child::output(stat.arg(nearest_existing(folder)))?;
    let (kind, folder) = (kind.trim(), folder.display());
    if NETWORK_DISKS.contains(&kind) {
        let problem = format!("{folder} is on {kind}, and not on the node's own disk");
        return Err(HostError::new(problem, remedy));
    }
    Ok(format!("{folder} is on the node's own disk"))
}
