//! Turns a night's options into the cells to run.
//!
//! The options and the settings say which packages, CUDA releases and USE sets the night covers. `bench.rs` asks this
//! module for the cells of each snapshot that it tests, and this module calls the planner, `plan::Matrix`.

use std::collections::BTreeSet;
use std::time::Instant;

use super::NightError;
use super::lab::Lab;
use crate::gate::Control;
use crate::gentoo::{Atom, Digest, PackageName};
use crate::plan::{
    self, Answers, Changed, Links, Listed, Matrix, Novelty, Planned, Question, Selection,
};
use crate::project::Snapshot;
use crate::spec::{CudaChoice, PackageFile, PackagePattern, Project, UseChoice};

/// The options that choose what a night covers, as the user typed them.
pub struct Wishes<'a> {
    pub packages: &'a [String],
    pub waivers: &'a [String],
    pub cuda: &'a [CudaChoice],
    pub use_sets: &'a [UseChoice],
    /// The night's budget runs out at this time.
    pub deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Coverage {
    /// The packages that the user named. If there are none, the night covers the packages that match `patterns`. If
    /// both lists are empty, the night covers every package.
    atoms: Vec<Atom>,
    patterns: Vec<PackagePattern>,
    cuda: Vec<CudaChoice>,
    has_budget: bool,
    /// The cells whose failures hold releases. Such a cell is never optional, even if `cuda: edges` no longer selects
    /// its CUDA release.
    held_cells: BTreeSet<Digest>,
    use_sets: Vec<UseChoice>,
    pub(super) waivers: Vec<Atom>,
}

impl Coverage {
    pub(super) fn new(wishes: &Wishes<'_>, head: &Snapshot) -> Result<Self, NightError> {
        let atoms = |texts: &[String]| {
            let atom =
                |text: &String| plan::parse_atom(&head.workspace.project, &head.catalog, text);
            texts.iter().map(atom).collect::<Result<Vec<_>, _>>()
        };
        let ebuilds = head.ebuilds();
        plan::require_toolkits(wishes.cuda, &ebuilds)?;
        plan::require_flags(wishes.use_sets, &Vec::from_iter(&ebuilds))?;
        let project = &head.workspace.project;
        plan::require_packages(project, &head.catalog)?;
        let holds = head.locks().values().flat_map(|lock| &lock.held);
        Ok(Self {
            atoms: atoms(wishes.packages)?,
            patterns: project.settings.test.packages.clone(),
            has_budget: wishes.deadline.is_some(),
            held_cells: holds
                .filter_map(|it| Some(it.failed.as_ref()?.cell.clone()))
                .collect(),
            cuda: wishes.cuda.to_vec(),
            use_sets: wishes.use_sets.to_vec(),
            waivers: atoms(wishes.waivers)?,
        })
    }

    /// Lists the packages whose locks the night checks for unpublished commits and for holds. `test.packages` does not
    /// limit this list, because a bad commit to another package would otherwise keep every release back.
    pub(super) fn owners(&self, project: &Project) -> BTreeSet<PackageName> {
        let is_named = |file: &&PackageFile| {
            self.atoms.is_empty() || self.atoms.iter().any(|atom| *atom.package() == file.name)
        };
        let named = project.all_packages().filter(is_named);
        named.map(|file| file.lock_owner().clone()).collect()
    }

    /// Lists the packages whose feeds the night reads. Each of them is a package that has a lock of its own.
    pub(super) fn feeds(&self, project: &Project) -> BTreeSet<PackageName> {
        if !self.atoms.is_empty() {
            return self.owners(project);
        }
        let covered = project
            .all_packages()
            .filter(|it| self.has_pattern_for(&it.name));
        covered.map(|file| file.lock_owner().clone()).collect()
    }

    /// Checks whether the night's atoms or patterns include this ebuild. Hand-written ebuilds count too, so that a
    /// night for every package finds their indirect dependencies.
    pub(super) fn reaches(&self, listed: &Listed) -> bool {
        match &self.atoms[..] {
            [] => listed.is_foreign() || self.has_pattern_for(&listed.package),
            atoms => listed.matches_any(atoms),
        }
    }

    fn has_pattern_for(&self, package: &PackageName) -> bool {
        self.patterns.is_empty() || self.patterns.iter().any(|it| it.matches(package))
    }

    fn names(&self, listed: &Listed, snapshot: &Snapshot) -> bool {
        let is_implied =
            listed.has_spec || listed.is_foreign() || snapshot.workspace.project.settings.adopted;
        self.reaches(listed) && (is_implied || !self.atoms.is_empty())
    }

    /// Plans the cells of the `wanted` ebuilds, including the optional cells and those that the gate needs for the
    /// `changed` ebuilds. A version with a waiver gets no cells, unless the night covers that version anyway.
    pub(super) fn plan(
        &self,
        snapshot: &Snapshot,
        changed: Changed,
        wanted: impl Fn(&Listed) -> bool,
        links: &Links,
        lab: &dyn Lab,
    ) -> Result<Vec<Planned>, NightError> {
        let is_waived = |listed: &Listed| listed.matches_any(&self.waivers);
        let is_meant = |listed: &&Listed| {
            self.names(listed, snapshot) || changed.contains_key(&listed.path) && !is_waived(listed)
        };
        let listed = Vec::from_iter(
            snapshot
                .catalog
                .all_and_foreign()
                .filter(|it| wanted(it))
                .filter(is_meant),
        );
        let paths = listed.iter().map(|it| it.path.clone());
        let is_untouched =
            |path: &String| changed.get(path).is_none_or(|it| *it == Novelty::Unknown);
        let selection = Selection {
            edges_suffice: paths
                .clone()
                .filter(|it| self.has_budget && is_untouched(it))
                .collect(),
            paths: Some(paths.collect()),
            changed,
            cuda: self.cuda.clone(),
            use_sets: self.use_sets.clone(),
            ..Selection::default()
        };
        let mut cells = with_matrix(snapshot, &listed, links, lab, |matrix| {
            matrix.plan_with_optional(&selection, &lab.gpus())
        })?;
        for planned in cells
            .iter_mut()
            .filter(|it| it.is_optional && !self.held_cells.is_empty())
        {
            planned.is_optional = !self
                .held_cells
                .contains(&planned.id.digest_for_any_driver());
        }
        Ok(cells)
    }
}

/// Plans a control. Returns `None` if the control cannot run, for example because the earlier version does not support
/// the GPU.
pub fn plan_control(
    control: &Control,
    before: &Snapshot,
    links: &Links,
    lab: &dyn Lab,
) -> Result<Option<Planned>, NightError> {
    let catalog = &before.catalog;
    let listed = catalog
        .find(&control.path)
        .expect("the control is of this snapshot");
    // The control is planned for every GPU, so that it shares its build with the usual cells.
    let gpus = control.gpu.as_ref().map_or(Vec::new(), |_| lab.gpus());
    let plan = |matrix: &Matrix<'_>| Vec::from_iter(control.plan(matrix, catalog, &gpus));
    Ok(with_matrix(before, &[listed], links, lab, plan)?.pop())
}

/// Asks Portage about the `listed` ebuilds that have no spec, and then calls `plan` with the matrix. A hand-written
/// ebuild that Portage cannot read gets no cell, and so no passing result.
pub fn with_matrix(
    snapshot: &Snapshot,
    listed: &[&Listed],
    links: &Links,
    lab: &dyn Lab,
    plan: impl FnOnce(&Matrix<'_>) -> Vec<Planned>,
) -> Result<Vec<Planned>, NightError> {
    if listed.is_empty() {
        return Ok(Vec::new());
    }
    let Snapshot {
        workspace, catalog, ..
    } = snapshot;
    let project = &workspace.project;
    let specified = snapshot.ebuilds();
    let unknown = listed
        .iter()
        .filter(|it| it.is_foreign() || it.is_hand_written() && !it.is_live());
    let questions = Vec::from_iter(unknown.map(|it| Question::about(it, project)));
    let descriptions = lab.describe(snapshot, &questions)?;
    let answers = Answers::new(project, &specified, questions, descriptions)?;
    if answers.lacks_a_named_one {
        return Err(NightError::UnknownConsumer(answers.complaints.join("\n")));
    }
    let unspecified = answers.ebuilds(project)?;
    Ok(plan(&Matrix::new(
        project,
        &specified,
        &unspecified,
        catalog,
        links,
    )))
}
