//! Checks whether a cluster can run tests. One node of each kind is checked, through a job like the jobs of a real run.

use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::cluster::{Cluster, Need};
use super::node::Assignment;
use super::questions::{NodeAnswer, NodeQuestions, program};
use super::queue::{QueueNews, SlurmQueue};
use crate::execute::doctor::{Check, nearest_existing};
use crate::execute::error::HostError;
use crate::execute::scheduler::polling::Task;
use crate::execute::setup::Setup;
use crate::plan::Estimate;
use crate::sys::{At, fs, interrupt};

/// The check of a cluster. The login node sends the questions to the nodes, and collects the answers.
pub struct NodeExam<'a> {
    pub cluster: &'a Cluster,
    pub project: &'a Path,
    pub results: &'a Path,
    pub setup: &'a Setup,
    pub estimate: Estimate,
    /// The jobs ask for as much time as those of a run, so that they meet the same limits.
    pub limit: Duration,
}

impl NodeExam<'_> {
    /// Runs the checks. `progress` gets a line whenever a job's state changes.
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
            let ran = format!("the job ran on {host}, which shares the results folder");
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

fn marker(folder: &Path) -> Result<TempDir, HostError> {
    Ok(TempDir::with_prefix_in(".nvoverlay-doctor-", folder).at(folder)?)
}
