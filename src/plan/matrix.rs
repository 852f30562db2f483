//! The test matrix: package, version, CUDA release, USE set, GPU.

use std::collections::{BTreeMap, BTreeSet};

use itertools::join;

use super::build::BuildPlan;
use super::catalog::Catalog;
use super::cell::{Cell, CellId};
use super::pins::{Pin, Pinner};
use super::selection::Selection;
use crate::cuda::{Gpu, Sm};
use crate::gentoo::UseSet;
use crate::resolve::Ebuild;
use crate::spec::{Project, UseChoice};

#[derive(Debug, Clone)]
pub struct Planned {
    pub id: CellId,
    pub cell: Cell,
    pub gpu: Option<Gpu>,
    pub build: BuildPlan,
    /// Of all the cells that share its build. A part of the plan is thus built as the whole is.
    pub architectures: Vec<Sm>,
}

/// With no GPU, the cells are planned as if any GPU would do.
/// The `unspecified` are only tested. Where one is a dependency, Portage chooses its version and flags.
pub fn plan<'a>(
    project: &'a Project,
    ebuilds: &'a [Ebuild<'a>],
    unspecified: &'a [Ebuild<'a>],
    catalog: &'a Catalog,
    selection: &'a Selection,
    gpus: &[Gpu],
) -> Vec<Planned> {
    let planner = Planner::new(project, ebuilds, catalog, selection);
    let gpus: Vec<_> = if gpus.is_empty() {
        vec![None]
    } else {
        gpus.iter().map(Some).collect()
    };
    let mut cells = Vec::new();
    for ebuild in ebuilds
        .iter()
        .chain(unspecified)
        .filter(|ebuild| selection.has(ebuild))
    {
        for toolkit in planner.toolkits_for(ebuild) {
            for choice in planner.use_sets_for(ebuild) {
                cells.extend(
                    gpus.iter()
                        .map(|gpu| planner.cell(ebuild, toolkit, choice, *gpu)),
                );
            }
        }
    }
    // Two USE sets can come to the same flags, and with CUDA off the releases come to one cell.
    let mut seen = BTreeSet::new();
    cells.retain(|planned| seen.insert(planned.id.clone()));
    for place in 0..cells.len() {
        cells[place].architectures = architectures(&cells[place].build, &cells);
    }
    cells
}

fn architectures(build: &BuildPlan, cells: &[Planned]) -> Vec<Sm> {
    let sharing = cells
        .iter()
        .filter(|it| it.cell.runnable && it.build == *build);
    Vec::from_iter(BTreeSet::from_iter(sharing.filter_map(|it| it.cell.gpu)))
}

struct Planner<'a> {
    project: &'a Project,
    catalog: &'a Catalog,
    selection: &'a Selection,
    pinner: Pinner<'a>,
    /// Every version of the default toolkit.
    toolkits: Vec<&'a Ebuild<'a>>,
}

impl<'a> Planner<'a> {
    fn new(
        project: &'a Project,
        ebuilds: &'a [Ebuild<'a>],
        catalog: &'a Catalog,
        selection: &'a Selection,
    ) -> Self {
        let toolkits = ebuilds
            .iter()
            .filter(|ebuild| *ebuild.name() == project.settings.cuda.toolkit);
        Self {
            project,
            catalog,
            selection,
            pinner: Pinner {
                ebuilds,
                with: &selection.with,
            },
            toolkits: toolkits.collect(),
        }
    }

    fn is_wanted_release(&self, toolkit: &Ebuild<'_>) -> bool {
        let ranges = match self.selection.cuda.as_slice() {
            [] => &self.project.settings.test.matrix.cuda,
            asked => asked,
        };
        ranges.is_empty()
            || ranges
                .iter()
                .any(|range| range.contains(&toolkit.release.version))
    }

    /// A toolkit is tested by itself, and its users with the newest toolkit of each CUDA release.
    fn toolkits_for(&self, ebuild: &'a Ebuild<'a>) -> Vec<Option<&'a Ebuild<'a>>> {
        if ebuild.support.is_some() {
            return Vec::from_iter(self.is_wanted_release(ebuild).then_some(Some(ebuild)));
        }
        if ebuild.cuda_majors.all().is_empty() || self.toolkits.is_empty() {
            return vec![None];
        }
        let mut newest = BTreeMap::new();
        for &toolkit in &self.toolkits {
            if self.is_wanted_release(toolkit) && self.pinner.is_allowed(toolkit) {
                newest.insert(toolkit.release.version.cut(2), Some(toolkit));
            }
        }
        newest.into_values().collect()
    }

    fn use_sets_for(&self, ebuild: &'a Ebuild<'a>) -> &'a [UseChoice] {
        let overlays = &self.project.settings.test.matrix.use_sets;
        let lists = [
            &self.selection.use_sets,
            &ebuild.spec.test.use_sets,
            overlays,
        ];
        lists
            .into_iter()
            .find(|list| !list.is_empty())
            .map_or(&[UseChoice::Default], Vec::as_slice)
    }

    fn cell(
        &self,
        ebuild: &'a Ebuild<'a>,
        toolkit: Option<&'a Ebuild<'a>>,
        choice: &UseChoice,
        gpu: Option<&Gpu>,
    ) -> Planned {
        let mut target = Pin::with_defaults(ebuild, toolkit);
        let conflict = choose_flags(&mut target, choice).err();
        let toolkit = toolkit.filter(|_| !target.has_cuda_off());
        let pinned = self.pinner.dependencies(&target, toolkit, gpu);
        let compat = &self.project.compat;
        let release = toolkit.map(|toolkit| &toolkit.release.version);

        let obstacle = (self.pinner.mismatch(ebuild, toolkit))
            .or_else(|| compat.obstacle(release?, gpu?))
            .or_else(|| self.pinner.unmet_limit(ebuild, toolkit, gpu))
            .or(conflict)
            .or_else(|| self.mask(ebuild))
            .or_else(|| pinned.as_ref().err().cloned());
        let dependencies = pinned.unwrap_or_default();
        let versions = dependencies.iter().map(|pin| {
            (
                pin.ebuild.name().clone(),
                pin.ebuild.release.version.clone(),
            )
        });
        let cell = Cell {
            package: ebuild.name().clone(),
            version: ebuild.release.version.clone(),
            repository: ebuild.other_repository().cloned(),
            cuda: release.map(|version| version.cut(2)),
            flags: target
                .flags
                .iter()
                .filter(|flag| !flag.is_test())
                .cloned()
                .collect(),
            gpu: gpu.map(|gpu| gpu.sm),
            dependencies: versions.collect(),
            runnable: obstacle.is_none(),
            reason: obstacle.or_else(|| compat.caveat(release?, gpu?)),
        };
        Planned {
            id: CellId::new(
                &cell,
                &ebuild.version,
                gpu.and_then(|gpu| gpu.driver.as_ref()),
            ),
            cell,
            gpu: gpu.cloned(),
            build: BuildPlan::new(&target, &dependencies, self.catalog),
            architectures: Vec::new(),
        }
    }

    fn mask(&self, ebuild: &Ebuild<'_>) -> Option<String> {
        if ebuild.other_repository().is_some() || self.selection.names_the_version(ebuild) {
            return None;
        }
        let advice = "it is masked, so name its version to test it";
        match &ebuild.spec.mask {
            Some(why) => Some(format!("{advice}: {}", join(why.lines(), " "))),
            None => self
                .catalog
                .find(&ebuild.path())?
                .masked
                .then(|| advice.to_owned()),
        }
    }
}

/// Sets a cell's flags, or says why REQUIRED_USE forbids them.
fn choose_flags(target: &mut Pin<'_>, choice: &UseChoice) -> Result<(), String> {
    let declared = &target.ebuild.flags;
    let mut free = target.free_flags();
    target
        .flags
        .extend(declared.keys().filter(|flag| flag.is_test()).cloned());
    match choice {
        UseChoice::Default => {}
        UseChoice::Minimal => target.flags.retain(|flag| !free.contains(flag)),
        UseChoice::Maximal => target.flags.extend(free.iter().cloned()),
        UseChoice::Listed(changes) => {
            for change in changes
                .iter()
                .filter(|change| declared.contains_key(&change.flag))
            {
                change.apply(&mut target.flags);
            }
            free = UseSet::new();
        }
    }
    target.fit_required_use(&free)
}
