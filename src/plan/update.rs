//! Plans the update test. That test installs the published version and its consumers, and then updates to one new
//! version.

use std::collections::BTreeSet;

use itertools::{Itertools, join};
use serde::{Deserialize, Serialize};

use super::build::{BuildPlan, Package};
use super::catalog::Catalog;
use super::changes::Links;
use super::listed::Listed;
use crate::gentoo::Digest;

/// A package on the test machine, with the versions that it is built against before and after the update.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transition {
    pub before: BuildPlan,
    pub after: BuildPlan,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UpdatePlan {
    /// The build of the earlier version. If that build cannot be planned, the new version is installed on an empty
    /// machine.
    pub before: Option<BuildPlan>,
    pub after: BuildPlan,
    pub consumers: Vec<Transition>,
}

impl UpdatePlan {
    /// Returns a digest of the build inputs of the update test from `old` to `new`, including those of the consumers.
    pub fn inputs(before: &Catalog, old: &Listed, after: &Catalog, new: &Listed) -> Digest {
        let with_consumers = |catalog: &Catalog, listed: &Listed| {
            let path = BTreeSet::from([listed.path.clone()]);
            // Links are ignored, because two runs may know different links and must still agree on the digest.
            let needs_it = |it: &&Listed| catalog.may_pull_in(it, &path, &Links::default());
            let all = catalog
                .all()
                .filter(needs_it)
                .chain(catalog.foreign())
                .chain([listed]);
            join(all.map(|it| catalog.inputs(it)), " ")
        };
        Digest::sha256([with_consumers(before, old), with_consumers(after, new)].join("\n"))
    }

    /// Adds a consumer, unless the consumer needs a version of some package that differs from the version on the
    /// machine.
    pub fn offer(&mut self, consumer: Transition) {
        let fits = |plan: &BuildPlan, machine: Option<BuildPlan>| {
            let clashes = |one: &Package, other: &Package| {
                one.name == other.name
                    && (&one.version, &one.repository) != (&other.version, &other.repository)
            };
            machine.is_some_and(|it| {
                it.packages()
                    .all(|one| plan.packages().all(|other| !clashes(one, other)))
            })
        };
        if fits(&consumer.before, self.machine_before())
            && fits(&consumer.after, Some(self.machine_after()))
        {
            self.consumers.push(consumer);
        }
    }

    pub fn machine_before(&self) -> Option<BuildPlan> {
        Some(machine(
            self.before.as_ref()?,
            self.consumers.iter().map(|it| &it.before),
        ))
    }

    pub fn machine_after(&self) -> BuildPlan {
        machine(&self.after, self.consumers.iter().map(|it| &it.after))
    }
}

/// Joins the plans of several cells into the plan of one machine. No package on that machine is built with its tests.
fn machine<'a>(
    own: &'a BuildPlan,
    consumers: impl Iterator<Item = &'a BuildPlan> + Clone,
) -> BuildPlan {
    let plans = [own].into_iter().chain(consumers.clone());
    let pins = plans.clone().flat_map(|it| &it.dependencies);
    // A machine that has a consumer also has the flags that the consumer asks of other packages.
    let as_installed = |package: &Package| {
        let mut package = package.clone();
        let others = Vec::from_iter(
            pins.clone()
                .filter(|it| it.name == package.name)
                .flat_map(|it| &it.flags),
        );
        // The new version starts with its default flags. So if a consumer's plan sets one of those flags differently,
        // the consumer has asked for that setting.
        let has_defaults = package.name == own.target.name;
        for test in &mut package.flags {
            let is_asked = others
                .iter()
                .any(|it| it.flag == test.flag && it.on != test.on);
            test.on ^= is_asked && (has_defaults || !test.on);
            test.on &= !test.flag.is_test();
        }
        package
    };
    let is_wanted = |package: &Package| plans.clone().any(|it| it.target.name == package.name);
    let dependencies = pins.clone().filter(|it| !is_wanted(it));
    BuildPlan {
        target: as_installed(&own.target),
        dependencies: dependencies
            .unique_by(|it| it.cpv())
            .map(as_installed)
            .collect(),
        consumers: Some(consumers.map(|it| as_installed(&it.target)).collect()),
        inputs: Digest::sha256(join(plans.clone().map(|it| &it.inputs), " ")),
    }
}
