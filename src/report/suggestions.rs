//! Skip rules to suggest, for tests that fail on some GPU architectures and pass on others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::model::CellResult;
use super::suite::Outcome;
use crate::cuda::Sm;
use crate::gentoo::{PackageName, Version};
use crate::spec::Framework;
use crate::text_type::join;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suggestion {
    pub package: PackageName,
    pub yaml: String,
}

/// One test of one version, in any cell.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TestId<'a> {
    package: &'a PackageName,
    version: &'a Version,
    suite: &'a str,
    framework: Framework,
    name: &'a str,
}

struct Sighting<'a> {
    test: TestId<'a>,
    sm: Sm,
    outcome: Outcome,
}

#[derive(Default)]
struct Architectures {
    failing: BTreeSet<Sm>,
    passing: BTreeSet<Sm>,
}

pub fn suggestions(cells: &[CellResult]) -> Vec<Suggestion> {
    let mut by_test = BTreeMap::<_, Architectures>::new();
    for seen in sightings(cells) {
        if seen.outcome.is_failure() && seen.outcome != Outcome::NotRun {
            by_test
                .entry(seen.test)
                .or_default()
                .failing
                .insert(seen.sm);
        }
    }
    for seen in sightings(cells).filter(|seen| seen.outcome.is_pass()) {
        if let Some(architectures) = by_test.get_mut(&seen.test) {
            architectures.passing.insert(seen.sm);
        }
    }
    // If it both fails and passes on one architecture, the architecture is not the cause.
    by_test.retain(|_, it| !it.passing.is_empty() && it.failing.is_disjoint(&it.passing));
    by_test
        .iter()
        .map(|(test, it)| suggestion(test, it))
        .collect()
}

fn sightings(cells: &[CellResult]) -> impl Iterator<Item = Sighting<'_>> {
    let judged = cells.iter().filter(|result| result.verdict.is_judged());
    judged.flat_map(|result| {
        result.tests().filter_map(|(suite, test)| {
            Some(Sighting {
                test: TestId {
                    package: &result.cell.package,
                    version: &result.cell.version,
                    suite: &suite.name,
                    framework: suite.framework(),
                    name: &test.name,
                },
                sm: result.cell.gpu?,
                outcome: test.outcome,
            })
        })
    })
}

fn suggestion(test: &TestId<'_>, architectures: &Architectures) -> Suggestion {
    let Architectures { failing, passing } = architectures;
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
        join(failing, ", "),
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
