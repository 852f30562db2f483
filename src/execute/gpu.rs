//! This machine's GPUs, as nvidia-smi reports them.

use std::path::Path;
use std::process::Command;

use super::error::HostError;
use crate::cuda::Gpu;
use crate::sys::child;

#[derive(Debug, Clone)]
pub struct Device {
    pub index: String,
    pub uuid: String,
    pub name: String,
    pub gpu: Gpu,
}

/// Lists the GPUs that CUDA_VISIBLE_DEVICES allows. Slurm and people use that variable to assign GPUs. Fails if the
/// list would be empty.
pub fn devices() -> Result<Vec<Device>, HostError> {
    let query = [
        "--query-gpu=index,uuid,compute_cap,driver_version,name",
        "--format=csv,noheader",
    ];
    let remedy = "Install NVIDIA's driver, 510 or newer, and check that nvidia-smi shows a GPU. \
        `test --build-only` needs no GPU.";
    let table = child::output(Command::new("nvidia-smi").args(query))
        .map_err(|error| HostError::new(format!("no GPU: {error}"), remedy))?;
    let mut devices: Vec<_> = table.lines().filter_map(parse).collect();
    if devices.is_empty() {
        return Err(HostError::new(
            format!("no GPU: nvidia-smi printed {:?}", table.trim()),
            remedy,
        ));
    }
    let partitioned = partitioned();
    devices.retain(|device| !partitioned.contains(&device.uuid));
    let visible = std::env::var("CUDA_VISIBLE_DEVICES");
    if devices.is_empty() || visible.as_ref().is_ok_and(|ids| ids.starts_with("MIG-")) {
        return Err(HostError::new(
            "no GPU: MIG instances are not supported",
            "Use a whole GPU, on which MIG mode is off.",
        ));
    }
    if let Ok(visible) = visible {
        let names = |id: &str, device: &Device| {
            id == device.index || id.starts_with("GPU-") && device.uuid.starts_with(id)
        };
        devices.retain(|device| visible.split(',').any(|id| names(id.trim(), device)));
        if devices.is_empty() {
            return Err(HostError::new(
                format!("no GPU: CUDA_VISIBLE_DEVICES={visible:?} allows none"),
                "Unset CUDA_VISIBLE_DEVICES.",
            ));
        }
    }
    Ok(devices)
}

/// Lists each kind of GPU once.
pub fn kinds(devices: &[Device]) -> Vec<Gpu> {
    Gpu::kinds(devices.iter().map(|device| &device.gpu))
}

/// Lists the UUIDs of the GPUs in MIG mode. This needs a separate query, because not every nvidia-smi knows the field.
fn partitioned() -> Vec<String> {
    let query = ["--query-gpu=uuid,mig.mode.current", "--format=csv,noheader"];
    let table = child::output(Command::new("nvidia-smi").args(query)).unwrap_or_default();
    let enabled = table
        .lines()
        .filter_map(|line| line.strip_suffix(", Enabled"));
    enabled.map(str::to_owned).collect()
}

pub fn is_wsl() -> bool {
    Path::new("/dev/dxg").exists()
}

fn parse(line: &str) -> Option<Device> {
    let [index, uuid, sm, driver, name] =
        line.splitn(5, ',').map(str::trim).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let gpu = Gpu {
        sm: sm.parse().ok()?,
        // On a Jetson, nvidia-smi prints N/A for the driver.
        driver: driver.parse().ok(),
    };
    Some(Device {
        index: index.to_owned(),
        uuid: uuid.to_owned(),
        name: name.to_owned(),
        gpu,
    })
}
