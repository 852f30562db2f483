//! Runs bubblewrap on a root folder, for hosts without podman or docker. An overlayfs keeps the folder unchanged.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::join;

use super::launch::{Engine, Launch};
use crate::execute::error::HostError;
use crate::execute::fingerprint::folder_fingerprint;
use crate::execute::gpu::{Device, is_wsl};
use crate::execute::setup::Setup;
use crate::sys::{At, child, fs};

/// The folder with the driver's libraries inside the container. `system.sh` puts it on the library path.
const DRIVER: &str = "/run/nvoverlay/driver";
/// The names of the driver's libraries start with one of these prefixes.
const DRIVER_LIBRARIES: [&str; 3] = ["libcuda.so", "libcudadebugger.so", "libnvidia-"];
/// The capabilities that Portage needs to install files and to become the build user.
const CAPABILITIES: [&str; 8] = [
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "SETFCAP",
    "SETGID",
    "SETUID",
];
/// The script that mounts the overlayfs, because bubblewrap can do that itself only from version 0.11. The mount
/// disappears with its namespace, even if the container is killed.
const MOUNT_THEN_RUN: &str =
    r#"mount -t overlay overlay -o "$1" "$2" && shift 2 && exec bwrap "$@""#;

pub struct Bubblewrap;

/// Checks that bubblewrap can run this root folder, and returns an id for the folder's contents.
pub fn root_folder_id(image: &str) -> Result<String, HostError> {
    child::output(Command::new("bwrap").arg("--version"))
        .map_err(|error| HostError::new(error, "Install bubblewrap."))?;
    if !Path::new(image).join("etc").is_dir() {
        return Err(HostError::new(
            format!("{image} is not a root folder"),
            "Unpack a stage3, and give its folder to --image.",
        ));
    }
    Ok(folder_fingerprint(image.as_ref()).to_string())
}

impl Engine for Bubblewrap {
    fn gpu_arguments(&self, setup: &Setup, _: &Device) -> Result<Vec<OsString>, HostError> {
        if is_wsl() {
            return Err(HostError::new(
                "bubblewrap cannot be given the GPU under WSL",
                "Use podman or docker, with the NVIDIA Container Toolkit.",
            ));
        }
        let libraries = driver_libraries(setup)?;
        if !libraries.contains_key("libcuda.so.1") {
            return Err(HostError::new(
                "the driver's libcuda.so.1 was not found",
                "Run ldconfig, or name its folder with --driver-dir.",
            ));
        }
        let mut arguments = vec![
            "--perms".into(),
            "0755".into(),
            "--dir".into(),
            DRIVER.into(),
        ];
        for (name, path) in libraries {
            arguments.extend([
                "--ro-bind".into(),
                path.into(),
                format!("{DRIVER}/{name}").into(),
            ]);
        }
        // All device nodes are passed, because their numbers may differ from those of nvidia-smi. CUDA_VISIBLE_DEVICES
        // selects the GPU.
        for (name, node) in names_in("/dev".as_ref())? {
            if name.starts_with("nvidia") {
                arguments.extend(["--dev-bind".into(), node.clone().into(), node.into()]);
            }
        }
        Ok(arguments)
    }

    fn command(&self, setup: &Setup, launch: &Launch<'_>) -> Result<Command, HostError> {
        let folder = launch.work.join(launch.name);
        for name in ["upper", "work", "root"] {
            fs::create_dir(&folder.join(name))?;
        }
        let root = folder.join("root");
        // The kernel reads only one page of mount options, so each layer is named through a link with a short name.
        let lower = launch.layers.iter().rev().map(PathBuf::as_path);
        for (number, layer) in lower.chain([setup.image.as_ref()]).enumerate() {
            std::os::unix::fs::symlink(layer, folder.join(number.to_string())).at(&folder)?;
        }
        // `index` and `metacopy` are off, because with them a layer would work only on the exact folders that it was
        // made on.
        let mut layers = format!(
            "lowerdir={},upperdir=upper,workdir=work,index=off,metacopy=off",
            join(0..=launch.layers.len(), ":")
        );
        if !is_root() {
            layers.push_str(",userxattr");
        }

        let mut command = as_root();
        command.current_dir(&folder);
        // The newer mount call of util-linux 2.39 accepts at most 256 bytes for the list of layers.
        command.env("LIBMOUNT_FORCE_MOUNT2", "always");
        command
            .args(["--mount", "sh", "-c", MOUNT_THEN_RUN, "sh", &layers])
            .arg(&root);
        command.arg("--bind").arg(&root).args([
            "/",
            "--dev",
            "/dev",
            "--proc",
            "/proc",
            "--ro-bind",
            "/sys",
            "/sys",
        ]);
        command.args([
            "--perms",
            "1777",
            "--tmpfs",
            "/dev/shm",
            "--perms",
            "0755",
            "--dir",
            "/run/nvoverlay",
        ]);
        command.args([
            "--unshare-pid",
            "--unshare-ipc",
            "--die-with-parent",
            "--chdir",
            "/",
            "--cap-drop",
            "ALL",
        ]);
        command.args(
            CAPABILITIES
                .iter()
                .flat_map(|name| ["--cap-add".to_owned(), format!("CAP_{name}")]),
        );
        command.args([
            "--clearenv",
            "--setenv",
            "PATH",
            "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        ]);
        command.args(["--setenv", "HOME", "/root"]);
        if launch.network {
            command.args(["--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]);
        } else {
            command.arg("--unshare-net");
        }
        if launch.terminal {
            command
                .args(["--setenv", "TERM"])
                .arg(std::env::var_os("TERM").unwrap_or_default());
        } else {
            command.arg("--new-session");
        }
        if let Some(device) = launch.device {
            command.args(self.gpu_arguments(setup, device)?);
        }
        for mount in launch.mounts {
            command
                .arg(if mount.writable {
                    "--bind"
                } else {
                    "--ro-bind"
                })
                .arg(&mount.host)
                .arg(&mount.inside);
        }
        command.args(["--", "bash"]).args(launch.script);
        Ok(command)
    }

    /// Does nothing, because the container's processes die with the command, and its files are removed with the work
    /// folder.
    fn remove(&self, _: &str) {}

    fn commit(&self, launch: &Launch<'_>, layer: &Path) -> Result<u64, HostError> {
        std::fs::rename(launch.work.join(launch.name).join("upper"), layer).at(layer)?;
        let usage = child::output(as_root().args(["du", "-s", "-B1", "--"]).arg(layer))?;
        let size = usage.split('\t').next().and_then(|size| size.parse().ok());
        size.ok_or_else(|| HostError::plain(format!("du printed {usage:?}, which is not a size")))
    }

    fn has_layer(&self, layer: &Path) -> bool {
        layer.is_dir()
    }

    fn remove_layer(&self, _: &Path) {}

    fn empty_as_root(&self, folder: &Path, _: &str) {
        let _ = child::output(as_root().args(["rm", "-rf", "--"]).arg(folder));
    }

    fn store(&self) -> Option<PathBuf> {
        None
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Returns a command that runs its arguments as the root user of a container. The id ranges in /etc/subuid provide the
/// build user.
fn as_root() -> Command {
    let mut command = Command::new("unshare");
    if !is_root() {
        command.args(["--map-root-user", "--map-auto"]);
    }
    command
}

fn names_in(folder: &Path) -> Result<BTreeMap<String, PathBuf>, HostError> {
    let mut paths = BTreeMap::new();
    for entry in std::fs::read_dir(folder).at(folder)?.flatten() {
        paths.insert(
            entry.file_name().to_string_lossy().into_owned(),
            entry.path(),
        );
    }
    Ok(paths)
}

/// Returns the driver's libraries, keyed by file name. They are taken from the folder of libcuda, because the driver
/// loads some of them by their full version.
fn driver_libraries(setup: &Setup) -> Result<BTreeMap<String, PathBuf>, HostError> {
    let folder = match &setup.driver_dir {
        Some(folder) => Some(folder.clone()),
        None => folder_of_libcuda(&child::output(Command::new("/sbin/ldconfig").arg("-p"))?),
    };
    let Some(folder) = folder else {
        return Ok(BTreeMap::new());
    };
    let mut libraries = names_in(&folder)?;
    libraries.retain(|name, path| {
        DRIVER_LIBRARIES.iter().any(|start| name.starts_with(start)) && path.is_file()
    });
    Ok(libraries)
}

/// Finds the folder of the 64-bit libcuda in the output of `ldconfig -p`.
fn folder_of_libcuda(listing: &str) -> Option<PathBuf> {
    let is_it =
        |line: &&str| line.trim_start().starts_with("libcuda.so.1 ") && line.contains("64)");
    let (_, path) = listing.lines().find(is_it)?.split_once(" => ")?;
    Some(Path::new(path).canonicalize().ok()?.parent()?.to_owned())
}
