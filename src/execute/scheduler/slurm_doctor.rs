//! Whether a cluster can run tests. A node of each kind is asked, through a job like those of a run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::polling::Task;
use super::slurm_cluster::{Cluster, Need};
use super::slurm_mailbox::is_visible;
use super::slurm_node::{Assignment, assigned_device};
use super::slurm_queue::{QueueNews, SlurmQueue};
use crate::cuda::Gpu;
use crate::execute::doctor::{Check, examine, nearest_existing};
use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::remedies::LOCAL_STORE;
use crate::execute::setup::{EngineKind, Setup};
use crate::plan::Estimate;
use crate::sys::{At, child, fs, host_name, interrupt};

/// The names that `stat --file-system` has for disks that may be on another machine.
const NETWORK_DISKS: [&str; 13] = [
    "afs", "ceph", "cifs", "fhgfs", "fuse", "fuseblk", "gpfs", "k-afs", "lustre", "nfs", "panfs",
    "smb", "smb2",
];

/// The login node's side.
pub struct NodeExam<'a> {
    pub cluster: &'a Cluster,
    pub project: &'a Path,
    pub results: &'a Path,
    pub setup: &'a Setup,
    pub estimate: Estimate,
    /// The jobs ask for as much time as those of a run, so that they meet the same limits.
    pub limit: Duration,
}

/// What one node is asked.
#[derive(Serialize, Deserialize)]
pub struct NodeQuestions {
    setup: Setup,
    estimate: Estimate,
    /// A node for builds is asked for none.
    gpu: Option<Gpu>,
    /// New folders on the login node, by the name of the folder that each is in.
    markers: Vec<(String, PathBuf)>,
    program: String,
}

#[derive(Serialize, Deserialize)]
pub struct NodeAnswer {
    host: String,
    checks: Vec<Check>,
}

impl NodeExam<'_> {
    /// `progress` gets a line whenever a job's state changes.
    pub fn run(&self, progress: impl Fn(String)) -> Result<Vec<Check>, HostError> {
        interrupt::catch();
        let results = marker(nearest_existing(self.results))?;
        fs::create_dir(&self.setup.distdir)?;
        let markers = [
            ("project", marker(self.project)?),
            ("distfiles", marker(&self.setup.distdir)?),
        ];
        let paths = markers.each_ref();
        let paths = paths.map(|(name, marker)| ((*name).to_owned(), marker.path().to_owned()));

        let mut queue = SlurmQueue::new(results.path(), self.cluster.arguments.clone());
        let mut kinds = Vec::new();
        let gpus = self.cluster.gpus.iter().cloned().map(Some);
        for (place, gpu) in [None].into_iter().chain(gpus).enumerate() {
            let (task, kind) = match &gpu {
                None => (Task::Build(place), "build node".to_owned()),
                Some(gpu) => (Task::Test(place), format!("{} node", gpu.name())),
            };
            let questions = NodeQuestions {
                setup: self.setup.clone(),
                estimate: self.estimate,
                gpu: gpu.as_ref().map(|it| it.gpu.clone()),
                markers: paths.to_vec(),
                program: program()?,
            };
            let limit = self.limit;
            let assignment = Assignment::Examine(Box::new(questions));
            queue.add(task, assignment, &Need { gpu, limit });
            kinds.push((kind, Vec::new()));
        }

        while !queue.is_empty() {
            if interrupt::requested() {
                queue.cancel();
                return Err(HostError::plain(
                    "interrupted before all nodes had answered",
                ));
            }
            for news in queue.poll() {
                match news {
                    QueueNews::Progress(Task::Build(place) | Task::Test(place), line) => {
                        progress(format!("{}: {line}", kinds[place].0));
                    }
                    QueueNews::Ended(Task::Build(place) | Task::Test(place), outcome) => {
                        let (kind, checks) = &mut kinds[place];
                        *checks = named_checks(kind, outcome);
                    }
                }
            }
        }
        Ok(kinds.into_iter().flat_map(|(_, checks)| checks).collect())
    }
}

fn named_checks(kind: &str, outcome: Result<NodeAnswer, HostError>) -> Vec<Check> {
    match outcome {
        Ok(NodeAnswer { host, checks }) => {
            let ran = format!("it ran on {host}, which shares the results folder");
            let checks = [Check::new("job", Ok(ran))].into_iter().chain(checks);
            let named = |check: Check| Check {
                name: format!("{kind}: {}", check.name),
                ..check
            };
            checks.map(named).collect()
        }
        Err(mut error) => {
            let usual = "Each node must have the results folder and this program, at the same paths as here.";
            error.remedy.get_or_insert_with(|| usual.to_owned());
            vec![Check::new(format!("{kind}: job"), Err(error))]
        }
    }
}

impl NodeQuestions {
    /// This runs on the node.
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

/// Cells are planned for the driver that `--slurm` names, so a node with another may be unable to run them.
fn named_device(wanted: &Gpu) -> Result<Device, HostError> {
    let device = assigned_device(Some(wanted))?;
    match (&wanted.driver, &device.gpu.driver) {
        (Some(named), Some(found)) if named != found => Err(HostError::new(
            format!("the node has driver {found}, not {named}"),
            "Correct --slurm.",
        )),
        _ => Ok(device),
    }
}

fn program() -> Result<String, HostError> {
    let path = std::env::current_exe().at("nvoverlay")?;
    let bytes = path.metadata().at(&path)?.len();
    let version = env!("CARGO_PKG_VERSION");
    Ok(format!("{} ({version}, {bytes} bytes)", path.display()))
}

fn marker(folder: &Path) -> Result<TempDir, HostError> {
    Ok(TempDir::with_prefix_in(".nvoverlay-doctor-", folder).at(folder)?)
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
