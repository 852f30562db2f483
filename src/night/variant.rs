//! The project as it would be with some locks. It is tested from memory, and nothing of it is written.

use crate::gate::{self, Applicant, Overlays};
use crate::gentoo::{Atom, Digest};
use crate::lock::Locks;
use crate::overlay::Update;
use crate::plan::Catalog;
use crate::project::{ProjectError, Workspace};
use crate::resolve::{self, Ebuild};
use crate::spec::Problems;
use crate::sys::Files;

pub struct Variant {
    pub workspace: Workspace,
    /// From what is on disk.
    pub update: Update,
    /// With any files that people added.
    pub overlay: Files,
    pub catalog: Catalog,
}

impl Variant {
    pub fn new(workspace: Workspace) -> Result<Self, ProjectError> {
        let update = workspace.compare(&workspace.locks)?;
        let overlay = workspace.whole_overlay(&update)?;
        let ebuilds = resolve::all(&workspace.project, &workspace.locks)?;
        let catalog = Catalog::new(&overlay, &ebuilds);
        drop(ebuilds);
        Ok(Self {
            workspace,
            update,
            overlay,
            catalog,
        })
    }

    pub(super) fn with_locks(&self, locks: Locks) -> Result<Self, ProjectError> {
        Self::new(self.workspace.with_locks(locks)?)
    }

    pub fn ebuilds(&self) -> Result<Vec<Ebuild<'_>>, Problems> {
        resolve::all(&self.workspace.project, &self.workspace.locks)
    }

    /// Its versions that need proof, if `earlier` is published.
    pub(super) fn applicants(
        &self,
        earlier: &Catalog,
        waivers: &[Atom],
    ) -> Result<Vec<Applicant>, Problems> {
        let ebuilds = self.ebuilds()?;
        let overlays = Overlays {
            next: &self.catalog,
            published: earlier,
            generated: &Catalog::new(&self.update.new, &ebuilds),
            generated_digest: self.digest(),
        };
        Ok(gate::applicants(&overlays, &ebuilds, waivers))
    }

    pub(super) fn digest(&self) -> Digest {
        self.update.digest()
    }
}
