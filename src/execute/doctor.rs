//! Checks whether this machine can run tests.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::HumanBytes;
use itertools::join;
use serde::{Deserialize, Serialize};

use super::error::HostError;
use super::gpu::Device;
use super::host::{Host, check_tree};
use super::portage::JobFiles;
use super::setup::{EngineKind, Setup};
use super::step::{Container, StepKind, Steps};
use super::transcript::Transcript;
use crate::judge::Step;
use crate::plan::Estimate;
use crate::sys::{At, fs};

const PREFLIGHT_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Check {
    pub fn new(name: impl Into<String>, answer: Result<String, HostError>) -> Self {
        let name = name.into();
        match answer {
            Ok(detail) => Self {
                name,
                ok: true,
                detail,
                remedy: None,
            },
            Err(error) => Self {
                name,
                ok: false,
                detail: error.problem,
                remedy: error.remedy,
            },
        }
    }
}

/// Runs all checks. A check is left out if it depends on another check that has failed.
pub fn examine(
    setup: &Setup,
    devices: &Result<Vec<Device>, HostError>,
    estimate: &Estimate,
) -> Vec<Check> {
    let describe = |device: &Device| {
        let driver = device.gpu.driver.as_ref();
        let driver = driver.map_or("unknown".to_owned(), ToString::to_string);
        format!("{} ({}, driver {driver})", device.name, device.gpu.sm)
    };
    let gpus = devices
        .clone()
        .map(|all| join(all.iter().map(describe), ", "));
    let given_tree = setup.tree.as_deref().map(check_tree).transpose();
    let licenses = if setup.accept_licenses.is_empty() {
        "only the image's own licences are accepted; NVIDIA's need --accept-license".to_owned()
    } else {
        setup.accept_licenses.join(" ")
    };
    let engine = EngineKind::choose(setup);
    let host = (engine.is_ok() && given_tree.is_ok()).then(|| Host::prepare(setup));
    let store = host
        .iter()
        .flatten()
        .find_map(|host| host.engine.engine().store());

    let mut checks = vec![Check::new("GPU", gpus)];
    checks.extend(disks(setup, store, estimate));
    checks.push(Check::new("licences", Ok(licenses)));
    let ready = host.as_ref().and_then(|host| host.as_ref().ok());
    if setup.tree.is_some() || ready.is_some() {
        let tree = given_tree.map(|_| describe_tree(setup, ready));
        checks.push(Check::new("::gentoo", tree));
    }
    checks.push(Check::new("engine", engine.map(|it| it.to_string())));
    match host {
        Some(Ok(host)) => {
            let failures = host.choice.failures.iter().map(|it| &it.problem);
            let detail = join([&setup.image].into_iter().chain(failures), "; ");
            checks.push(Check::new("image", Ok(detail)));
            checks.extend(containers(&host, devices.as_deref().unwrap_or_default()));
        }
        Some(Err(error)) => checks.push(Check::new("image", Err(error))),
        None => {}
    }
    checks
}

fn describe_tree(setup: &Setup, host: Option<&Host>) -> String {
    let Some(folder) = &host.map_or(setup, |host| &host.setup).tree else {
        return "the image's own copy".to_owned();
    };
    match host.and_then(|host| host.choice.tree.as_ref()?.by_digest.as_ref()) {
        Some(image) => format!("{}, from {image}", folder.display()),
        None => folder.display().to_string(),
    }
}

/// Tries one container for each GPU. On a machine with no GPU, tries one container that could only build.
fn containers(host: &Host, devices: &[Device]) -> Vec<Check> {
    let files = JobFiles::for_image(&host.setup);
    if devices.is_empty() {
        let container = Container::new(StepKind::Preflight, files, &[]);
        let answer = try_out(host, container, "the container can run `test --build-only`");
        return vec![Check::new("container", answer)];
    }
    let on_gpu = |device: &Device| {
        let container = Container {
            device: Some(device),
            ..Container::new(StepKind::Probe, files.clone().with_device(device), &[])
        };
        let answer = try_out(host, container, "cuInit works for the build user");
        Check::new(format!("container on GPU {}", device.index), answer)
    };
    devices.iter().map(on_gpu).collect()
}

/// The disk space that a run will use in one folder.
struct DiskUse {
    folder: PathBuf,
    bytes: u64,
    purpose: &'static str,
    remedy: &'static str,
}

/// Returns one check for each disk. `store` is the folder where the container engine keeps layers, if that is not the
/// cache.
fn disks(setup: &Setup, store: Option<PathBuf>, estimate: &Estimate) -> Vec<Check> {
    let downloads = DiskUse {
        folder: setup.distdir.clone(),
        bytes: estimate.download,
        purpose: "distfiles",
        remedy: "give --distdir another folder",
    };
    let layers = DiskUse {
        remedy: match store {
            Some(_) => "lower --cache-size",
            None => "lower --cache-size, or give --cache another folder",
        },
        folder: store.unwrap_or_else(|| setup.cache.clone()),
        bytes: estimate.store.min(setup.cache_size) + estimate.work,
        purpose: "layers and builds",
    };
    let mut by_disk: BTreeMap<_, Vec<DiskUse>> = BTreeMap::new();
    for wanted in [downloads, layers] {
        let disk = nearest_existing(&wanted.folder)
            .metadata()
            .map(|it| it.dev());
        by_disk.entry(disk.ok()).or_default().push(wanted);
    }
    let check = |uses: Vec<DiskUse>| Check::new("disk", room(&uses));
    by_disk.into_values().map(check).collect()
}

pub fn nearest_existing(folder: &Path) -> &Path {
    folder.ancestors().find(|it| it.exists()).unwrap_or(folder)
}

fn room(uses: &[DiskUse]) -> Result<String, HostError> {
    let folder = nearest_existing(&uses[0].folder);
    let space = rustix::fs::statvfs(folder).at(folder)?;
    let free = space.f_bavail * space.f_frsize;
    let describe = |it: &DiskUse| {
        let size = HumanBytes(it.bytes);
        format!("{size} of {} in {}", it.purpose, it.folder.display())
    };
    let wanted = join(uses.iter().map(describe), " and ");
    let detail = format!("{} free, for up to {wanted}", HumanBytes(free));
    let needed: u64 = uses.iter().map(|it| it.bytes).sum();
    if free >= needed {
        return Ok(detail);
    }
    let lack = HumanBytes(needed - free);
    let remedies = uses.iter().map(|it| it.remedy);
    let remedy = format!("Free {lack}, test fewer cells, {}.", join(remedies, ", "));
    Err(HostError::new(detail, remedy))
}

/// Runs the container. If it succeeds, returns the text `success` followed by the container's notes.
fn try_out(host: &Host, container: Container<'_>, success: &str) -> Result<String, HostError> {
    fs::create_dir(&host.setup.cache)?;
    let scratch = host.work_dir()?;
    let transcript = Transcript::at(scratch.path(), "preflight");
    let mut steps = Steps::new(host, transcript, String::new(), PREFLIGHT_LIMIT, &|_| {});
    if let Err(stop) = steps.run(container) {
        return Err(steps.machine_fault(stop));
    }
    let notes = steps.taken.iter().flat_map(Step::notes).map(String::as_str);
    Ok(join([success].into_iter().chain(notes), "; "))
}
