//! Suggests a skip rule for a test whose failing and passing cells differ only in the GPU architecture.

use std::collections::{BTreeMap, BTreeSet};

use itertools::join;

use crate::cuda::Sm;
use crate::gentoo::{PackageName, UseSet, Version};
use crate::results::{CellResult, Outcome, Suggestion};
use crate::spec::Framework;

/// One test of one version, in any cell.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TestId<'a> {
    package: &'a PackageName,
    version: &'a Version,
    suite: &'a str,
    framework: Framework,
    name: &'a str,
}

/// Everything about a cell except its package and its GPU architecture.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Setting<'a> {
    cuda: &'a Option<Version>,
    flags: &'a UseSet,
    dependencies: &'a BTreeMap<PackageName, Version>,
    driver: &'a Option<Version>,
}

struct Sighting<'a> {
    test: TestId<'a>,
    setting: Setting<'a>,
    sm: Sm,
    outcome: Outcome,
}

/// The GPU architectures on which one test failed and passed, each with the settings in which it did.
#[derive(Default)]
struct Architectures<'a> {
    failing: BTreeMap<Sm, BTreeSet<Setting<'a>>>,
    passing: BTreeMap<Sm, BTreeSet<Setting<'a>>>,
}

pub fn suggestions(cells: &[CellResult]) -> Vec<Suggestion> {
    let mut by_test = BTreeMap::<_, Architectures<'_>>::new();
    for seen in sightings(cells) {
        if seen.outcome.is_failure() && seen.outcome != Outcome::NotRun {
            let failing = &mut by_test.entry(seen.test).or_default().failing;
            failing.entry(seen.sm).or_default().insert(seen.setting);
        }
    }
    for seen in sightings(cells).filter(|seen| seen.outcome.is_pass()) {
        if let Some(Architectures { passing, .. }) = by_test.get_mut(&seen.test) {
            passing.entry(seen.sm).or_default().insert(seen.setting);
        }
    }
    by_test.retain(|_, architectures| architectures.are_the_one_difference());
    by_test
        .iter()
        .map(|(test, it)| suggestion(test, it))
        .collect()
}

impl Architectures<'_> {
    /// Checks two things for each GPU architecture on which the test fails. The test must never pass there, and it
    /// must pass on another GPU architecture with the same setting.
    fn are_the_one_difference(&self) -> bool {
        self.failing.iter().all(|(sm, failing)| {
            let mut others = self.passing.values();
            !self.passing.contains_key(sm) && others.any(|passing| !passing.is_disjoint(failing))
        })
    }
}

fn sightings(cells: &[CellResult]) -> impl Iterator<Item = Sighting<'_>> {
    let judged = cells.iter().filter(|result| result.verdict.is_judged());
    judged.flat_map(|result| {
        let tests = result.tests().filter(|(_, test)| !test.is_a_whole_phase());
        tests.filter_map(|(suite, test)| {
            Some(Sighting {
                test: TestId {
                    package: &result.cell.package,
                    version: &result.cell.version,
                    suite: &suite.name,
                    framework: suite.framework(),
                    name: &test.name,
                },
                setting: Setting {
                    cuda: &result.cell.cuda,
                    flags: &result.cell.flags,
                    dependencies: &result.cell.dependencies,
                    driver: &result.provenance.driver,
                },
                sm: result.cell.gpu?,
                outcome: test.outcome,
            })
        })
    })
}

fn suggestion(test: &TestId<'_>, architectures: &Architectures<'_>) -> Suggestion {
    let failing = Vec::from_iter(architectures.failing.keys());
    let passing = architectures.passing.keys();
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let mut keys = vec!["test".to_owned(), test.framework.key().to_owned()];
    let mut rule = vec![format!("tests: [{}]", quoted(test.name))];
    match test.framework {
        Framework::Ctest => {}
        Framework::Catch2 | Framework::Gtest | Framework::Pytest => keys.push(quoted(test.suite)),
        Framework::Command => {
            keys.push(quoted(test.name));
            rule.clear();
        }
    }
    keys.push("skip".to_owned());
    rule.push(format!(
        "sm: [{}]",
        join(failing.iter().map(|sm| sm.number()), ", ")
    ));
    rule.push(format!(
        "reason: {} fails on {} and passes on {}",
        test.version,
        join(&failing, ", "),
        join(passing, ", ")
    ));

    let mut yaml = String::new();
    let mut indent = String::new();
    for key in keys {
        yaml += &format!("{indent}{key}:\n");
        indent += "  ";
    }
    yaml += &format!("{indent}- {}\n", rule.join(&format!("\n{indent}  ")));
    Suggestion {
        package: test.package.clone(),
        yaml,
    }
}
