//! The edges of the matrix: the few CUDA releases that stand for all that a version can use.

use std::collections::BTreeMap;

use super::matrix::Planned;
use crate::gentoo::Version;

/// Takes cells that differ only in their CUDA release, oldest first, and marks those between the edges as optional.
/// A cell that cannot run stays only if none can, since its reason is then all that the report can say.
pub fn mark(row: &mut [&mut Planned]) {
    let any_can_run = row.iter().any(|it| it.cell.runnable);
    let usable = row.iter().filter(|it| it.cell.runnable || !any_can_run);
    let edges = among(&Vec::from_iter(
        usable.filter_map(|it| it.cell.cuda.clone()),
    ));
    for planned in row {
        let release = planned.cell.cuda.as_ref();
        planned.is_optional = release.is_some_and(|it| !edges.contains(it));
    }
}

/// Returns the oldest of the sorted releases, the newest, and the newest of each major between them.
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
