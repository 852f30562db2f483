//! Names for the cells of a run, which say how two cells with the same plain name differ.

use std::collections::BTreeMap;

use itertools::join;

use crate::results::{CellResult, Run};

/// Returns a name for each of the run's cells, in their order.
pub fn labels(run: &Run) -> Vec<String> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for result in &run.cells {
        by_name
            .entry(result.cell.to_string())
            .or_default()
            .push(result);
    }
    let label = |result: &CellResult| label(run, result, &by_name[&result.cell.to_string()]);
    run.cells.iter().map(label).collect()
}

/// `namesakes` are all the cells that have the plain name of this cell, including this cell.
fn label(run: &Run, result: &CellResult, namesakes: &[&CellResult]) -> String {
    let cell = &result.cell;
    let candidate = result.candidate.as_ref();
    let differing = cell.dependencies.iter().filter(|(package, version)| {
        candidate.is_none_or(|it| it.package != **package)
            && namesakes
                .iter()
                .any(|it| it.cell.dependencies.get(*package) != Some(*version))
    });
    let mut with =
        Vec::from_iter(differing.map(|(package, version)| format!("{package}-{version}")));
    let mut label = cell.to_string();
    match candidate {
        Some(release) if release.package == cell.package => {
            label += &format!(" ({})", candidate_state(run, result));
        }
        Some(release) => with.insert(0, format!("{release} ({})", candidate_state(run, result))),
        None => {}
    }
    if !with.is_empty() {
        label += &format!(" with {}", join(with, " and "));
    }
    let host = &result.provenance.host;
    let differs_only_in_host = |it: &&CellResult| {
        it.cell == *cell && it.candidate == result.candidate && it.provenance.host != *host
    };
    if namesakes.iter().any(differs_only_in_host) {
        label += &format!(" on {host}");
    }
    label
}

/// Says what has become of the candidate that the cell ran with.
pub fn candidate_state(run: &Run, result: &CellResult) -> &'static str {
    match run.hold_behind(result) {
        Some(_) => "held",
        None => "not published",
    }
}
