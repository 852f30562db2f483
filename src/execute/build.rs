//! Builds once for all the cells that share a build. No container here has a GPU.

use std::path::PathBuf;
use std::time::Instant;

use itertools::join;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Kind};
use super::cell::{self, Conclusion};
use super::dependencies::{LayerMaker, plain_merge};
use super::error::HostError;
use super::host::Host;
use super::job::{Job, KEPT_WORK};
use super::layers::{LayerSource, Layers, Vacancy};
use super::portage::JobFiles;
use super::product::{Built, Product};
use super::progress::Progress;
use super::step::{Container, StepKind, Steps, Stop};
use super::transcript::{BUILD, Transcript};
use super::{cache_keys, sources};
use crate::gentoo::Digest;
use crate::judge::{Ending, Step};
use crate::plan::{Ground, Layer, Reach, Resolution, Stack};
use crate::results::CellResult;
use crate::sys::{FsError, fs};

const RESOLUTION: &str = "resolution.json";
/// Beside a compiled layer: the steps that made it.
const STEPS: &str = "steps.json";

/// The cells of one build. Never empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuildJob(pub Vec<Job>);

/// A build that has succeeded, and the cells that are to test it.
pub struct ToTest {
    pub built: Built,
    pub cells: Vec<Job>,
}

impl BuildJob {
    /// In the order of the CUDA releases, so that each toolkit's layers are used together.
    pub fn group(jobs: &[Job]) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        for job in jobs.iter().cloned() {
            let is_its_build = |other: &Job| {
                other.build == job.build && other.options.build_only == job.options.build_only
            };
            match groups.iter_mut().find(|it| is_its_build(it.first())) {
                Some(group) => group.0.push(job),
                None => groups.push(Self(vec![job])),
            }
        }
        groups.sort_by_key(|group| group.first().cell.cuda.clone());
        groups
    }

    pub fn first(&self) -> &Job {
        &self.0[0]
    }

    pub fn place(&self) -> usize {
        self.first().place
    }

    /// `finish` gets the cells that need no GPU: those with an earlier result, and all if the build fails.
    pub fn run(
        &self,
        host: &Host,
        progress: &dyn Fn(Progress),
        finish: &dyn Fn(&Job, CellResult),
    ) -> Option<ToTest> {
        let started = Instant::now();
        let job = self.first();
        host.remove(&job.build_folder());
        let transcript = Transcript::at(&job.build_folder(), BUILD);
        let subject = job.build.target.cpv();
        let mut steps = Steps::new(host, transcript, subject, job.options.timeout.0, progress);

        let builder = Builder::new(job, &mut steps);
        let key = builder.as_ref().ok().map(|builder| builder.key.clone());
        let reach = builder.as_ref().map(Builder::reach).unwrap_or_default();
        let mut cells = Vec::new();
        for cell in &self.0 {
            match key
                .as_ref()
                .and_then(|key| cell::earlier(cell, host, key, cell.gpu.as_ref()))
            {
                Some(result) => finish(cell, result),
                None => cells.push(cell.clone()),
            }
        }
        if cells.is_empty() {
            return None;
        }

        let machine_fault = match builder.and_then(|builder| builder.build(&mut steps, started)) {
            Ok(built) if !job.options.build_only => return Some(ToTest { built, cells }),
            Ok(_) | Err(Stop::Step) => None,
            Err(Stop::Machine(error)) => Some(error),
        };
        for cell in &cells {
            host.remove(&cell.folder());
            let handed = hand_over_files(job, cell).map_err(HostError::from);
            let conclusion = Conclusion {
                steps: steps.taken.clone(),
                error: machine_fault.clone().or(handed.err()),
                compiled: key.as_ref(),
                reach: &reach,
                device: None,
                seconds: started.elapsed().as_secs_f64(),
                gpu_seconds: None,
            };
            finish(cell, conclusion.store(cell, host));
        }
        None
    }
}

/// Each cell gets the log. The first also gets a build folder that was kept.
fn hand_over_files(builder: &Job, cell: &Job) -> Result<(), FsError> {
    let from = builder.build_folder();
    let to = cell.folder();
    Transcript::at(&from, BUILD).copy_to(&Transcript::at(&to, BUILD))?;
    let _ = std::fs::rename(from.join(KEPT_WORK), to.join(KEPT_WORK));
    Ok(())
}

struct Builder<'a> {
    job: &'a Job,
    resolution: Resolution,
    stack: Stack,
    /// Of the compiled layer.
    key: Digest,
    files: JobFiles,
}

impl<'a> Builder<'a> {
    fn new(job: &'a Job, steps: &mut Steps<'_>) -> Result<Self, Stop> {
        let resolution = resolve(job, steps)?;
        let ground = Ground {
            key: &cache_keys::ground(job, steps.host),
            overlay: &job.setup.overlay_name,
            binary_host: job.setup.binary_host,
            architectures: &job.architectures,
            debug: job.options.debug,
        };
        let stack = Stack::new(&job.build, &resolution, &ground).ok_or_else(|| {
            let package = job.build.target.cpv();
            HostError::plain(format!("Portage would not merge {package} in this image"))
        })?;
        if let Some(flag) = job.build.target.masked_flag(&stack.target.merge) {
            let problem = format!("a profile masks {flag} for {}", job.build.target.name);
            let remedy = format!("Leave it off with --use=-{flag}, or unmask it in the image.");
            return Err(HostError::new(problem, remedy).into());
        }
        let files = JobFiles::for_building(job, &stack)
            .set("ebuild", &stack.target.merge.path)
            .set("cpv", &stack.target.merge.cpv)
            .set_list("uninstalls", &resolution.uninstalls);
        Ok(Self {
            job,
            key: cache_keys::compiled(&stack.key),
            resolution,
            stack,
            files,
        })
    }

    fn reach(&self) -> Reach {
        self.resolution.reach(&self.job.setup.overlay_name)
    }

    fn build(&self, steps: &mut Steps<'_>, started: Instant) -> Result<Built, Stop> {
        let mut layers = Layers::default();
        for layer in &self.stack.layers {
            self.add_dependencies(layer, &mut layers, steps)?;
        }
        let compile = |steps: &mut Steps<'_>, vacancy: Vacancy<'_>| self.compile(steps, &vacancy);
        if layers.push(&self.key, steps, compile)? == LayerSource::Cache {
            let folder = layers.top_folder().expect("a layer was just pushed");
            Transcript::at(folder, BUILD).copy_to(&steps.transcript)?;
            steps.taken = fs::read_json(&folder.join(STEPS))?;
            steps.tell(format!("cached {}", self.stack.target.merge.cpv))?;
        }
        if self.job.options.keep_work && self.job.options.build_only {
            steps.run(self.container(StepKind::Keep, &layers.paths())?)?;
        }

        let keys = self.stack.layers.iter().map(|layer| &layer.key);
        let product = Product {
            layers: keys.chain([&self.key]).cloned().collect(),
            image_id: steps.host.image_id.clone(),
            ebuild: self.stack.target.merge.path.clone(),
            reach: self.reach(),
            folder: self.job.build_folder(),
            steps: steps.taken.clone(),
            seconds: started.elapsed().as_secs_f64(),
        };
        Ok(Built { product, layers })
    }

    fn add_dependencies(
        &self,
        layer: &Layer,
        layers: &mut Layers,
        steps: &mut Steps<'_>,
    ) -> Result<(), Stop> {
        let names = join(layer.members.iter().map(|member| &member.merge.cpv), " ");
        let maker = LayerMaker {
            job: self.job,
            files: &self.files,
            layer,
            has_binary_host: self.resolution.has_binary_host,
        };
        // A dependency that has failed in this run is not tried again by each build that needs it.
        let failure = self.job.running().join(format!("failed/{:.24}", layer.key));
        let source = layers.push(&layer.key, steps, |steps, vacancy| {
            if let Ok(step) = fs::read_json::<Step>(&failure) {
                steps.tell(format!("an earlier build has failed on {names}"))?;
                steps.taken.push(step);
                return Err(Stop::Step);
            }
            let made = maker.make(steps, &vacancy);
            if let (Err(Stop::Step), Some(step)) = (&made, steps.taken.last())
                && step.ending == Ending::Failed
            {
                let _ = fs::write_json(&failure, step);
            }
            made
        })?;

        if source == LayerSource::Cache {
            steps.tell(format!("cached {names}"))?;
            for member in &layer.members {
                Cache::new(&steps.host.setup).mark_used(Kind::Package, &member.key);
            }
        }
        Ok(())
    }

    /// The layer holds the compiled build folder. It counts only once a throwaway copy has been installed.
    fn compile(&self, steps: &mut Steps<'_>, vacancy: &Vacancy<'_>) -> Result<u64, Stop> {
        let stack = &self.stack;
        let layer = vacancy.entry.data();
        let members = stack.later.iter().chain([&stack.target]);
        sources::fetch(steps, &self.files, vacancy.below, members)?;
        let compile = Container {
            commit_to: Some(&layer),
            ..self.container(StepKind::Compile, vacancy.below)?
        };
        let bytes = steps.run(compile)?.bytes;

        let all = [vacancy.below, &[layer]].concat();
        let mut install = self.container(StepKind::Install, &all)?;
        let later = Vec::from_iter(stack.later.iter().map(plain_merge));
        install.files = install.files.set_list("merges", &later);
        steps.run(install)?;

        let folder = vacancy.entry.folder();
        steps.transcript.copy_to(&Transcript::at(folder, BUILD))?;
        fs::write_json(&folder.join(STEPS), &steps.taken)?;
        Ok(bytes)
    }

    fn container<'b>(
        &self,
        kind: StepKind,
        layers: &'b [PathBuf],
    ) -> Result<Container<'b>, FsError> {
        Ok(Container {
            mounts: Vec::from_iter(self.job.kept_work(&self.job.build_folder())?),
            is_attended: self.job.options.shell,
            ..Container::new(kind, self.files.clone(), layers)
        })
    }
}

fn resolve(job: &Job, steps: &mut Steps<'_>) -> Result<Resolution, Stop> {
    let host = steps.host;
    let key = cache_keys::resolution(job, host);
    let entry = Cache::new(&host.setup).open(Kind::Resolution, &key)?;
    let file = entry.data().join(RESOLUTION);
    if let Ok(resolution) = fs::read_json(&file) {
        return Ok(resolution);
    }
    let files = JobFiles::for_resolving(job);
    let done = steps.run(Container::new(StepKind::Resolve, files, &[]))?;
    let resolution: Resolution = fs::read_json(&done.out().join(RESOLUTION))?;
    // The key has the inputs of the overlay's ebuilds, which do not follow dependencies through another repository.
    if resolution
        .reach(&job.setup.overlay_name)
        .indirect
        .is_empty()
    {
        fs::write_json(&file, &resolution)?;
        entry.seal_unsynced(fs::size_below(&entry.data()))?;
    }
    Ok(resolution)
}
