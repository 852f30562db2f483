//! Joins the groups of different packages that stop at one and the same build error.

use super::seen::{CellGroup, package_at_fault};
use crate::results::{CellResult, Fact, Facts, Phase};

/// Makes one group of all groups that have the same build error under the same conditions.
pub fn join_groups(groups: Vec<CellGroup>, cells: &[CellResult]) -> Vec<CellGroup> {
    let mut joined = Vec::<CellGroup>::new();
    for new in groups {
        let mut earlier = joined.iter_mut();
        match earlier.find_map(|old| Some((common_facts(old, &new, cells)?, old))) {
            Some((shared, old)) => {
                old.also_shared
                    .retain(|fact| new.also_shared.contains(fact) && !shared.contains(fact));
                old.shared = shared;
                old.cells.extend(new.cells);
            }
            None => joined.push(new),
        }
    }
    joined
}

/// Returns the facts that name both groups together, if the two groups have one cause.
fn common_facts(old: &CellGroup, new: &CellGroup, cells: &[CellResult]) -> Option<Facts> {
    let (first, second) = (&cells[old.cells[0]], &cells[new.cells[0]]);
    if build_error(first)? != build_error(second)?
        || package_at_fault(first) == package_at_fault(second)
    {
        return None;
    }
    if old.shared == new.shared {
        return Some(new.shared.clone());
    }
    // One package may fail in only some of its versions, or may have no cell with another CUDA release.
    let releases = cuda_releases(old, cells);
    let blames_cuda = |group: &CellGroup| {
        !group.shared.is_disjoint(&releases) || !group.also_shared.is_disjoint(&releases)
    };
    let is_one_cause =
        releases == cuda_releases(new, cells) && (blames_cuda(old) || blames_cuda(new));
    is_one_cause.then_some(releases)
}

fn cuda_releases(group: &CellGroup, cells: &[CellResult]) -> Facts {
    let releases = group
        .cells
        .iter()
        .filter_map(|index| cells[*index].cell.cuda.clone());
    releases.map(|release| Fact::Cuda { release }).collect()
}

/// Returns the phase and the compiler's words, without the file and the line, which differ between packages.
/// A candidate's failure has none, because a control has already shown that the candidate is its cause.
fn build_error(result: &CellResult) -> Option<(&Phase, &str)> {
    let failure = result.failure.as_ref();
    let failure = failure.filter(|it| it.phase != Phase::Test && result.candidate.is_none())?;
    let mut lines = failure.message.lines();
    let words = lines
        .clone()
        .find_map(|line| Some(line.split_once("error:")?.1));
    Some((&failure.phase, words.or(lines.next())?.trim()))
}
