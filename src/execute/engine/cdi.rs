//! The Container Device Interface (CDI) file through which podman gets a GPU. After a driver upgrade, the file is out
//! of date.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::execute::error::HostError;
use crate::execute::gpu::{Device, is_wsl};

const KIND: &str = "nvidia.com/gpu";
/// The folders of CDI files. A file in the later folder takes precedence, as in podman.
const FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];
const USUAL_FILE: &str = "/etc/cdi/nvidia.yaml";

/// The parts of a CDI file that this module checks.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CdiFile {
    kind: String,
    devices: Vec<NamedDevice>,
    #[serde(default)]
    container_edits: Edits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NamedDevice {
    name: String,
    #[serde(default)]
    container_edits: Edits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Edits {
    device_nodes: Vec<Passed>,
    mounts: Vec<Passed>,
}

/// A device node or a mount.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Passed {
    path: Option<PathBuf>,
    host_path: Option<PathBuf>,
}

/// Returns the name of the GPU for podman's `--device`.
pub fn device_name(device: &Device) -> Result<String, HostError> {
    let Some((file, contents)) = find() else {
        let problem = format!("there is no CDI file for {KIND}");
        return Err(needs_generating(USUAL_FILE.as_ref(), problem));
    };
    let name = contents.name_of(device).map_err(|fault| {
        needs_generating(&file, format!("the CDI file {} {fault}", file.display()))
    })?;
    Ok(format!("{KIND}={name}"))
}

fn needs_generating(file: &Path, problem: String) -> HostError {
    let command = format!("nvidia-ctk cdi generate --output={}", file.display());
    HostError::new(problem, format!("Generate the file as root: {command}"))
}

/// Finds the CDI file for NVIDIA's GPUs. Like podman, it ignores a file that cannot be read.
fn find() -> Option<(PathBuf, CdiFile)> {
    let entries = FOLDERS
        .iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let mut found = None;
    for file in entries.map(|entry| entry.path()) {
        if file
            .extension()
            .is_some_and(|end| end == "yaml" || end == "json")
            && let Ok(text) = std::fs::read_to_string(&file)
            && let Ok(contents) = serde_saphyr::from_str::<CdiFile>(&text)
            && contents.kind == KIND
        {
            found = Some((file, contents));
        }
    }
    found
}

impl CdiFile {
    fn passed(&self) -> impl Iterator<Item = &Passed> {
        let of_devices = self.devices.iter().map(|device| &device.container_edits);
        let edits = of_devices.chain([&self.container_edits]);
        edits.flat_map(|edits| edits.device_nodes.iter().chain(&edits.mounts))
    }

    /// Returns the name that the file has for this GPU. An error says what is wrong with the file.
    fn name_of<'a>(&self, device: &'a Device) -> Result<&'a str, String> {
        let mut on_the_host = self.passed().filter_map(|it| it.host_path.as_ref());
        if let Some(missing) = on_the_host.find(|path| !path.exists()) {
            return Err(format!("names {}, which does not exist", missing.display()));
        }
        // WSL has one node, /dev/dxg, and one device for all GPUs.
        if is_wsl() {
            return Ok("all");
        }
        let mut nodes = self.passed().filter_map(|it| it.path.as_deref());
        if !nodes.any(|node| node == "/dev/nvidia-uvm") {
            return Err(
                "lacks /dev/nvidia-uvm, without which CUDA cannot start; run `nvidia-modprobe -u -c 0` first".to_owned(),
            );
        }
        // The UUID is preferred, because indices shift when Slurm hides other GPUs. But older files have only indices.
        let is_listed = |name: &&String| self.devices.iter().any(|it| it.name == **name);
        let name = [&device.uuid, &device.index].into_iter().find(is_listed);
        name.map(String::as_str)
            .ok_or_else(|| format!("has no device {}", device.uuid))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Gpu;

    /// A CDI file with the layout that nvidia-ctk writes.
    const FILE: &str = "---
cdiVersion: 0.5.0
containerEdits:
  deviceNodes:
  - path: /dev/nvidia-uvm
  env:
  - NVIDIA_VISIBLE_DEVICES=void
  hooks:
  - {hookName: createContainer, path: /usr/bin/nvidia-cdi-hook}
  mounts:
  - {containerPath: /usr/lib/libcuda.so.1, hostPath: /dev/null, options: [ro, bind]}
devices:
- containerEdits:
    deviceNodes:
    - path: /dev/nvidia0
  name: \"0\"
- containerEdits: {}
  name: GPU-aa
kind: nvidia.com/gpu
";

    #[test]
    fn a_device_goes_by_its_uuid_or_else_its_index_in_a_valid_file() {
        let device = Device {
            index: "0".to_owned(),
            uuid: "GPU-aa".to_owned(),
            name: String::new(),
            gpu: Gpu {
                sm: "90".parse().unwrap(),
                driver: None,
            },
        };
        for (from, to, expected) in [
            ("", "", "GPU-aa"),
            ("name: GPU-aa", "name: GPU-bb # name: GPU-aa", "0"),
            ("/dev/null", "'/no such/file'", "names /no such/file, which"),
            (
                "  - path: /dev/nvidia-uvm",
                "  - path: /dev/nvidiactl",
                "lacks /dev/nvidia-uvm",
            ),
        ] {
            let contents: CdiFile = serde_saphyr::from_str(&FILE.replace(from, to)).unwrap();
            let answer = contents
                .name_of(&device)
                .map_or_else(|fault| fault, str::to_owned);
            assert!(answer.starts_with(expected), "{answer}");
        }
    }
}
