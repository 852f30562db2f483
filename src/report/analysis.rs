//! Adds to a run the things that can be learnt only from all its cells together.

use super::causes::causes;
use super::history::{Earlier, Memory};
use super::hold_dates;
use crate::results::{Changes, Run};

/// Finds the causes and the changes. Without a baseline, the run keeps the histories and dates that it already has.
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
    let keeps_its_dates = baseline.is_none() && !run.causes.is_empty();
    run.causes = causes(run, &earlier);
    if !keeps_its_dates {
        hold_dates::apply(run);
    }
}
