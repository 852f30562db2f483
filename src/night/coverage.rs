//! The cells that a night's options ask for, in any variant.

use std::collections::BTreeSet;

use super::NightError;
use super::variant::Variant;
use crate::cuda::Gpu;
use crate::execute::{self, Setup};
use crate::gentoo::{Atom, PackageName, VersionRange};
use crate::plan::{self, Listed, Planned, Selection};
use crate::plan::{Answers, Question};
use crate::resolve::Ebuild;
use crate::spec::{PackageFile, Project, UseChoice};

pub struct Coverage {
    /// With none, every package.
    pub atoms: Vec<Atom>,
    pub cuda: Vec<VersionRange>,
    pub use_sets: Vec<UseChoice>,
    pub waivers: Vec<Atom>,
}

impl Coverage {
    /// Of the locks to bump.
    pub fn owners(&self, project: &Project) -> Vec<PackageName> {
        let is_named = |file: &&PackageFile| {
            self.atoms.is_empty() || self.atoms.iter().any(|atom| *atom.package() == file.name)
        };
        let owners = project
            .packages
            .values()
            .filter(is_named)
            .map(PackageFile::lock_owner);
        Vec::from_iter(BTreeSet::from_iter(owners.cloned()))
    }

    pub(super) fn names(&self, listed: &Listed, variant: &Variant) -> bool {
        if self.atoms.is_empty() {
            return listed.has_spec() || variant.workspace.project.settings.adopted;
        }
        self.atoms.iter().any(|atom| listed.matches(atom))
    }

    /// The cells of the ebuilds at these paths. One with a waiver has none, unless it is asked for.
    pub(super) fn plan(
        &self,
        variant: &Variant,
        paths: &BTreeSet<String>,
        with: Option<Atom>,
        setup: &Setup,
        gpus: &[Gpu],
    ) -> Result<Vec<Planned>, NightError> {
        let is_waived = |listed: &Listed| self.waivers.iter().any(|atom| listed.matches(atom));
        let listed = paths.iter().filter_map(|path| variant.catalog.find(path));
        let listed = Vec::from_iter(listed.filter(|it| self.names(it, variant) || !is_waived(it)));
        let selection = Selection {
            changed: Some(listed.iter().map(|it| it.path.clone()).collect()),
            cuda: self.cuda.clone(),
            use_sets: self.use_sets.clone(),
            with: Vec::from_iter(with),
            ..Selection::default()
        };
        let project = &variant.workspace.project;
        let specified = variant.ebuilds()?;
        let answers = describe(variant, &specified, &listed, setup)?;
        Ok(plan::plan(
            project,
            &specified,
            &answers.ebuilds(project)?,
            &variant.catalog,
            &selection,
            gpus,
        ))
    }
}

/// The hand-written ebuilds among them. One that Portage cannot read gets no cell, and so no proof.
fn describe(
    variant: &Variant,
    specified: &[Ebuild<'_>],
    listed: &[&Listed],
    setup: &Setup,
) -> Result<Answers, NightError> {
    let project = &variant.workspace.project;
    let hand_written = listed
        .iter()
        .filter(|it| it.is_hand_written() && !it.is_live());
    let questions = Vec::from_iter(
        hand_written.map(|it| Question::hand_written(it, &variant.catalog, project)),
    );
    let descriptions = execute::describe(setup, &questions)?;
    Ok(Answers::new(project, specified, questions, descriptions)?)
}
