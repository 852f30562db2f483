//! Reads the metadata of a wheel or an sdist.

use super::index::Link;
use super::{FeedError, OfferedFile};
use crate::fetch::{Downloader, Purpose, Supply, Wanted};
use crate::gentoo::{Digest, HashKind};
use crate::lock::Requires;
use crate::python::{BuildSystem, Metadata, normal_name};
use crate::spec::RelPath;

pub struct PythonMetadata {
    pub core: Metadata,
    /// The build system from `pyproject.toml`. A wheel has the default value.
    pub build_system: BuildSystem,
    /// The folder that an sdist unpacks into.
    pub folder: Option<RelPath>,
}

impl PythonMetadata {
    /// Reads the file's metadata. The file is downloaded, unless it is a wheel whose metadata the index serves.
    pub fn read(file: &OfferedFile, downloader: &Downloader<'_>) -> Result<Self, FeedError> {
        let address = file.address()?;
        let is_wheel = file.role.python.is_some();
        let served = file.link.as_ref().and_then(Link::metadata);
        let it = match served.filter(|_| is_wheel) {
            Some((url, sha256)) => Self::served(&url, sha256, downloader)?,
            None => Self::inside(file, downloader)?,
        };
        // An empty reply, or a page that asks for a login, would otherwise mean that nothing is required.
        let name = it.core.first("Name").map(normal_name);
        if !name.is_some_and(|name| normal_name(&file.name).starts_with(&name)) {
            return Err(FeedError::unusable(
                address,
                "its metadata does not name its project",
            ));
        }
        Ok(it)
    }

    fn served(
        url: &str,
        sha256: Option<&str>,
        downloader: &Downloader<'_>,
    ) -> Result<Self, FeedError> {
        let text = downloader.client.document(url, None)?.text;
        if sha256.is_some_and(|it| !it.eq_ignore_ascii_case(&Digest::sha256(&text).to_string())) {
            return Err(FeedError::unusable(
                url,
                "its contents do not match the digest that the index gives",
            ));
        }
        Ok(Self {
            core: Metadata::parse(&text),
            build_system: BuildSystem::default(),
            folder: None,
        })
    }

    fn inside(file: &OfferedFile, downloader: &Downloader<'_>) -> Result<Self, FeedError> {
        let url = file.address()?;
        let wanted = Wanted {
            name: &file.name,
            url,
            supply: Supply::DistdirOrUpstream,
            expected: file.claim.clone(),
            hashes: &[HashKind::Sha256].into(),
            purpose: Purpose::LockAttested,
        };
        let is_wheel = file.role.python.is_some();
        let is_core = |folder: &str, name: &str| match is_wheel {
            true => folder.ends_with(".dist-info") && name == "METADATA",
            false => name == "PKG-INFO",
        };
        let is_pyproject = |name: &str| !is_wheel && name == "pyproject.toml";
        let is_read = |folder: &str, name: &str| is_core(folder, name) || is_pyproject(name);
        let members = downloader.read_members(&wanted, &is_read)?;

        let core = members.iter().find(|it| is_core(&it.folder, &it.name));
        let core =
            core.ok_or_else(|| FeedError::unusable(url, "the file has no metadata in it"))?;
        let pyproject = members.iter().find(|it| is_pyproject(&it.name));
        let build_system =
            BuildSystem::parse(pyproject.map_or("", |it| &it.text)).map_err(|error| {
                FeedError::unusable(url, format!("in pyproject.toml, {}", error.message()))
            })?;
        Ok(Self {
            core: Metadata::parse(&core.text),
            build_system,
            folder: core.folder.parse().ok().filter(|_| !is_wheel),
        })
    }

    pub fn requires(&self) -> Requires {
        let is_sdist = self.folder.is_some();
        Requires {
            files: Vec::new(),
            python: self.core.first("Requires-Python").map(str::to_owned),
            dist: self.core.all("Requires-Dist").map(str::to_owned).collect(),
            build: self.build_system.requires.clone(),
            backend: is_sdist.then(|| self.build_system.backend().to_owned()),
        }
    }
}
