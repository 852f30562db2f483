//! Inspects a container image once, to find out whether it contains ::gentoo and how old it is.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::folder::ImageFolder;
use crate::execute::error::HostError;
use crate::execute::host::Host;
use crate::execute::portage::JobFiles;
use crate::execute::setup::{EngineKind, Setup};
use crate::execute::step::{Container, StepKind, Steps};
use crate::execute::transcript::Transcript;
use crate::sys::fs;

const SURVEY: &str = "survey.json";
/// The time limit is long, because rootless podman may first copy the whole image to give its files the user's ids.
const LIMIT: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub has_tree: bool,
    /// The latest BUILD_TIME of the image's packages, in seconds since 1970.
    last_build: Option<u64>,
}

impl Survey {
    pub fn of(setup: &Setup, engine: EngineKind, image_id: &str) -> Result<Self, HostError> {
        let folder = ImageFolder::open(&setup.cache, engine, image_id)?;
        let kept = folder.path().join(SURVEY);
        if let Ok(survey) = fs::read_json(&kept) {
            return Ok(survey);
        }
        let without_tree = Setup {
            tree: None,
            ..setup.clone()
        };
        let host = Host::with_image(without_tree, engine, image_id.to_owned())?;
        let scratch = host.work_dir()?;
        let transcript = Transcript::at(scratch.path(), "survey");
        let mut steps = Steps::new(&host, transcript, String::new(), LIMIT, &|_| {});
        let container = Container::new(StepKind::Survey, JobFiles::default(), &[]);
        // The overlay may not have been written yet. The survey does not read it, so any folder can be mounted instead.
        let done = steps.in_overlay(scratch.path().to_owned(), |steps| steps.run(container));
        let done = done.map_err(|stop| steps.machine_fault(stop))?;
        let survey = fs::read_json(&done.out().join(SURVEY))?;
        fs::write_json(&kept, &survey)?;
        Ok(survey)
    }

    pub fn last_build(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(self.last_build?))
    }
}
