//! Works out the control of a cell, and recognises the control's results.
//!
//! A control is a failing cell, run with the change undone. Every version that the change leaves alone stays pinned.
//! `excuse.rs` uses a control to see whether a failure is old. `inspection.rs` uses a control to get the earlier build,
//! which the new build is compared with. The gate only describes a control, and its caller runs it.

use crate::cuda::Gpu;
use crate::gentoo::{Atom, FlagTest, Version};
use crate::plan::{Catalog, Cell, Listed, Matrix, Planned};
use crate::results::CellResult;

#[derive(Debug, Clone)]
pub struct Control {
    /// The path of the ebuild that the control tests, in the overlay before the change.
    pub path: String,
    pub flags: Vec<FlagTest>,
    /// The paths of the dependency versions that the control is built against.
    pub pins: Vec<String>,
    pub gpu: Option<Gpu>,
}

impl Control {
    /// Returns the control of a failed cell, or `None` if the failing version has no predecessor. `listed` is the
    /// ebuild that failed.
    pub fn of(
        failed: &CellResult,
        listed: &Listed,
        before: &Catalog,
        after: &Catalog,
    ) -> Option<Self> {
        let cell = &failed.cell;
        let earlier = match listed.is_foreign() {
            true => before.find(&listed.path)?,
            false => before.predecessor_of(listed, after)?,
        };
        // The flag for a CUDA major version is not copied. The CUDA toolkit decides that flag, and the control may have
        // an older toolkit.
        let shared = earlier.declared.flags.keys().filter(|flag| {
            listed.declared.flags.contains_key(*flag) && !flag.is_test() && !flag.is_cuda_major()
        });
        let shared = shared.chain(cell.flags.iter().filter(|_| listed.is_foreign()));
        let flags = Vec::from_iter(shared.map(|flag| FlagTest {
            flag: flag.clone(),
            on: cell.flags.contains(flag),
        }));
        let mut on = earlier.default_flags();
        flags.iter().for_each(|test| test.apply(&mut on));

        let dependencies = cell.dependencies.iter();
        let wanted =
            dependencies.filter_map(|(name, version)| before.predecessor(after, name, version));
        let mut wanted = Vec::from_iter(wanted.filter(|it| !earlier.may_refuse(it)));
        wanted.sort_by_key(|it| !cell.has(it));
        // The earlier version may not accept a dependency that the failing one has.
        let mut pins = Vec::new();
        for pin in wanted {
            pins.push(pin);
            if !before.allows(earlier, &on, &pins) {
                pins.pop();
            }
        }
        Some(Self {
            path: earlier.path.clone(),
            flags,
            pins: pins.iter().map(|pin| pin.path.clone()).collect(),
            gpu: cell.gpu.map(|sm| Gpu {
                sm,
                driver: failed.provenance.driver.clone(),
            }),
        })
    }

    pub fn without_gpu(self) -> Self {
        Self { gpu: None, ..self }
    }

    pub fn pinned_atoms(&self, before: &Catalog) -> Vec<Atom> {
        let pins = self.pins.iter().filter_map(|path| before.find(path));
        pins.map(Listed::atom).collect()
    }

    /// Plans the control's cell, with a build for all the `gpus`. Returns `None` if the control cannot run, for example
    /// because the earlier version does not support the GPU.
    pub fn plan(&self, matrix: &Matrix<'_>, before: &Catalog, gpus: &[Gpu]) -> Option<Planned> {
        let listed = before.find(&self.path)?;
        let cells = matrix.pinned(listed, Some(&self.flags), &self.pinned_atoms(before), gpus);
        cells.into_iter().rfind(|planned| {
            let driver = planned.gpu.as_ref().and_then(|gpu| gpu.driver.as_ref());
            self.is(&planned.cell, driver, before)
        })
    }

    /// Returns the excluded cell that a run records when this control cannot be planned. The gate looks for an
    /// equal cell in stored results, so the text of the reason must not change.
    pub fn as_impossible(&self, before: &Catalog) -> Cell {
        let find = |path: &String| before.find(path).expect("the control is of this catalog");
        let pins = Vec::from_iter(self.pins.iter().map(find));
        let reason = "it cannot be built like the next version, to compare the two".to_owned();
        let on = self.flags.iter().filter(|it| it.on);
        Cell {
            flags: on.map(|it| it.flag.clone()).collect(),
            gpu: self.gpu.as_ref().map(|it| it.sm),
            ..Cell::impossible(find(&self.path), &pins, reason)
        }
    }

    /// Checks whether `result` is a result of this control.
    pub(super) fn has_run(&self, result: &CellResult, before: &Catalog) -> bool {
        before
            .find(&self.path)
            .is_some_and(|it| result.ran_on(it, before))
            && self.is(&result.cell, result.provenance.driver.as_ref(), before)
    }

    /// Checks whether a cell of the control's ebuild has the control's GPU, driver, flags and dependencies.
    fn is(&self, cell: &Cell, driver: Option<&Version>, before: &Catalog) -> bool {
        let mut pins = self.pins.iter().filter_map(|path| before.find(path));
        let gpu = self.gpu.as_ref();
        // For a consumer from another repository, the control lists only the flags that are on.
        let has_other_flags = cell.repository.is_some() && cell.flags.len() != self.flags.len();
        (cell.gpu, driver) == (gpu.map(|it| it.sm), gpu.and_then(|it| it.driver.as_ref()))
            && self.flags.iter().all(|test| test.holds(&cell.flags))
            && !has_other_flags
            && pins.all(|pin| cell.agrees_with(pin))
    }
}
