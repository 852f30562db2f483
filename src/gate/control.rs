//! A control is a failing cell with the change undone. Every version that the change leaves alone stays pinned.

use crate::cuda::Sm;
use crate::gentoo::{FlagTest, Version};
use crate::plan::{Catalog, Cell, Listed};
use crate::results::CellResult;

#[derive(Debug, Clone)]
pub struct Control {
    /// The path of the ebuild that the control tests, in the overlay before the change.
    pub path: String,
    pub flags: Vec<FlagTest>,
    /// The paths of the dependencies that it is built against.
    pub pins: Vec<String>,
    pub gpu: Option<Sm>,
    pub driver: Option<Version>,
}

impl Control {
    /// Returns `None` if the failing version follows no earlier one. `listed` is the ebuild that failed.
    pub(super) fn of(
        failed: &CellResult,
        listed: &Listed,
        before: &Catalog,
        after: &Catalog,
    ) -> Option<Self> {
        let cell = &failed.cell;
        let earlier = before.predecessor(after, &cell.package, &cell.version)?;
        // The toolkit decides the flag for a CUDA major, and the control may have an older toolkit.
        let shared = earlier.declared.flags.keys().filter(|flag| {
            listed.declared.flags.contains_key(*flag) && !flag.is_test() && !flag.is_cuda_major()
        });
        let flags = Vec::from_iter(shared.map(|flag| FlagTest {
            flag: flag.clone(),
            on: cell.flags.contains(flag),
        }));
        let mut on = earlier.default_flags();
        flags.iter().for_each(|test| test.apply(&mut on));

        let dependencies = cell.dependencies.iter();
        let wanted =
            dependencies.filter_map(|(name, version)| before.predecessor(after, name, version));
        let mut wanted = Vec::from_iter(wanted.filter(|it| it.has_spec));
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
            gpu: cell.gpu,
            driver: failed.provenance.driver.clone(),
        })
    }

    /// Checks a cell of the control's ebuild.
    pub fn is(&self, cell: &Cell, driver: Option<&Version>, before: &Catalog) -> bool {
        let mut pins = self.pins.iter().filter_map(|path| before.find(path));
        (cell.gpu, driver) == (self.gpu, self.driver.as_ref())
            && self.flags.iter().all(|test| test.holds(&cell.flags))
            && pins.all(|pin| cell.has(pin) || !cell.dependencies.contains_key(&pin.package))
    }
}
