//! podman and docker, whose command lines differ only in how they are given a GPU.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};

use super::cdi;
use super::launch::{Engine, Launch, mountable};
use crate::execute::error::HostError;
use crate::execute::gpu::Device;
use crate::execute::setup::{EngineKind, Setup};
use crate::sys::child::{self, Ending};

const PULL_LIMIT: Duration = Duration::from_secs(3600);

pub struct Oci(pub EngineKind);

impl Oci {
    fn cli(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.0.to_string());
        command.args(arguments);
        command
    }
}

impl Engine for Oci {
    fn prepare(&self, image: &str) -> Result<String, HostError> {
        let identify = || {
            child::output(&mut self.cli(&["image", "inspect", "--format", "{{.Id}}", "--", image]))
        };
        if let Ok(id) = identify() {
            return Ok(id.trim().to_owned());
        }
        let remedy = format!(
            "Check that `{} info` works for this user, or choose another --engine.",
            self.0
        );
        child::output(&mut self.cli(&["info"])).map_err(|error| HostError::new(error, remedy))?;
        let mut last = String::new();
        let keep_last = |line: &[u8]| last = String::from_utf8_lossy(line).trim().to_owned();
        match child::follow(
            self.cli(&["pull", "--", image]),
            Instant::now() + PULL_LIMIT,
            keep_last,
        )? {
            Ending::Exited(status) if status.success() => Ok(identify()?.trim().to_owned()),
            _ => Err(HostError::new(
                format!("cannot pull {image}: {last}"),
                "Check the network, or name another image with --image.",
            )),
        }
    }

    fn gpu_arguments(&self, _: &Setup, device: &Device) -> Result<Vec<OsString>, HostError> {
        Ok(match self.0 {
            EngineKind::Podman => vec!["--device".into(), cdi::device_name(device)?.into()],
            _ => vec!["--gpus".into(), format!("device={}", device.uuid).into()],
        })
    }

    fn command(&self, setup: &Setup, launch: &Launch<'_>) -> Result<Command, HostError> {
        let mut command = self.cli(&[
            "run",
            "--rm",
            "--name",
            launch.name,
            "--user=0",
            "--entrypoint=bash",
        ]);
        // SELinux would keep the container from the GPU and the mounts. The log is ours to keep.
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
        command.args(self.gpu_arguments(setup, launch.device)?);
        for mount in launch.mounts {
            let mode = if mount.writable { "rw" } else { "ro" };
            command.arg(format!(
                "--volume={}:{}:{mode}",
                mountable(&mount.host)?,
                mount.inside
            ));
        }
        command.args(["--", &setup.image]).args(launch.script);
        Ok(command)
    }

    fn remove(&self, name: &str) {
        // Without the kill, podman first waits ten seconds for a polite exit.
        let _ = child::output(&mut self.cli(&["kill", name]));
        let _ = child::output(&mut self.cli(&["rm", "--force", name]));
    }
}
