//! The questions that Portage answers about hand-written ebuilds and their copies.

use crate::execute::{self, HostError, PatchTrial, Reach, Setup};
use crate::gentoo::Version;
use crate::plan::Question;
use crate::spec::{Description, Followed};
use crate::sys::Files;

/// The paths that Portage reads in addition to a package's own folder.
const SHARED: [&str; 3] = ["eclass/", "profiles/", "metadata/layout.conf"];

pub struct Portage<'a> {
    pub setup: Setup,
    /// The overlay as it was before any bump.
    pub overlay: Files,
    pub say: &'a dyn Fn(String),
}

impl Portage<'_> {
    pub(super) fn describe(
        &self,
        overlay: &Files,
        ebuilds: &[(&Followed, &Version)],
    ) -> Result<Vec<Description>, HostError> {
        let repository = &self.setup.overlay_name;
        let question = |(package, version): &(&Followed, &Version)| {
            Question::in_overlay(&package.file.name, version, repository)
        };
        let questions = Vec::from_iter(ebuilds.iter().map(question));
        execute::describe(&self.setup, overlay, &questions, self.say)
    }

    pub(super) fn try_patches(
        &self,
        overlay: Files,
        path: &str,
        reach: Reach,
    ) -> Result<PatchTrial, HostError> {
        execute::try_patches(&self.setup, overlay, path, reach)
    }

    /// Returns the overlay without the other packages. Each container gets a copy of the files, so fewer files are
    /// cheaper.
    pub(super) fn overlay_for(&self, package: &Followed) -> Files {
        let own = format!("{}/", package.file.name);
        let is_needed = |path: &str| {
            path.starts_with(&own) || SHARED.iter().any(|shared| path.starts_with(shared))
        };
        let needed = self.overlay.iter().filter(|(path, _)| is_needed(path));
        needed.map(|it| (it.0.clone(), it.1.clone())).collect()
    }
}
