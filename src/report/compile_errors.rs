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
    // If no cell of a package passes, the group can blame only the package's own versions.
    let blames_itself = |group: &CellGroup| {
        let package = package_at_fault(&cells[group.cells[0]]);
        group.shared.iter().all(|it| it.is_release_of(&package))
    };
    if releases != cuda_releases(new, cells) {
        None
    } else if blames_cuda(old) || blames_cuda(new) {
        Some(releases)
    } else {
        (blames_itself(old) && blames_itself(new)).then(Facts::new)
    }
}

fn cuda_releases(group: &CellGroup, cells: &[CellResult]) -> Facts {
    let releases = group
        .cells
        .iter()
        .filter_map(|index| cells[*index].cell.cuda.clone());
    releases.map(|release| Fact::Cuda { release }).collect()
}

/// Returns the phase and the compiler's words, without the file and the line, which differ between packages.
/// A candidate's failure has no such error, because a control has already shown that the candidate is its cause.
fn build_error(result: &CellResult) -> Option<(&Phase, &str)> {
    let failure = result.failure.as_ref();
    let failure = failure.filter(|it| it.phase != Phase::Test && result.candidate.is_none())?;
    let lines = Vec::from_iter(failure.message.lines());
    let is_an_error = |line: &&str| line.contains("error:") || line.starts_with("CMake Error at");
    let Some(at) = lines.iter().position(is_an_error) else {
        return Some((&failure.phase, lines.first()?.trim()));
    };
    let words = match lines[at].split_once("error:") {
        // gcc and clang end every link error with the same words. The linker's own words are on the line before.
        Some((_, words)) if words.contains("ld returned") || words.contains("linker command") => {
            lines[at.checked_sub(1)?].split_once(": ")?.1
        }
        Some((_, words)) => words,
        // CMake gives the place on one line, and the error on the next.
        None => lines.get(at + 1)?,
    };
    Some((&failure.phase, words.trim()))
}
