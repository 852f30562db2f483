//! The search for the facts that failing cells share and passing cells lack.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::gentoo::PackageName;
use crate::results::{Fact, Facts};

/// Checks whether a cell has each of the `shared` facts. Where `shared` has alternatives, one of them is enough.
pub fn fits(cell: &Facts, shared: &Facts) -> bool {
    shared.iter().all(|fact| {
        let mut alternatives = shared.iter().filter(|it| it.is_alternative_to(fact));
        alternatives.any(|it| cell.contains(it))
    })
}

/// Returns a few facts that many failing cells of `package` have, and that as few passing cells as possible have
/// all together. Like Quinlan's FOIL algorithm, the search adds the most useful fact until no fact helps.
pub fn separate(package: &PackageName, failing: &[&Facts], passing: &[&Facts]) -> Facts {
    let mut shared = Facts::new();
    let mut rest = Sides {
        failing: failing.to_vec(),
        passing: passing.to_vec(),
    };
    while let Some(fact) = rest.most_telling(package) {
        rest.failing.retain(|cell| cell.contains(fact));
        rest.passing.retain(|cell| cell.contains(fact));
        shared.insert(fact.clone());
    }

    // A later fact may have made an earlier one needless.
    for fact in shared.clone().iter().rev() {
        shared.remove(fact);
        if passing.iter().filter(|cell| fits(cell, &shared)).count() > rest.passing.len() {
            shared.insert(fact.clone());
        }
    }
    shared
}

impl Fact {
    /// If several facts fit equally well, the one with the lowest rank is named. Software comes first, because software
    /// breaks more often than one kind of GPU does.
    fn rank(&self, package: &PackageName) -> u8 {
        match self {
            Self::Release(release) if release.package == *package => 0,
            Self::Cuda { .. } => 1,
            Self::Release(_) => 2,
            Self::Flag { .. } => 3,
            Self::Gpu { .. } => 4,
            Self::Driver { .. } => 5,
            Self::Host { .. } => 6,
        }
    }
}

struct Sides<'a> {
    failing: Vec<&'a Facts>,
    passing: Vec<&'a Facts>,
}

/// The numbers of failing and passing cells that have one fact.
#[derive(Default, Clone, Copy)]
struct Count {
    failing: usize,
    passing: usize,
}

impl<'a> Sides<'a> {
    fn most_telling(&self, package: &PackageName) -> Option<&'a Fact> {
        let mut counts = BTreeMap::<_, Count>::new();
        for fact in self.failing.iter().copied().flatten() {
            counts.entry(fact).or_default().failing += 1;
        }
        for fact in self.passing.iter().copied().flatten() {
            counts.entry(fact).and_modify(|count| count.passing += 1);
        }
        let all = Count {
            failing: self.failing.len(),
            passing: self.passing.len(),
        };
        let gains = counts
            .into_iter()
            .map(|(fact, count)| (fact, count.gain(all)));
        let better = |one: &(&Fact, f64), other: &(&Fact, f64)| -> Ordering {
            let by_rank = other.0.rank(package).cmp(&one.0.rank(package));
            one.1.total_cmp(&other.1).then(by_rank)
        };
        let (fact, _) = gains.filter(|(_, gain)| *gain > 0.0).max_by(better)?;
        Some(fact)
    }
}

impl Count {
    fn share_failing(self) -> f64 {
        self.failing as f64 / (self.failing + self.passing) as f64
    }

    fn gain(self, all: Self) -> f64 {
        self.failing as f64 * (self.share_failing() / all.share_failing()).log2()
    }
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;
    use crate::results::ReleaseId;

    /// Parses a text such as `1.0 13.0 90`, which has the package's version, the CUDA release and the GPU architecture.
    fn cell(text: &str) -> Facts {
        let words = Vec::from_iter(text.split(' '));
        Facts::from([
            Fact::Release(ReleaseId {
                package: package(),
                version: words[0].parse().unwrap(),
            }),
            Fact::Cuda {
                release: words[1].parse().unwrap(),
            },
            Fact::Gpu {
                sm: words[2].parse().unwrap(),
            },
        ])
    }

    fn package() -> PackageName {
        "a/b".parse().unwrap()
    }

    #[test]
    fn the_fewest_facts_that_tell_failing_cells_from_passing_ones_are_named() {
        for (failing, passing, expected) in [
            ("2 12.9 86,2 13.0 90", "1 12.9 86,1 13.0 90", "a/b-2"),
            ("1 13.0 86,2 13.0 90", "1 12.9 86,2 12.9 90", "CUDA 13.0"),
            ("1 12.9 86,2 13.0 86", "1 12.9 90,2 13.0 90", "sm_86"),
            ("2 13.0 86", "1 13.0 86,2 13.0 90", "a/b-2, sm_86"),
            // If several facts fit, software is suspected before a GPU.
            ("1 13.0 86", "1 12.9 90", "CUDA 13.0"),
            ("1 13.0 86", "1 13.0 86", ""),
        ] {
            let failing = Vec::from_iter(failing.split(',').map(cell));
            let passing = Vec::from_iter(passing.split(',').map(cell));
            let shared = separate(
                &package(),
                &Vec::from_iter(&failing),
                &Vec::from_iter(&passing),
            );
            assert_eq!(join(shared, ", "), expected);
        }
    }
}
