//! Brings an image onto this machine.

use std::time::Duration;

use super::folder::{ImageFolder, Mark};
use crate::execute::choice::Image;
use crate::execute::engine::Oci;
use crate::execute::error::HostError;
use crate::execute::setup::{EngineKind, Setup};
use crate::sys::FsError;

/// Gentoo publishes this image once a day.
const GENTOOS_TREE: &str = "docker.io/gentoo/portage:latest";
/// After the registry has answered, it is not asked again for this long. So each night asks once.
const ANSWER_LASTS: Duration = Duration::from_secs(12 * 3600);

/// An image's name, with the engine that pulls it.
pub struct Source<'a> {
    pub oci: Oci,
    pub name: &'a str,
    pub setup: &'a Setup,
    pub say: &'a dyn Fn(String),
    remedy: &'static str,
}

impl<'a> Source<'a> {
    /// Returns the source of the run's container image, or `None` if the run uses a root folder.
    pub fn of_image(setup: &'a Setup, engine: EngineKind, say: &'a dyn Fn(String)) -> Option<Self> {
        Some(Self {
            oci: engine.oci()?,
            name: &setup.image,
            setup,
            say,
            remedy: "Check the network, or name another image with --image.",
        })
    }

    pub fn of_tree(
        setup: &'a Setup,
        engine: EngineKind,
        say: &'a dyn Fn(String),
    ) -> Result<Self, HostError> {
        let name = setup.tree_image.as_deref().unwrap_or(GENTOOS_TREE);
        let oci = engine.for_tree().ok_or_else(|| {
            HostError::new(
                format!(
                    "the ::gentoo repository is in the image {name}, but neither podman nor docker is installed"
                ),
                "Install one of them, or give --tree a clone of https://github.com/gentoo-mirror/gentoo",
            )
        })?;
        Ok(Self {
            oci,
            name,
            setup,
            say,
            remedy: "Check the network, or give --tree a copy of ::gentoo.",
        })
    }

    pub fn folder(&self, image: &Image) -> Result<ImageFolder, FsError> {
        ImageFolder::open(&self.setup.cache, self.oci.0, &image.id)
    }

    /// Returns the image that has this name on this machine. Pulls only if there is no such image.
    pub fn named(&self) -> Result<Image, HostError> {
        self.oci.find(self.name).map_or_else(|| self.newest(), Ok)
    }

    /// Returns exactly the wanted image, which another machine may have chosen. Pulls the image if necessary.
    pub fn exactly(&self, wanted: &Image) -> Result<Image, HostError> {
        if self.oci.find(&wanted.id).is_some() {
            return Ok(wanted.clone());
        }
        if let Some(name) = &wanted.by_digest {
            return self.oci.find(name).map_or_else(|| self.pull(name), Ok);
        }
        let found = Some(self.named()?).filter(|it| it.id == wanted.id);
        found.ok_or_else(|| {
            HostError::new(
                format!("the image {} on this node differs from the image that the run began with", self.name),
                "Load the same image on every node, or give it a name that starts with its registry.",
            )
        })
    }

    /// Checks whether a pull of the name could bring a newer image than this one.
    pub fn can_move(&self, image: &Image) -> bool {
        image.by_digest.is_some() && !self.name.contains('@')
    }

    /// Returns the registry's newest image, which may be `old` itself.
    pub fn refresh(&self, old: &Image) -> Result<Image, HostError> {
        let folder = self.folder(old)?;
        let is_answered = |age| age < ANSWER_LASTS;
        if folder.age(Mark::Newest).is_some_and(is_answered) {
            return Ok(old.clone());
        }
        let new = self.newest()?;
        if new.id != old.id {
            folder.mark(Mark::Removable)?;
        }
        Ok(new)
    }

    /// Points the name at the old image again, so that the next run finds the image that works. A pull moves the name
    /// before the new image can be checked.
    pub fn give_name_back(&self, old: &Image) {
        let last_part = self.name.rsplit('/').next().unwrap_or_default();
        let tag = last_part.split_once(':').map_or("latest", |it| it.1);
        if let Some((repository, _)) = old.by_digest.as_deref().and_then(|it| it.split_once('@')) {
            self.oci.name_image(&old.id, &format!("{repository}:{tag}"));
        }
    }

    pub fn cannot_start(&self, error: &HostError) -> HostError {
        let problem = format!("cannot start {}: {}", self.name, error.problem);
        HostError::new(
            problem,
            error
                .remedy
                .as_deref()
                .unwrap_or("Name another image with --image."),
        )
    }

    fn newest(&self) -> Result<Image, HostError> {
        let image = self.pull(self.name)?;
        self.folder(&image)?.mark(Mark::Newest)?;
        Ok(image)
    }

    fn pull(&self, name: &str) -> Result<Image, HostError> {
        self.oci.check()?;
        let pulled = self.oci.pull(name, self.say);
        let image = pulled.map_err(|error| HostError::new(error, self.remedy))?;
        self.folder(&image)?.mark(Mark::Removable)?;
        Ok(image)
    }
}
