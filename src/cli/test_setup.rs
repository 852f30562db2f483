//! The options that say where tests run. Every command that may start a container has them.

use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use super::network::Distdir;
use crate::execute::{EngineKind, Setup, TREE};
use crate::project::Workspace;
use crate::sys::{At, FsError, fs};
use crate::text_type::Invalid;

const STAGE3: &str = "docker.io/gentoo/stage3:latest";

#[derive(clap::Args)]
#[command(next_help_heading = "Container")]
pub struct SetupArgs {
    /// The container engine [default: bubblewrap if --image is a folder, or else podman, or else docker]
    #[arg(long)]
    engine: Option<EngineKind>,
    /// A container image that has Portage, or a root folder for bubblewrap [default: the image in overlay.yaml, or else
    /// Gentoo's stage3]
    #[arg(long, value_name = "IMAGE|DIR")]
    image: Option<String>,
    /// The folder of the ::gentoo repository [default: this machine's copy, or else the copy in the container image, or
    /// else Gentoo's own image of the repository]
    #[arg(long, value_name = "DIR")]
    tree: Option<PathBuf>,
    /// Take the ::gentoo repository from /var/db/repos/gentoo in this container image
    #[arg(long, value_name = "IMAGE", conflicts_with = "tree")]
    tree_image: Option<String>,
    /// Accept this licence, written as in Portage's ACCEPT_LICENSE
    #[arg(long, value_name = "NAME")]
    accept_license: Vec<String>,
    /// With bubblewrap: the folder that has libcuda.so.1 [default: the folder where ldconfig finds the library]
    #[arg(long, value_name = "DIR")]
    driver_dir: Option<PathBuf>,
    /// The cache folder, for emerged dependencies (layers), binary packages, reusable results and work folders
    /// [default: ~/.cache/nvoverlay]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// When the cache grows above this size, remove the entries that were used least recently
    #[arg(long, value_name = "SIZE", default_value = "100GiB", value_parser = size)]
    cache_size: ByteSize,
    /// Build ::gentoo's packages from source, even if the container image names a binary host
    #[arg(long)]
    no_binhost: bool,
    #[command(flatten)]
    pub distdir: Distdir,
}

/// Parses a size, which needs a unit. A bare number would mean bytes, and would empty the cache by accident.
fn size(text: &str) -> Result<ByteSize, Invalid> {
    let has_unit = text == "0" || text.ends_with(char::is_alphabetic);
    let size = text.parse().ok().filter(|_| has_unit);
    size.ok_or_else(|| Invalid::new(text, "a size", "write it like 50GiB, or 0"))
}

/// Makes a path absolute, because containers and Slurm nodes do not share this process's working directory.
pub fn absolute(path: impl AsRef<Path>) -> Result<PathBuf, FsError> {
    std::path::absolute(&path).at(path)
}

impl SetupArgs {
    pub fn setup(&self, workspace: &Workspace) -> Result<Setup, FsError> {
        let project = &workspace.project;
        let settings = &project.settings.test;
        let image = self
            .image
            .clone()
            .or(settings.image.as_ref().map(ToString::to_string))
            .unwrap_or(STAGE3.to_owned());
        let is_folder = self.engine.map_or(Path::new(&image).is_dir(), |engine| {
            engine == EngineKind::Bubblewrap
        });
        let host_tree = Some(PathBuf::from(TREE))
            .filter(|tree| self.tree_image.is_none() && tree.join("profiles").is_dir());
        Ok(Setup {
            engine: self.engine,
            image: if is_folder {
                absolute(&image)?.display().to_string()
            } else {
                image
            },
            tree: self.tree.as_ref().map(absolute).transpose()?.or(host_tree),
            tree_image: self.tree_image.clone(),
            pin: None,
            driver_dir: self.driver_dir.as_ref().map(absolute).transpose()?,
            distdir: absolute(self.distdir.path())?,
            cache: absolute(self.cache.clone().unwrap_or_else(fs::cache_dir))?,
            cache_size: self.cache_size.as_u64(),
            private_entries: None,
            binary_host: !self.no_binhost,
            overlay: absolute(workspace.location().below(&project.root))?,
            overlay_name: project.settings.name.to_string(),
            accept_licenses: settings
                .accept_licenses
                .iter()
                .map(ToString::to_string)
                .chain(self.accept_license.clone())
                .collect(),
        })
    }
}
