//! Findings about a package's licence, its Python requirements, and the rest of its files.

use std::collections::BTreeSet;

use bytesize::ByteSize;
use itertools::join;

use super::Promise;
use crate::inventory::{Inventory, Licence, requirement_name};
use crate::results::{Finding, FindingKind, listing};

/// A change of size is reported only if it is more than this many bytes, however small the package is.
const NOTABLE_SIZE: u64 = 1 << 20;

pub fn licence(old: &Inventory, new: &Inventory) -> Option<Finding> {
    let (before, after) = (&old.records, &new.records);
    // Only letters are compared, because a new copyright year or different line breaks do not change the terms.
    let words = |it: &Licence| String::from_iter(it.text.chars().filter(|c| c.is_alphabetic()));
    let texts = |all: &[Licence]| BTreeSet::from_iter(all.iter().map(words));
    if texts(&before.licences) == texts(&after.licences) {
        return None;
    }
    let kinds = |all: &[Licence]| BTreeSet::from_iter(all.iter().flat_map(Licence::kinds).cloned());
    let (was, is) = (kinds(&before.licences), kinds(&after.licences));
    let text = match (join(&was, " and "), join(&is, " and ")) {
        (_, _) if was == is => "the licence's text changes".to_owned(),
        (_, is) if was.is_empty() => format!("it gains a licence file, with {is}"),
        (_, _) if is.is_empty() => "its licence file is gone".to_owned(),
        (was, is) => format!("the licence changes from {was} to {is}"),
    };
    // If the spec names another licence now, a person has seen the change.
    let holds = !was.is_empty() && !is.is_subset(&was) && before.license == after.license;
    Some(Finding::new(FindingKind::Licence, holds, text))
}

/// Finds Python requirements that are unmet, new or gone. If the earlier build already had an unmet requirement for the
/// same Python project, the maintainer has chosen to leave that project out, and the release is not held.
pub fn requirements(
    old: Option<&Inventory>,
    new: &Inventory,
    promise: &Promise<'_>,
) -> Vec<Finding> {
    let earlier = || old.iter().flat_map(|it| &it.requirements);
    let mut findings = Vec::new();
    for (requirement, is_met) in &new.requirements {
        let was_unmet = || {
            earlier().any(|(it, was_met)| {
                !was_met && requirement_name(it) == requirement_name(requirement)
            })
        };
        let name = requirement_name(requirement).unwrap_or_default();
        let is_replaced = promise.replaced.is_some_and(|it| it.contains(&name));
        if !is_met && !is_replaced && !was_unmet() {
            let text = format!("it requires {requirement}, which no run-time dependency meets");
            findings.push(Finding::new(FindingKind::Requirement, true, text));
        } else if old.is_some_and(|it| !it.requirements.contains_key(requirement)) {
            findings.push(Finding::new(
                FindingKind::Requirement,
                false,
                format!("it now requires {requirement}"),
            ));
        }
    }
    let names = BTreeSet::from_iter(new.requirements.keys().map(|it| requirement_name(it)));
    for (gone, _) in earlier().filter(|it| !names.contains(&requirement_name(it.0))) {
        findings.push(Finding::new(
            FindingKind::Requirement,
            false,
            format!("it no longer requires {gone}"),
        ));
    }
    findings
}

/// Finds changes of programs, headers, size and QA notices. These findings never hold a release.
pub fn harmless_changes(old: &Inventory, new: &Inventory) -> Vec<Finding> {
    let mut texts = Vec::new();
    for (kind, noun, before, after) in [
        (
            FindingKind::Programs,
            "programs",
            old.programs(),
            new.programs(),
        ),
        (
            FindingKind::Headers,
            "headers",
            old.headers(),
            new.headers(),
        ),
    ] {
        for (change, names) in [("new", &after - &before), ("removed", &before - &after)] {
            texts.extend(
                (!names.is_empty()).then(|| (kind, format!("{change} {noun}: {}", listing(names)))),
            );
        }
    }

    let (before, after) = (&old.records, &new.records);
    if before.size.abs_diff(after.size) > NOTABLE_SIZE.max(before.size.min(after.size) / 2) {
        let text = format!(
            "its size goes from {} to {}",
            ByteSize(before.size),
            ByteSize(after.size)
        );
        texts.push((FindingKind::Size, text));
    }
    // Digits are ignored, because a notice may contain the package's version.
    let gist = |notice: &String| notice.replace(|c: char| c.is_ascii_digit(), "");
    let known = BTreeSet::from_iter(before.qa_notices.iter().map(gist));
    for notice in after
        .qa_notices
        .iter()
        .filter(|it| !known.contains(&gist(it)))
    {
        texts.push((
            FindingKind::QaNotice,
            format!("Portage has a new QA notice: {notice}"),
        ));
    }
    let finding = |(kind, text)| Finding::new(kind, false, text);
    texts.into_iter().map(finding).collect()
}
