//! The Container Device Interface file through which podman gets a GPU. A driver upgrade leaves it stale.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::execute::error::HostError;
use crate::execute::gpu::{Device, is_wsl};

const KIND: &str = "nvidia.com/gpu";
/// The later folder wins, as in podman.
const FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];

pub fn device_name(device: &Device) -> Result<String, HostError> {
    let stale = |file: &Path, problem: String| {
        HostError::new(
            problem,
            format!(
                "Regenerate it as root: nvidia-ctk cdi generate --output={}",
                file.display()
            ),
        )
    };
    let files = FOLDERS
        .iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let read = |file: PathBuf| std::fs::read_to_string(&file).ok().map(|text| (file, text));
    let specs = files
        .filter(|file| {
            file.extension()
                .is_some_and(|kind| kind == "yaml" || kind == "json")
        })
        .filter_map(read);
    let Some((file, text)) = specs
        .filter(|(_, text)| values(text, "kind").contains(&KIND))
        .last()
    else {
        return Err(stale(
            "/etc/cdi/nvidia.yaml".as_ref(),
            format!("there is no CDI file for {KIND}"),
        ));
    };

    let fault = |what: String| stale(&file, format!("the CDI file {} {what}", file.display()));
    if let Some(missing) = values(&text, "hostPath")
        .into_iter()
        .find(|path| !Path::new(path).exists())
    {
        return Err(fault(format!("names {missing}, which does not exist")));
    }
    // WSL has one node, /dev/dxg, and one device for all GPUs.
    if is_wsl() {
        return Ok(format!("{KIND}=all"));
    }
    if !values(&text, "path").contains(&"/dev/nvidia-uvm") {
        return Err(fault(
            "lacks /dev/nvidia-uvm, without which CUDA cannot start; run `nvidia-modprobe -u -c 0` first".to_owned(),
        ));
    }
    // Indices shift when Slurm hides other GPUs, but older files have nothing else.
    let names = values(&text, "name");
    let name = [&device.uuid, &device.index]
        .into_iter()
        .find(|name| names.contains(&name.as_str()));
    Ok(format!(
        "{KIND}={}",
        name.ok_or_else(|| fault(format!("has no device {}", device.uuid)))?
    ))
}

/// Every value of `key`, in YAML or JSON as nvidia-ctk writes them.
fn values<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let pattern = Regex::new(&format!(r#"\b{key}"?:\s*"?([^\s",}}]+)"#)).expect("a valid pattern");
    pattern
        .captures_iter(text)
        .map(|found| found.extract::<1>().1[0])
        .collect()
}
