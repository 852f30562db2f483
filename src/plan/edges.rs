//! Chooses the CUDA releases that `cuda: edges` tests: the oldest and newest releases that a version can use, and the
//! newest release of each CUDA major version between those two.

use std::collections::BTreeMap;

use super::cell::Cell;
use crate::gentoo::Version;

/// Returns the CUDA releases to test. The cells in `row` differ only in their CUDA release, and the oldest comes first.
/// Cells that cannot run count only if no cell can run, because their reasons are then all that a report can show.
pub fn of<'a>(row: impl Iterator<Item = &'a Cell> + Clone) -> Vec<Version> {
    let any_can_run = row.clone().any(|cell| cell.runnable);
    let usable = row.filter(|cell| cell.runnable || !any_can_run);
    among(&Vec::from_iter(usable.filter_map(|cell| cell.cuda.clone())))
}

/// Returns the oldest of the sorted releases, the newest, and the newest of each CUDA major version between them.
fn among(releases: &[Version]) -> Vec<Version> {
    let newest_by_major = BTreeMap::from_iter(releases.iter().map(|it| (it.cut(1), it)));
    let later_majors = newest_by_major.into_values().skip(1);
    let mut edges = Vec::from_iter(
        releases
            .first()
            .into_iter()
            .chain(later_majors)
            .chain(releases.last())
            .cloned(),
    );
    edges.dedup();
    edges
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;

    #[test]
    fn the_edges_are_the_two_ends_and_one_release_of_each_major_between() {
        for (releases, edges) in [
            ("", ""),
            ("12.9", "12.9"),
            ("13.0 13.1 13.2", "13.0 13.2"),
            ("12.6 12.9 13.0 13.5", "12.6 13.5"),
            ("11.7 11.8 12.6 12.9 13.0 13.5", "11.7 12.9 13.5"),
            ("9.2 10.1 10.2 11.8 12.6", "9.2 10.2 11.8 12.6"),
        ] {
            let releases =
                Vec::from_iter(releases.split_whitespace().map(|it| it.parse().unwrap()));
            assert_eq!(join(among(&releases), " "), edges);
        }
    }
}
