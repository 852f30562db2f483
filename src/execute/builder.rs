//! Resolves one build, and makes the layers that the cache lacks.

mod live;
mod resolving;

use std::path::{Path, PathBuf};
use std::time::Instant;

use itertools::join;

use super::cache::{Cache, Kind};
use super::dependencies::{LayerMaker, plain_merge};
use super::error::HostError;
use super::hiding::hide_in_record;
use super::host::Host;
use super::job::Job;
use super::layers::{LayerSource, Layers, Vacancy};
use super::portage::JobFiles;
use super::product::{self, Built, Product};
use super::progress::Progress;
use super::step::{Container, StepKind, Steps, Stop};
use super::transcript::{BUILD, Transcript};
use super::{cache_keys, sources};
use crate::gentoo::Digest;
use crate::inventory::{Inventory, Stored};
use crate::judge::{Ending, Step};
use crate::plan::{Ground, Layer, Reach, Resolution, Stack};
use crate::sys::{FsError, fs};

/// The file beside a compiled layer that records the steps which made the layer.
const STEPS: &str = "steps.json";

pub struct Builder<'a> {
    job: &'a Job,
    resolution: Resolution,
    pub stack: Stack,
    /// The cache key of the compiled layer.
    pub key: Digest,
    pub files: JobFiles,
}

impl<'a> Builder<'a> {
    pub fn new(job: &'a Job, steps: &mut Steps<'_>) -> Result<Self, Stop> {
        let builder = Self::from_resolution(job, resolving::resolve(job, steps)?, steps.host)?;
        builder.with_live_sources(steps)
    }

    fn from_resolution(job: &'a Job, resolution: Resolution, host: &Host) -> Result<Self, Stop> {
        let ground = Ground {
            key: &cache_keys::ground(job, host),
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
            let remedy =
                format!("Turn the flag off with --use=-{flag}, or unmask it in the image.");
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

    pub fn reach(&self) -> Reach {
        self.resolution.reach(&self.job.setup.overlay_name)
    }

    /// Makes the layers below the one that has the compiled target.
    pub fn layers(&self, steps: &mut Steps<'_>) -> Result<Layers, Stop> {
        self.lowest_layers(self.stack.layers.len(), steps)
    }

    fn lowest_layers(&self, count: usize, steps: &mut Steps<'_>) -> Result<Layers, Stop> {
        let mut layers = Layers::default();
        for layer in &self.stack.layers[..count] {
            self.add_dependencies(layer, &mut layers, steps)?;
        }
        Ok(layers)
    }

    pub fn build(&self, steps: &mut Steps<'_>, started: Instant) -> Result<Built, Stop> {
        let mut layers = self.layers(steps)?;
        let cache = Cache::shared(&self.job.setup);
        let compile = |steps: &mut Steps<'_>, vacancy: Vacancy<'_>| self.compile(steps, &vacancy);
        if layers.push(&self.key, steps, compile)? == LayerSource::Cache {
            let folder = layers.top_folder().expect("a layer was just pushed");
            Transcript::at(folder, BUILD).copy_to(&steps.transcript, cache)?;
            steps.taken = fs::read_json(&folder.join(STEPS))?;
            // The line is not added to the log, because the log would then differ from the cached copy and be stored
            // again.
            let cached = format!("cached {}", self.stack.target.merge.cpv);
            (steps.progress)(Progress::Step(cached));
        }
        let compiled = layers.top_folder().expect("a layer was just pushed");
        product::copy_inventory(compiled, &self.job.build_folder(), cache)?;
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
            shared_parcels: self.job.shared_parcels(),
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
                steps.tell(format!(
                    "an earlier build of this run failed to install {names}"
                ))?;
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

    /// Makes the layer that contains the compiled build folder, and returns its size in bytes. The layer is valid only
    /// after the package has also been installed in a temporary container.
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
        let installed = steps.run(install)?;

        let folder = vacancy.entry.folder();
        self.take_inventory(&installed.out(), folder)?;
        steps.transcript.copy_to(
            &Transcript::at(folder, BUILD),
            Cache::shared(&self.job.setup),
        )?;
        fs::write_json(&folder.join(STEPS), &steps.taken)?;
        Ok(bytes)
    }

    /// Reads what `inventory.py` has left in `out`, and stores the record of installed files in `folder`.
    fn take_inventory(&self, out: &Path, folder: &Path) -> Result<(), FsError> {
        let records = fs::read_json(&out.join("records.json"))?;
        let mut inventory = Inventory::read(records, &out.join("files"))?;
        if !self.stack.target.is_prebuilt {
            inventory.built_for = self.job.architectures.clone();
        }
        let json = serde_json::to_vec(&inventory).expect("an inventory has only strings for keys");
        Stored::write(folder, &hide_in_record(&self.files.secrets(), &json))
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
