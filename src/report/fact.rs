//! What can be said of a cell, and the search for what failing cells share and passing ones lack.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::cuda::Sm;
use crate::gentoo::{PackageName, UseFlag, Version};
use crate::plan::Cell;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fact {
    /// The cell's own, or a dependency's.
    Release(ReleaseId),
    Cuda {
        release: Version,
    },
    Flag {
        flag: UseFlag,
        on: bool,
    },
    Gpu {
        sm: Sm,
    },
    Driver {
        version: Version,
    },
    Host {
        name: String,
    },
}

/// One version of a package, with no revision.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReleaseId {
    pub package: PackageName,
    pub version: Version,
}

pub type Facts = BTreeSet<Fact>;

impl ReleaseId {
    /// Its dependencies', and its own.
    pub fn all_in(cell: &Cell) -> impl Iterator<Item = Self> {
        let all = cell
            .dependencies
            .iter()
            .chain([(&cell.package, &cell.version)]);
        all.map(|(package, version)| Self {
            package: package.clone(),
            version: version.clone(),
        })
    }
}

impl Fact {
    /// Those that its plan gives. A flag that is off is a fact only beside cells that have it on.
    pub fn of(cell: &Cell) -> Facts {
        let mut facts = Facts::from_iter(ReleaseId::all_in(cell).map(Self::Release));
        facts.extend(cell.cuda.clone().map(|release| Self::Cuda { release }));
        facts.extend(cell.gpu.map(|sm| Self::Gpu { sm }));
        let flags = cell.flags.iter().cloned();
        facts.extend(flags.map(|flag| Self::Flag { flag, on: true }));
        facts
    }

    pub fn release(&self) -> Option<&ReleaseId> {
        match self {
            Self::Release(release) => Some(release),
            _ => None,
        }
    }

    pub fn is_release_of(&self, package: &PackageName) -> bool {
        self.release().is_some_and(|it| it.package == *package)
    }

    pub fn is_of_the_machine(&self) -> bool {
        matches!(
            self,
            Self::Gpu { .. } | Self::Driver { .. } | Self::Host { .. }
        )
    }

    /// Whether they answer the same question, so that a cell has only one of them.
    pub fn is_alternative_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Release(one), Self::Release(other)) => one.package == other.package,
            (Self::Flag { flag: one, .. }, Self::Flag { flag: other, .. }) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Of facts that fit equally well, the lowest is named. Software breaks more often than one kind of GPU does.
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

/// Whether a cell has each of the `shared` facts, or an alternative to it that is shared too.
pub fn fits(cell: &Facts, shared: &Facts) -> bool {
    shared.iter().all(|fact| {
        let mut alternatives = shared.iter().filter(|it| it.is_alternative_to(fact));
        alternatives.any(|it| cell.contains(it))
    })
}

/// A few facts that many failing cells of `package` have and, as far as can be, no passing one has all of.
/// It adds the most telling fact until none helps, as Quinlan's FOIL does.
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

struct Sides<'a> {
    failing: Vec<&'a Facts>,
    passing: Vec<&'a Facts>,
}

/// How many cells of each side have a fact.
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

impl fmt::Display for ReleaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.package, self.version)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(release) => release.fmt(f),
            Self::Cuda { release } => write!(f, "CUDA {release}"),
            Self::Flag { flag, on: true } => write!(f, "USE={flag}"),
            Self::Flag { flag, on: false } => write!(f, "USE=-{flag}"),
            Self::Gpu { sm } => sm.fmt(f),
            Self::Driver { version } => write!(f, "driver {version}"),
            Self::Host { name } => write!(f, "the host {name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::join;

    use super::*;

    /// Such as `1.0 13.0 90`: the package's version, the CUDA release and the architecture.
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
            // Where several fit, software is suspected before a GPU.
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
