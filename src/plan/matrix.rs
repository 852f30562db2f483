//! Plans the test matrix, which has a cell for each package, version, CUDA release, USE set and GPU.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::{Itertools, join};

use super::build::BuildPlan;
use super::catalog::Catalog;
use super::cell::{Cell, CellId};
use super::changes::{Links, Novelty};
use super::edges;
use super::listed::Listed;
use super::pinner::Pinner;
use super::pins::Pin;
use super::selection::Selection;
use super::update::UpdatePlan;
use crate::cuda::{Gpu, Sm};
use crate::gentoo::{Atom, Digest, FlagTest};
use crate::resolve::Ebuild;
use crate::spec::{CudaChoice, Project, UseChoice};

#[derive(Debug, Clone)]
pub struct Planned {
    pub id: CellId,
    pub cell: Cell,
    pub gpu: Option<Gpu>,
    pub build: BuildPlan,
    /// The GPU architectures of all the cells that share the build. With this list, a cell is built in the same way
    /// whether the whole plan runs or only a part of it.
    pub architectures: Vec<Sm>,
    pub update: Option<UpdatePlan>,
    /// True if `cuda: edges` leaves out the cell's CUDA release. Such a cell runs only if a night's budget has time for
    /// it.
    pub is_optional: bool,
}

impl Planned {
    /// Turns a cell that builds a new version into the update test from `old` to that version.
    pub fn into_update(mut self, update: UpdatePlan, old: &Listed, inputs: Digest) -> Self {
        self.cell.update_from = Some(old.version.clone());
        self.cell.build_only = true;
        self.cell.gpu = None;
        Self {
            id: CellId::new(&self.cell, &self.build.target.version, None),
            gpu: None,
            build: BuildPlan {
                inputs,
                ..update.machine_after()
            },
            update: Some(update),
            ..self
        }
    }
}

/// Plans cells for one state of the overlay.
pub struct Matrix<'a> {
    project: &'a Project,
    catalog: &'a Catalog,
    links: &'a Links,
    /// The ebuilds that can be tested. The ebuilds that have no spec come last.
    targets: Vec<&'a Ebuild<'a>>,
    specified: HashMap<String, &'a Ebuild<'a>>,
}

/// The settings that the cells of one ebuild vary over.
#[derive(Clone, Copy)]
struct Axes<'b> {
    cuda: &'b [CudaChoice],
    edges_suffice: bool,
    use_sets: &'b [UseChoice],
    /// The GPUs to plan for. If the list is empty, the cells are planned as if any GPU could run them.
    gpus: &'b [Gpu],
    with: &'b [Atom],
    allows_masked: bool,
}

impl<'a> Matrix<'a> {
    /// Makes a planner. The `unspecified` ebuilds have no spec, and are used only as targets of tests. When such an
    /// ebuild is a dependency, Portage chooses its flags.
    pub fn new(
        project: &'a Project,
        specified: &'a [Ebuild<'a>],
        unspecified: &'a [Ebuild<'a>],
        catalog: &'a Catalog,
        links: &'a Links,
    ) -> Self {
        Self {
            project,
            catalog,
            links,
            targets: specified.iter().chain(unspecified).collect(),
            specified: specified.iter().map(|it| (it.path(), it)).collect(),
        }
    }

    pub fn plan(&self, selection: &Selection, gpus: &[Gpu]) -> Vec<Planned> {
        let mut cells = self.plan_with_optional(selection, gpus);
        cells.retain(|planned| !planned.is_optional);
        cells
    }

    pub fn plan_with_optional(&self, selection: &Selection, gpus: &[Gpu]) -> Vec<Planned> {
        let mut all = Vec::new();
        for &ebuild in self.targets.iter().filter(|it| selection.has(it)) {
            let axes = self.axes(ebuild, selection, gpus);
            let mut cells = self.cells(ebuild, axes);
            if selection.use_sets.is_empty() {
                self.add_cells_with_cuda(ebuild, axes, &mut cells);
            }
            if selection.with.is_empty() {
                self.add_cells_for_the_gate(ebuild, selection, axes, &mut cells);
            }
            all.extend(with_architectures(cells));
        }
        all
    }

    /// Plans the cells of `listed` whose dependencies match the `pins`. The cells have the given flags, or the default
    /// flags if `flags` is `None`.
    pub fn pinned(
        &self,
        listed: &Listed,
        flags: Option<&[FlagTest]>,
        pins: &[Atom],
        gpus: &[Gpu],
    ) -> Vec<Planned> {
        let cells = self.target(listed).map(|ebuild| {
            // The catalog does not know the flags of another repository's ebuild. So `flags` lists only those that are
            // on, and all the others are turned off here.
            let unknown = ebuild
                .flags
                .keys()
                .filter(|it| listed.is_foreign() && !it.is_test());
            let off = unknown.cloned().map(FlagTest::off);
            let choice = flags.map(|flags| UseChoice::Listed(off.chain(flags.to_vec()).collect()));
            let axes = Axes {
                cuda: &[],
                edges_suffice: false,
                use_sets: &[choice.unwrap_or(UseChoice::Default)],
                gpus,
                with: pins,
                allows_masked: false,
            };
            self.cells(ebuild, axes)
        });
        let mut cells = with_architectures(cells.unwrap_or_default());
        cells.retain(|planned| planned.cell.runnable);
        for planned in &mut cells {
            planned.cell.build_only = gpus.is_empty();
        }
        cells
    }

    /// Checks whether the gate asks for a build of `consumer` against the `new` release, whatever GPUs there are.
    pub fn must_pair(&self, consumer: &Listed, new: &Listed) -> bool {
        self.can_pair(consumer, new) && !self.is_left_to_a_newer_version(consumer, new)
    }

    fn can_pair(&self, consumer: &Listed, dependency: &Listed) -> bool {
        match self.specified.get(&consumer.path) {
            Some(ebuild) => self.build_only(ebuild, Some(dependency)).is_some(),
            None => self.catalog.can_pull_in(consumer, dependency, self.links),
        }
    }

    /// Checks whether a newer version of the consumer is tested in its place. With `cuda: edges`, a new CUDA toolkit is
    /// tested only with the newest version of each consumer that can use that toolkit.
    fn is_left_to_a_newer_version(&self, consumer: &Listed, new: &Listed) -> bool {
        let settings = &self.project.settings;
        let can_take_its_place = |other: &Listed| {
            other.version > consumer.version
                && !other.masked
                && !other.is_live()
                && (other.has_spec || !consumer.has_spec)
                && self.can_pair(other, new)
        };
        settings.test.matrix.cuda.contains(&CudaChoice::Edges)
            && new.package == settings.cuda.toolkit
            && !consumer.is_foreign()
            && self
                .catalog
                .versions_of(&consumer.package)
                .any(can_take_its_place)
    }

    fn target(&self, listed: &Listed) -> Option<&'a Ebuild<'a>> {
        let is_it = |it: &&&Ebuild<'_>| {
            *it.name() == listed.package
                && it.other_repository() == listed.repository.as_ref()
                && (listed.is_foreign() || it.version == listed.version)
        };
        self.targets.iter().find(is_it).copied()
    }

    fn axes<'b>(
        &'b self,
        ebuild: &'b Ebuild<'b>,
        selection: &'b Selection,
        gpus: &'b [Gpu],
    ) -> Axes<'b> {
        let usual = &self.project.settings.test.matrix;
        let lists = [
            &selection.use_sets,
            &ebuild.spec.test.use_sets,
            &usual.use_sets,
        ];
        let use_sets = lists.into_iter().find(|list| !list.is_empty());
        let cuda = match selection.cuda.as_slice() {
            [] => &usual.cuda,
            asked => asked,
        };
        Axes {
            cuda,
            edges_suffice: cuda.contains(&CudaChoice::Edges)
                || selection.edges_suffice.contains(&ebuild.path()),
            use_sets: use_sets.map_or(&[UseChoice::Default], Vec::as_slice),
            gpus,
            with: &selection.with,
            allows_masked: selection.names_the_version(ebuild),
        }
    }

    /// Adds cells with the package's CUDA flag on, if that flag is off in every USE set. Otherwise the package would
    /// pass on a GPU that it never uses.
    fn add_cells_with_cuda(
        &self,
        ebuild: &'a Ebuild<'a>,
        axes: Axes<'_>,
        cells: &mut Vec<Planned>,
    ) {
        let Some(flag) = &ebuild.spec.cuda.flag else {
            return;
        };
        if !cells.iter().any(|it| it.cell.flags.contains(flag)) {
            let use_sets = &[UseChoice::Listed(vec![FlagTest::on(flag.clone())])];
            cells.extend(self.cells(ebuild, Axes { use_sets, ..axes }));
        }
    }

    /// Adds the extra cells that the gate asks for. The usual cells take the newest version of each dependency, and
    /// need a GPU that can run them. The gate also needs a build of each consumer against each new release, even if no
    /// GPU can run it.
    fn add_cells_for_the_gate(
        &self,
        ebuild: &'a Ebuild<'a>,
        selection: &Selection,
        axes: Axes<'_>,
        cells: &mut Vec<Planned>,
    ) {
        let changed = &selection.changed;
        let listed = self.catalog.listing(ebuild);
        let Some((listed, novelty)) = listed.and_then(|it| Some((it, changed.get(&it.path)?)))
        else {
            return;
        };
        let can_run = |cells: &[Planned]| cells.iter().any(|it| it.cell.runnable);
        if !matches!(novelty, Novelty::Dependencies | Novelty::Unknown) && !can_run(cells) {
            return;
        }
        for new in self.catalog.new_releases(changed) {
            let has_it = |it: &Planned| it.cell.runnable && !it.is_optional && it.cell.offers(new);
            let path = BTreeSet::from([new.path.clone()]);
            // Only a result can show what a consumer from another repository needs, so that consumer is offered every
            // release.
            let may_need_it =
                listed.is_foreign() || self.catalog.may_pull_in(listed, &path, self.links);
            if cells.iter().any(has_it)
                || !may_need_it
                || self.is_left_to_a_newer_version(listed, new)
            {
                continue;
            }
            let with = &[new.atom()];
            let pairs = self.cells(ebuild, Axes { with, ..axes });
            cells.extend(pairs.into_iter().filter(has_it));
            if !cells.iter().any(has_it) {
                cells.extend(self.build_only(ebuild, Some(new)));
            }
            // The gate reads only the text of the consumer's ebuild, which can allow more than Portage's metadata does.
            // The excluded cell tells the gate that this pair cannot be built.
            if !cells.iter().any(has_it) && self.must_pair(listed, new) {
                let cell = Cell::impossible_pair(listed, new);
                cells.push(Planned {
                    id: CellId::new(&cell, &ebuild.version, None),
                    cell,
                    ..self.cell(ebuild, None, &UseChoice::Default, None, axes)
                });
            }
        }
        if !can_run(cells) {
            cells.extend(self.build_only(ebuild, None));
        }
    }

    /// Finds one cell that needs no GPU, with any CUDA release and flags that bring in the `dependency`.
    fn build_only(&self, ebuild: &'a Ebuild<'a>, dependency: Option<&Listed>) -> Option<Planned> {
        let with = Vec::from_iter(dependency.map(Listed::atom));
        let flags = ebuild.flags.iter().filter(|(flag, _)| !flag.is_test());
        let flipped = flags.map(|(flag, declared)| {
            let (flag, on) = (flag.clone(), !declared.default);
            UseChoice::Listed(vec![FlagTest { flag, on }])
        });
        let choices = [UseChoice::Default, UseChoice::Maximal].into_iter();
        let mut planned = choices.chain(flipped).find_map(|choice| {
            let axes = Axes {
                cuda: &[],
                edges_suffice: false,
                use_sets: &[choice],
                gpus: &[],
                with: &with,
                allows_masked: false,
            };
            let fits =
                |it: &Planned| it.cell.runnable && dependency.is_none_or(|new| it.cell.offers(new));
            self.cells(ebuild, axes).into_iter().rfind(fits)
        })?;
        planned.cell.build_only = true;
        Some(planned)
    }

    fn cells(&self, ebuild: &'a Ebuild<'a>, axes: Axes<'_>) -> Vec<Planned> {
        let gpus = match axes.gpus {
            [] => vec![None],
            gpus => gpus.iter().map(Some).collect(),
        };
        let mut cells = Vec::new();
        for toolkit in self.toolkits_for(ebuild, axes) {
            for choice in axes.use_sets {
                let cell = |gpu: &Option<&Gpu>| self.cell(ebuild, toolkit, choice, *gpu, axes);
                cells.extend(gpus.iter().map(cell));
            }
        }
        let rows = axes.use_sets.len() * gpus.len();
        for row in (0..rows).filter(|_| axes.edges_suffice) {
            let edges = edges::of(cells.iter().skip(row).step_by(rows).map(|it| &it.cell));
            for it in cells.iter_mut().skip(row).step_by(rows) {
                it.is_optional = it.cell.cuda.as_ref().is_some_and(|it| !edges.contains(it));
            }
        }
        cells
    }

    fn pinner<'b>(&'b self, with: &'b [Atom]) -> Pinner<'a, 'b> {
        Pinner {
            specified: &self.specified,
            catalog: self.catalog,
            links: self.links,
            with,
        }
    }

    /// Lists the CUDA toolkits to test the ebuild with. A toolkit is tested with itself. A package that uses CUDA is
    /// tested with the newest toolkit of each CUDA release.
    fn toolkits_for(&self, ebuild: &'a Ebuild<'a>, axes: Axes<'_>) -> Vec<Option<&'a Ebuild<'a>>> {
        let is_wanted = |it: &Ebuild<'_>| CudaChoice::allow(axes.cuda, &it.release.version);
        if ebuild.support.is_some() {
            return Vec::from_iter(is_wanted(ebuild).then_some(Some(ebuild)));
        }
        let pinner = self.pinner(axes.with);
        let toolkits = pinner.versions_of(&self.project.settings.cuda.toolkit);
        if ebuild.cuda_majors.all().is_empty() || toolkits.len() == 0 {
            return vec![None];
        }
        let mut newest = BTreeMap::new();
        for toolkit in toolkits.filter(|it| is_wanted(it) && pinner.is_allowed(it)) {
            newest.insert(toolkit.release.version.cut(2), Some(toolkit));
        }
        newest.into_values().collect()
    }

    fn cell(
        &self,
        ebuild: &'a Ebuild<'a>,
        toolkit: Option<&'a Ebuild<'a>>,
        choice: &UseChoice,
        gpu: Option<&Gpu>,
        axes: Axes<'_>,
    ) -> Planned {
        let pinner = self.pinner(axes.with);
        let mut target = Pin::with_defaults(ebuild, toolkit);
        let conflict = target.choose_flags(choice).err();
        let toolkit = toolkit.filter(|_| !target.has_cuda_off());
        let pinned = pinner.dependencies(&target, toolkit, gpu);
        let compat = &self.project.compat;
        let release = toolkit.map(|toolkit| &toolkit.release.version);

        let obstacle = pinner
            .mismatch(ebuild, toolkit)
            .or_else(|| compat.obstacle(release?, gpu?))
            .or_else(|| pinner.unmet_limit(ebuild, toolkit, gpu))
            .or(conflict)
            .or_else(|| self.mask(ebuild).filter(|_| !axes.allows_masked))
            .or_else(|| pinned.as_ref().err().cloned());
        let dependencies = pinned.unwrap_or_default();
        let versions = dependencies.specified.iter().map(|pin| {
            (
                pin.ebuild.name().clone(),
                pin.ebuild.release.version.clone(),
            )
        });
        let release_of = |it: &&Listed| (it.package.clone(), it.release());
        let is_hand_written =
            ebuild.file.described.is_some() && ebuild.other_repository().is_none();
        let cell = Cell {
            package: ebuild.name().clone(),
            version: ebuild.release.version.clone(),
            revision: if is_hand_written {
                ebuild.version.revision()
            } else {
                0
            },
            repository: ebuild.other_repository().cloned(),
            cuda: release.map(|version| version.cut(2)),
            flags: target
                .flags
                .iter()
                .filter(|flag| !flag.is_test())
                .cloned()
                .collect(),
            gpu: gpu.map(|gpu| gpu.sm),
            dependencies: versions
                .chain(dependencies.forced.iter().map(release_of))
                .collect(),
            expected: dependencies.hand_written.iter().map(release_of).collect(),
            build_only: false,
            update_from: None,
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
            update: None,
            is_optional: false,
        }
    }

    fn mask(&self, ebuild: &Ebuild<'_>) -> Option<String> {
        if ebuild.other_repository().is_some() {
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

/// Removes repeated cells, and gives each cell the GPU architectures of its build. Cells repeat when two USE sets give
/// the same flags, or when CUDA is off and so all CUDA releases give the same cell.
fn with_architectures(mut cells: Vec<Planned>) -> Vec<Planned> {
    let needed = BTreeSet::from_iter(
        cells
            .iter()
            .filter(|it| !it.is_optional)
            .map(|it| it.id.clone()),
    );
    let mut seen = BTreeSet::new();
    cells.retain_mut(|planned| {
        planned.is_optional &= !needed.contains(&planned.id);
        seen.insert(planned.id.clone()) && (planned.cell.runnable || !planned.is_optional)
    });
    for place in 0..cells.len() {
        let build = &cells[place].build;
        let sharing = cells
            .iter()
            .filter(|it| it.cell.runnable && it.build == *build);
        let gpus = sharing.filter_map(|it| it.cell.gpu);
        cells[place].architectures = gpus.sorted().dedup().collect();
    }
    cells
}
