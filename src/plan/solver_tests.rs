//! Compares the solver with a search that tries every combination.

use itertools::{Itertools, join};

use crate::plan::Catalog;
use crate::spec::Files;

const PACKAGES: usize = 5;
const VERSIONS: usize = 3;

/// A package's versions from `low` to `high`. One of these versions must be installed, or none of them for a blocker.
struct Range {
    package: usize,
    low: usize,
    high: usize,
    is_blocker: bool,
}

impl Range {
    fn random(random: &mut fastrand::Rng, own: usize, may_block: bool) -> Self {
        let version = random.usize(1..=VERSIONS);
        let (low, high) =
            [(version, version), (1, version), (version, VERSIONS)][random.usize(..3)];
        Self {
            package: (own + random.usize(1..PACKAGES)) % PACKAGES,
            low,
            high,
            is_blocker: may_block && random.usize(..5) == 0,
        }
    }

    fn atom(&self) -> String {
        let (operator, version) = match self.low {
            low if low == self.high => ("=", low),
            1 => ("<=", self.high),
            low => (">=", low),
        };
        let blocker = if self.is_blocker { "!" } else { "" };
        format!("{blocker}{operator}a/p{}-{version}", self.package)
    }

    /// Checks whether the installed versions meet the range. Version 0 stands for a package that is not installed.
    fn holds(&self, installed: &[usize]) -> bool {
        (self.low..=self.high).contains(&installed[self.package]) != self.is_blocker
    }
}

#[test]
fn a_set_of_versions_is_found_exactly_when_there_is_one() {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut solvable = 0;
    for _ in 0..300 {
        // Each ebuild has some choices, and each choice is a `||` group or a single atom.
        let mut needs = Vec::new();
        let mut overlay = Files::new();
        for (package, version) in (0..PACKAGES).cartesian_product(1..=VERSIONS) {
            let choices = Vec::from_iter((0..random.usize(1..=3)).map(|_| {
                let members = random.usize(1..=2);
                Vec::from_iter((0..members).map(|_| Range::random(random, package, members == 1)))
            }));
            let group =
                |it: &Vec<Range>| format!("|| ( {} )", join(it.iter().map(Range::atom), " "));
            let text = format!(
                "SLOT=0\nRDEPEND=\"{}\"",
                join(choices.iter().map(group), " ")
            );
            overlay.insert(
                format!("a/p{package}/p{package}-{version}.ebuild"),
                text.into(),
            );
            needs.push(choices);
        }

        let mut systems = (0..PACKAGES)
            .map(|_| 0..=VERSIONS)
            .multi_cartesian_product();
        let exists = systems.any(|installed| {
            let ebuilds = installed
                .iter()
                .enumerate()
                .filter(|(_, version)| **version > 0);
            let mut choices =
                ebuilds.flat_map(|(package, version)| &needs[package * VERSIONS + version - 1]);
            installed[0] == 1
                && choices.all(|members| members.iter().any(|it| it.holds(&installed)))
        });
        let catalog = Catalog::new(&overlay, &[]);
        let root = catalog.find("a/p0/p0-1.ebuild").unwrap();
        assert_eq!(
            catalog.uninstallable(root).is_none(),
            exists,
            "{catalog:#?}"
        );
        solvable += usize::from(exists);
    }
    assert!((60..240).contains(&solvable), "{solvable}");
}
