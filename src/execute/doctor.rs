//! Whether this machine can run tests, one question at a time.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::error::HostError;
use super::gpu::{Device, devices};
use super::host::{Host, check_tree};
use super::portage::Inputs;
use super::setup::{EngineKind, Setup};
use super::step::Steps;
use super::work_dir::{StepKind, WorkDir};
use crate::judge::Ending;
use crate::sys::{At, fs};
use crate::text_type::join;

/// A toolkit and cuDNN, as archives, unpacked and as binary packages.
const NEEDED_GIB: u64 = 20;
const PREFLIGHT_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Check {
    pub fn new(name: impl Into<String>, answer: Result<String, HostError>) -> Self {
        let (ok, name) = (answer.is_ok(), name.into());
        let (detail, remedy) = answer.map_or_else(
            |error| (error.problem, error.remedy),
            |detail| (detail, None),
        );
        Self {
            name,
            ok,
            detail,
            remedy,
        }
    }
}

/// A check is left out if one that it builds on has failed.
pub fn examine(setup: &Setup) -> Vec<Check> {
    let (devices, engine) = (devices(), EngineKind::choose(setup));
    let describe = |device: &Device| {
        format!(
            "{} ({}, driver {})",
            device.name,
            device.gpu.sm,
            join(&device.gpu.driver, "")
        )
    };
    let tree = match &setup.tree {
        Some(tree) => check_tree(tree).map(|()| tree.display().to_string()),
        None => Ok("none on this host, so the image must have one".to_owned()),
    };
    let licenses = match setup.accept_licenses.is_empty() {
        true => "only the image's own; NVIDIA's need --accept-license".to_owned(),
        false => setup.accept_licenses.join(" "),
    };
    let mut checks = vec![
        Check::new(
            "GPU",
            devices
                .clone()
                .map(|devices| join(devices.iter().map(describe), ", ")),
        ),
        Check::new("disk", free_space(setup)),
        Check::new("licences", Ok(licenses)),
        Check::new("::gentoo", tree),
        Check::new("engine", engine.clone().map(|engine| engine.to_string())),
    ];
    if engine.is_ok() && checks[3].ok {
        let host = Host::prepare(setup);
        checks.push(Check::new(
            "image",
            host.as_ref()
                .map(|_| setup.image.clone())
                .map_err(Clone::clone),
        ));
        for (host, device) in host
            .iter()
            .flat_map(|host| devices.iter().flatten().map(move |device| (host, device)))
        {
            checks.push(Check::new(
                format!("container on GPU {}", device.index),
                preflight(setup, host, device),
            ));
        }
    }
    checks
}

fn free_space(setup: &Setup) -> Result<String, HostError> {
    fs::create_dir(&setup.cache)?;
    let space = rustix::fs::statvfs(&setup.cache).at(&setup.cache)?;
    let free = (space.f_bavail * space.f_frsize) >> 30;
    let detail = format!("{free} GiB free in {}", setup.cache.display());
    if free >= NEEDED_GIB {
        Ok(detail)
    } else {
        Err(HostError::new(
            detail,
            format!("Free {NEEDED_GIB} GiB, or give --cache another folder."),
        ))
    }
}

fn preflight(setup: &Setup, host: &Host, device: &Device) -> Result<String, HostError> {
    let work = WorkDir::new(&setup.cache, host.engine)?;
    let steps = Steps {
        host,
        setup,
        device,
        inputs: &Inputs::for_preflight(&work, setup, device)?,
        folder: work.path(),
        started: Instant::now(),
        limit: PREFLIGHT_LIMIT,
    };
    let step = steps.follow(StepKind::Preflight, &|_| {})?;
    if step.ending == Ending::Succeeded {
        let works = "cuInit works for the build user".to_owned();
        return Ok(join([&works].into_iter().chain(step.notes()), "; "));
    }
    let toolkit = "For --gpus, install the NVIDIA Container Toolkit, run `nvidia-ctk runtime configure`, and restart docker.";
    let problem = step.fault();
    Err(HostError {
        remedy: problem
            .contains("could not select device driver")
            .then(|| toolkit.to_owned()),
        problem,
    })
}
