//! The test matrix: package, version, CUDA release, USE set, GPU.

use std::collections::BTreeMap;

use super::pins::{Pin, Pinner};
use crate::cuda::Gpu;
use crate::gentoo::{Arch, Atom, PackageName, UseFlag, UseSet, VersionRange};
use crate::report::Cell;
use crate::resolve::Ebuild;
use crate::spec::{Project, UseChoice};

/// Which part of the matrix is wanted. An empty list leaves the choice to the specs.
#[derive(Debug, Default)]
pub struct Selection {
    pub atoms: Vec<Atom>,
    /// Only these packages, even if that is none.
    pub changed: Option<Vec<PackageName>>,
    pub cuda: Vec<VersionRange>,
    pub use_sets: Vec<UseChoice>,
    /// Dependencies must match these.
    pub with: Vec<Atom>,
}

#[derive(Debug)]
pub struct Planned<'a> {
    pub cell: Cell,
    pub gpu: Option<Gpu>,
    pub target: Pin<'a>,
    pub dependencies: Vec<Pin<'a>>,
}

/// With no GPU, the cells are planned as if any GPU would do.
pub fn plan<'a>(
    project: &'a Project,
    ebuilds: &'a [Ebuild<'a>],
    selection: &'a Selection,
    gpus: &[Gpu],
) -> Vec<Planned<'a>> {
    let matrix = &project.settings.test.matrix;
    let ranges = if selection.cuda.is_empty() {
        &matrix.cuda
    } else {
        &selection.cuda
    };
    let in_range = |toolkit: &Ebuild<'_>| {
        ranges.is_empty()
            || ranges
                .iter()
                .any(|range| range.contains(&toolkit.release.version))
    };
    let pinner = Pinner {
        project,
        ebuilds,
        with: &selection.with,
    };
    let all_toolkits: Vec<_> = ebuilds
        .iter()
        .filter(|ebuild| *ebuild.name() == project.settings.cuda.toolkit)
        .collect();
    let wanted = all_toolkits
        .iter()
        .filter(|toolkit| in_range(toolkit) && pinner.is_allowed(toolkit));
    let newest_of_each: BTreeMap<_, _> = wanted
        .map(|toolkit| (toolkit.release.version.cut(2), *toolkit))
        .collect();
    let gpus: Vec<_> = if gpus.is_empty() {
        vec![None]
    } else {
        gpus.iter().map(Some).collect()
    };

    let mut cells = Vec::<Planned<'_>>::new();
    for ebuild in ebuilds.iter().filter(|ebuild| selection.has(ebuild)) {
        let toolkits = match ebuild.support {
            Some(_) => Vec::from_iter(in_range(ebuild).then_some(Some(ebuild))),
            None if ebuild.cuda_majors.all().is_empty() || all_toolkits.is_empty() => vec![None],
            None => newest_of_each.values().copied().map(Some).collect(),
        };
        let lists = [
            &selection.use_sets,
            &ebuild.spec.test.use_sets,
            &matrix.use_sets,
        ];
        let choices = lists
            .into_iter()
            .find(|list| !list.is_empty())
            .map_or(&[UseChoice::Default][..], Vec::as_slice);
        let first = cells.len();
        let builds = toolkits
            .iter()
            .flat_map(|toolkit| choices.iter().map(move |choice| (*toolkit, choice)));
        for ((toolkit, choice), gpu) in
            builds.flat_map(|build| gpus.iter().map(move |gpu| (build, *gpu)))
        {
            let planned = plan_cell(&pinner, ebuild, toolkit, choice, gpu, selection);
            // Two USE sets can come to the same flags.
            if !cells[first..]
                .iter()
                .any(|other| other.cell == planned.cell)
            {
                cells.push(planned);
            }
        }
    }
    cells
}

impl Selection {
    pub fn has(&self, ebuild: &Ebuild<'_>) -> bool {
        (self.atoms.is_empty() || self.atoms.iter().any(|atom| ebuild.matches(atom)))
            && self
                .changed
                .as_ref()
                .is_none_or(|changed| changed.contains(ebuild.name()))
    }
}

fn plan_cell<'a>(
    pinner: &Pinner<'a>,
    ebuild: &'a Ebuild<'a>,
    toolkit: Option<&'a Ebuild<'a>>,
    choice: &UseChoice,
    gpu: Option<&Gpu>,
    selection: &Selection,
) -> Planned<'a> {
    let (flags, conflict) = use_set(ebuild, toolkit, choice);
    let target = Pin { ebuild, flags };
    let by_name = selection
        .atoms
        .iter()
        .any(|atom| atom.names_a_version() && ebuild.matches(atom));
    let mask = ebuild
        .spec
        .mask
        .as_ref()
        .filter(|_| !by_name)
        .map(|why| format!("it is masked, so name its version to test it: {why}"));
    let (compat, release) = (
        &pinner.project.compat,
        toolkit.map(|toolkit| &toolkit.release.version),
    );
    let pinned = pinner.dependencies(&target, toolkit, gpu);

    let obstacle = (pinner.mismatch(ebuild, toolkit))
        .or_else(|| compat.obstacle(release?, gpu?))
        .or_else(|| pinner.unmet_limit(ebuild, toolkit, gpu))
        .or(conflict)
        .or(mask)
        .or_else(|| pinned.as_ref().err().cloned());
    let dependencies = pinned.unwrap_or_default();
    let cell = Cell {
        package: ebuild.name().clone(),
        version: ebuild.release.version.clone(),
        cuda: release.map(|version| version.cut(2)),
        flags: target
            .flags
            .iter()
            .filter(|flag| &***flag != "test")
            .cloned()
            .collect(),
        gpu: gpu.map(|gpu| gpu.sm),
        dependencies: dependencies
            .iter()
            .map(|pin| {
                (
                    pin.ebuild.name().clone(),
                    pin.ebuild.release.version.clone(),
                )
            })
            .collect(),
        runnable: obstacle.is_none(),
        reason: obstacle.or_else(|| compat.caveat(release?, gpu?)),
    };
    Planned {
        cell,
        gpu: gpu.cloned(),
        target,
        dependencies,
    }
}

/// The flags for one cell, and why REQUIRED_USE forbids them if it does.
fn use_set(
    ebuild: &Ebuild<'_>,
    toolkit: Option<&Ebuild<'_>>,
    choice: &UseChoice,
) -> (UseSet, Option<String>) {
    // These follow from the cell's other axes.
    let is_free =
        |flag: &UseFlag| ebuild.flags[flag].cuda.is_none() && !matches!(&**flag, "test" | "jetson");
    let mut free: UseSet = ebuild
        .flags
        .keys()
        .filter(|flag| is_free(flag))
        .cloned()
        .collect();
    let mut flags = Pin::with_defaults(ebuild, toolkit).flags;
    flags.extend(
        ebuild
            .flags
            .keys()
            .filter(|flag| &***flag == "test")
            .cloned(),
    );
    match choice {
        UseChoice::Default => {}
        UseChoice::Minimal => flags.retain(|flag| !free.contains(flag)),
        UseChoice::Maximal => flags.extend(free.iter().cloned()),
        UseChoice::Listed(changes) => {
            changes
                .iter()
                .filter(|change| ebuild.flags.contains_key(&change.flag))
                .for_each(|change| change.apply(&mut flags));
            free.clear();
        }
    }

    let arch: UseFlag = Arch::HOST.into();
    let with_arch = flags.iter().cloned().chain([arch.clone()]).collect();
    match ebuild.required_use.nearest(&with_arch, &free) {
        Some(allowed) => (
            allowed.into_iter().filter(|flag| *flag != arch).collect(),
            None,
        ),
        None => (
            flags,
            Some(format!(
                "REQUIRED_USE forbids these flags: {}",
                ebuild.required_use
            )),
        ),
    }
}
