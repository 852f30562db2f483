//! Runs podman and docker. Their command lines differ mainly in how they pass a GPU. Each layer is stored as an image.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::cdi;
use super::launch::{Engine, Launch, mountable};
use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::setup::{EngineKind, Setup};
use crate::gentoo::Digest;
use crate::sys::child::{self, ChildEnd, ChildError};
use crate::sys::interrupt;
use crate::sys::secrets::hide_credentials;

/// The time limit for a pull, a commit or an export.
const COPY_LIMIT: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub struct Oci(pub EngineKind);

impl Oci {
    pub(super) fn cli(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.0.to_string());
        command.args(arguments);
        command
    }

    pub(super) fn inspect(&self, image: &str, format: &str) -> Result<String, ChildError> {
        let mut command = self.cli(&["image", "inspect", "--format", format, "--", image]);
        Ok(child::output(&mut command)?.trim().to_owned())
    }

    fn size(&self, image: &str) -> Result<u64, HostError> {
        let size = self.inspect(image, "{{.Size}}")?;
        size.parse().map_err(|_| {
            HostError::plain(format!("{} printed {size:?}, which is not a size", self.0))
        })
    }

    /// Runs a command that may move gigabytes. If the command fails, its last line becomes the error.
    pub(super) fn copy(&self, arguments: &[&str], show: &dyn Fn(&str)) -> Result<(), HostError> {
        let mut last = String::new();
        let keep_last = |line: &[u8]| {
            last = hide_credentials(String::from_utf8_lossy(line).trim());
            show(&last);
        };
        match child::follow(self.cli(arguments), Instant::now() + COPY_LIMIT, keep_last)? {
            // Slurm signals every process of a job, and podman then exits with 0.
            _ if interrupt::requested() => Err(HostError::plain("interrupted")),
            ChildEnd::Exited(status) if status.success() => Ok(()),
            ChildEnd::Exited(_) | ChildEnd::Interrupted => Err(HostError::plain(last)),
            ChildEnd::TimedOut => Err(HostError::plain("the command did not end within an hour")),
        }
    }
}

/// Returns the image name for a layer. The name depends on the layer's whole path, because two caches may share one
/// engine.
fn tag(layer: &Path) -> String {
    let digest = Digest::sha256(layer.as_os_str().as_encoded_bytes());
    format!("localhost/nvoverlay-layer:{digest:.32}")
}

/// Returns the image that the container starts from. The base image is given by its id, because its name may point to
/// another image later in the run.
fn image(launch: &Launch<'_>) -> String {
    let top = launch.layers.last();
    top.map_or_else(|| launch.image_id.to_owned(), |layer| tag(layer))
}

impl Engine for Oci {
    fn gpu_arguments(&self, _: &Setup, device: &Device) -> Result<Vec<OsString>, HostError> {
        Ok(match self.0 {
            EngineKind::Podman => vec!["--device".into(), cdi::device_name(device)?.into()],
            _ => vec!["--gpus".into(), format!("device={}", device.uuid).into()],
        })
    }

    fn command(&self, setup: &Setup, launch: &Launch<'_>) -> Result<Command, HostError> {
        let mut command = self.cli(&[
            "run",
            "--name",
            launch.name,
            "--user=0",
            "--entrypoint=bash",
        ]);
        // SELinux would deny the container access to the GPU and the mounts. The engine needs no log, because nvoverlay
        // keeps one.
        command.args([
            "--security-opt=label=disable",
            "--log-driver=none",
            "--shm-size=1g",
        ]);
        command.arg(if launch.network {
            "--network=host"
        } else {
            "--network=none"
        });
        command.args(launch.terminal.then_some("-it"));
        command.args((!launch.is_kept).then_some("--rm"));
        // podman would commit the host's proxy settings, passwords included.
        command.args((self.0 == EngineKind::Podman).then_some("--http-proxy=false"));
        if let Some(device) = launch.device {
            command.args(self.gpu_arguments(setup, device)?);
        }
        for mount in launch.mounts {
            let mode = if mount.writable { "rw" } else { "ro" };
            command.arg(format!(
                "--volume={}:{}:{mode}",
                mountable(&mount.host)?,
                mount.inside
            ));
        }
        command.args(["--", &image(launch)]).args(launch.script);
        Ok(command)
    }

    fn remove(&self, name: &str) {
        // Without the kill, podman first waits ten seconds for the container to exit by itself.
        let _ = child::output(&mut self.cli(&["kill", name]));
        let _ = child::output(&mut self.cli(&["rm", "--force", name]));
    }

    fn commit(&self, launch: &Launch<'_>, layer: &Path) -> Result<u64, HostError> {
        self.remove_layer(layer);
        let committed = self.copy(&["commit", launch.name, &tag(layer)], &|_| {});
        let _ = child::output(&mut self.cli(&["rm", "--force", launch.name]));
        committed.map_err(|error| HostError::plain(format!("cannot store a layer: {error}")))?;
        let below = self.size(&image(launch))?;
        Ok(self.size(&tag(layer))?.saturating_sub(below))
    }

    fn has_layer(&self, layer: &Path) -> bool {
        self.inspect(&tag(layer), "{{.Id}}").is_ok()
    }

    fn remove_layer(&self, layer: &Path) {
        let tag = tag(layer);
        let _ = child::output(&mut self.cli(&["rmi", &tag]));
    }

    fn empty_as_root(&self, folder: &Path, image: &str) {
        let Ok(folder) = mountable(folder) else {
            return;
        };
        let mut command = self.cli(&["run", "--rm", "--user=0", "--network=none"]);
        command.args(["--security-opt=label=disable", "--entrypoint=find"]);
        command.arg(format!("--volume={folder}:/mnt"));
        let _ = child::output(command.args(["--", image, "/mnt", "-mindepth", "1", "-delete"]));
    }

    fn store(&self) -> Option<PathBuf> {
        let field = match self.0 {
            EngineKind::Podman => "{{.Store.GraphRoot}}",
            _ => "{{.DockerRootDir}}",
        };
        let folder = child::output(&mut self.cli(&["info", "--format", field])).ok()?;
        Some(folder.trim().into())
    }
}
