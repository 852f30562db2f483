//! Adds to a run what can be learnt from all its cells together.

use super::causes::causes;
use super::history::{Earlier, Memory};
use crate::results::{Changes, Run};

/// Finds the causes and the changes. With no baseline, the run keeps what an earlier baseline gave it.
pub fn analyse(run: &mut Run, baseline: Option<&Run>) {
    let memory = baseline.map(Memory::of).unwrap_or_default();
    if baseline.is_some() {
        run.inherit(&memory);
        run.changes = Changes::since(&memory, run);
    }
    run.changes.add_remarks(&run.cells);
    let earlier = Earlier {
        causes: &baseline.unwrap_or(run).causes,
        cells: baseline.map_or(&[], |baseline| &baseline.cells),
        memory: &memory,
    };
    run.causes = causes(run, &earlier);
}
