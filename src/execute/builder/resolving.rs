//! Asks Portage what a build merges, unless a cached answer is still valid.

use std::time::SystemTime;

use serde::Deserialize;

use crate::execute::cache::{Cache, Inputs, KeptAnswers, Repositories, Repository};
use crate::execute::cache_keys;
use crate::execute::job::Job;
use crate::execute::portage::JobFiles;
use crate::execute::step::{Container, StepKind, Steps, Stop};
use crate::plan::Resolution;
use crate::sys::fs;

/// The record that `resolution.py` writes.
#[derive(Deserialize)]
struct Reply {
    #[serde(flatten)]
    resolution: Resolution,
    /// The files that the answer depends on, or `None` if the script could not see what Portage read.
    inputs: Option<Inputs>,
}

pub fn resolve(job: &Job, steps: &mut Steps<'_>) -> Result<Resolution, Stop> {
    let host = steps.host;
    let repositories = || Repositories::new(host, Repository::Folder(&job.setup.overlay));
    let question = cache_keys::resolution(job, host);
    let mut kept = KeptAnswers::<Resolution>::load(Cache::new(&host.setup), question)?;
    if let Some(resolution) = kept.current(&mut repositories()) {
        return Ok(resolution.clone());
    }
    let asked = SystemTime::now();
    let files = JobFiles::for_resolving(job);
    let done = steps.run(Container::new(StepKind::Resolve, files, &[]))?;
    let Reply { resolution, inputs } = fs::read_json(&done.out().join("resolution.json"))?;
    if let Some(inputs) = inputs {
        let mut read = repositories().unchanged_since(asked);
        kept.keep(resolution.clone(), inputs, &mut read)?;
    }
    Ok(resolution)
}
